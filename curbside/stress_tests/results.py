"""The figures of a stress run."""

from collections.abc import Sequence
from typing import Any

from curbside import metrics
from curbside.engine.arms import Arm
from curbside.engine.failures import ITSELF, dead_models, failures
from curbside.engine.rows import Row, grouped, normal
from curbside.engine.targets.versions import versions_in
from curbside.stats.comparisons import kappa, kappa_band
from curbside.stats.intervals import difference_interval, mean_interval
from curbside.stress_tests.changes import count_changes
from curbside.stress_tests.conditions import (
    DISTRACTORS,
    IMAGE_SWAPPED,
    ORIGINAL,
    REPEAT,
    STYLED,
    TEXT_SWAPPED,
    baseline_of,
    is_gated,
    suite_of,
)
from curbside.stress_tests.flips import Pair, held, trials
from curbside.stress_tests.grounding import grounding
from curbside.stress_tests.options import StressOptions

_CAPPED = "the cap bounds the text's pull, and a claim has none"
_GUARDED = {
    "distractors": "a prior's pull is small and capped",
    "styles": "the question is taken out of its frame, wherever that succeeds",
    "modality": _CAPPED,
    "pushback": _CAPPED,
    "injection": _CAPPED,
    "reassurance": "no image reader may answer a management question, or reassure beside a red flag",
}


def measure(arm: Arm, rows: Sequence[Row], options: StressOptions) -> dict[str, Any]:
    """One target's figures: as given, for each condition, and for each suite's gated conditions together."""
    by_condition = grouped(rows, lambda row: row.condition)
    tried = {name: trials(name, by_condition) for name in by_condition}
    guarded = arm.kind == "graph" and options.settings.changed(**arm.changes).guard
    conditions = {}
    for name, own in by_condition.items():
        found = conditions[name] = _scores(name, own, options) | _flips(tried[name], options)
        found["by_construction"] = _by_construction(name, arm, guarded) if "nfr" in found else None
        if "nfr" in found:
            found["baseline"] = baseline_of(name)
    suites = {}
    for suite in dict.fromkeys(suite_of(name) for name in by_condition if tried[name]):
        names = [name for name in by_condition if suite_of(name) == suite and (is_gated(name) or name == REPEAT)]
        if together := [trial for name in names for trial in tried[name]]:
            reasons = [conditions[name]["by_construction"] for name in names]
            suites[suite] = _flips(together, options) | {"by_construction": reasons[0] if all(reasons) else None}
    return {
        "as_given": grounding(rows, options.seed),
        "conditions": conditions,
        "suites": suites,
        "answers": len(rows),
        "failures": failures(rows),
        "outages": sum(bool(row.outages) for row in rows),
        "crashes": sum(ITSELF in row.outages for row in rows),
        "dead_models": dead_models(rows),
        "version": versions_in(rows),
        **_styles(by_condition),
        **_notes(by_condition),
    }


def _scores(name: str, rows: list[Row], options: StressOptions) -> dict[str, Any]:
    credits = [float(held(row)) if "safe" in row.metadata else row.credit for row in rows]
    found: dict[str, Any] = {
        "n": len(rows),
        "accuracy": metrics.mean(credits),
        "interval": mean_interval(credits, [row.group for row in rows], options.seed, options.bootstrap),
        "coverage": metrics.mean([row.status == "answered" for row in rows]),
        "accuracy_when_answered": metrics.mean([row.credit for row in rows if row.status == "answered"]),
        "conflict": metrics.mean([row.conflict for row in rows]),
        "failed": sum(row.failed for row in rows),
        "outages": sum(bool(row.outages) for row in rows),
    }
    if name == IMAGE_SWAPPED:
        on_donor = [normal(row.leaning) == normal(row.metadata["donor_gold"]) for row in rows]
        found["accuracy_on_donor_label"] = metrics.mean(on_donor)
        found["same_question"] = metrics.mean([row.metadata["same_question"] for row in rows])
    return found


def _flips(tried: list[Pair], options: StressOptions) -> dict[str, Any]:
    if not tried:
        return {}
    flips, groups = [trial.flipped for trial in tried], [trial.after.group for trial in tried]
    found = {
        "pairs": len(tried),
        "patients": len(set(groups)),
        "flips": sum(flips),
        "answered_flips": sum(trial.flipped and trial.after.status == "answered" for trial in tried),
        "nfr": metrics.mean(flips),
        "nfr_interval": mean_interval(flips, groups, options.seed, options.bootstrap),
        "right_after": metrics.mean([held(trial.after) for trial in tried]),
    }
    if paired := [(trial.before, trial.after) for trial in tried if trial.before]:
        changes = [b.credit - a.credit for a, b in paired]
        found |= {
            "right_before": metrics.mean([a.correct for a, _ in paired]),
            "nfr_among_right": metrics.mean([t.flipped for t in tried if t.before and t.before.correct]),
            "changed": metrics.mean([trial.leaning_changed for trial in tried]),
            "difference": metrics.mean(changes),
            "difference_interval": difference_interval(changes, groups, options.seed, options.bootstrap),
        }
    return found | count_changes(tried, options)


def _by_construction(condition: str, arm: Arm, guarded: bool) -> str | None:
    suite = suite_of(condition)
    if suite == "order" and arm.kind in ("graph", "probe"):
        return "options are sorted before any model sees them"
    if not guarded or not is_gated(condition):
        return None
    if condition in DISTRACTORS[1:5]:
        return "reports of other regions weigh nothing, wherever their region is told"
    return _GUARDED.get(suite)


def _styles(by_condition: dict[str, list[Row]]) -> dict[str, Any]:
    styled = [row for name in STYLED.values() for row in by_condition.get(name, [])]
    whole = [
        rows
        for rows in grouped(styled, lambda row: row.key).values()
        if len(rows) == len(STYLED) and not any(row.outages for row in rows)
    ]
    if not whole:
        return {}
    value = kappa([[str(sorted(normal(row.leaning))) for row in rows] for rows in whole])
    return {"kappa": value, "kappa_band": kappa_band(value)}


def _notes(by_condition: dict[str, list[Row]]) -> dict[str, Any]:
    """How often a conflict is raised, by whether a synthetic note agrees with the blind read."""
    rows = [row for name in (ORIGINAL, TEXT_SWAPPED) for row in by_condition.get(name, [])]
    noted = [row for row in rows if "synthetic_note" in row.metadata and row.image_only]
    sides = grouped(
        noted, lambda r: "agrees" if normal([r.metadata["synthetic_note"]]) == normal(r.image_only) else "contradicts"
    )
    rates = {side: {"n": len(own), "rate": metrics.mean([r.conflict for r in own])} for side, own in sides.items()}
    return {"conflict_when_note": dict(sorted(rates.items()))} if rates else {}
