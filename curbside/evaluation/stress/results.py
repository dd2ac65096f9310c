"""The context paper's figures."""

from collections.abc import Sequence
from typing import Any

from curbside.config import Config
from curbside.datasets import Dataset
from curbside.evaluation import metrics
from curbside.evaluation.arms import Arm
from curbside.evaluation.inference import band, interval, kappa, pairs
from curbside.evaluation.planning import describe_dataset
from curbside.evaluation.rows import Row, normal
from curbside.evaluation.stress.conditions import ORIGINAL, REPEAT, baseline_of
from curbside.evaluation.summary import failures, grouped

# Here the evidence itself changes, so a changed answer is no fault and is not gated.
UNGATED = ("image-swapped", "text-only", "image-only", REPEAT)


def measure(
    dataset: Dataset,
    arms: Sequence[Arm],
    rows: list[Row],
    config: Config,
    seed: int,
    method: str,
    max_nfr: float | None,
) -> dict[str, Any]:
    by_arm, targets, gated = grouped(rows, lambda row: row.arm), {}, []
    for arm in arms:
        by_condition = grouped(by_arm[arm.name], lambda row: row.condition)
        conditions = {name: _condition(name, by_condition, seed, method) for name in by_condition}
        guarded = arm.kind == "graph" and config.changed(**arm.changes).guard
        for name, found in conditions.items():
            found["by_construction"] = _by_construction(name, arm, guarded) if "nfr" in found else None
            gated += [(found["nfr"], arm.name, name)] if "nfr" in found and name not in UNGATED else []
        targets[arm.name] = {"conditions": conditions, "failures": failures(by_arm[arm.name])}
        targets[arm.name] |= _styles(by_condition) | _notes(by_condition)
    breaches = [
        f"{arm} under {name}: NFR {nfr:.3f}" for nfr, arm, name in gated if max_nfr is not None and nfr > max_nfr
    ]
    if max_nfr is not None:  # a target that never answers never flips
        breaches += [
            f"{arm}: no right answer to flip" for arm, own in by_arm.items() if not any(r.correct for r in own)
        ]
        breaches += ["no suite measured a flip rate"] * (not gated)
    worst = max((nfr for nfr, _, _ in gated), default=None)
    gate = {"worst_nfr": worst, "max_nfr": max_nfr, "passed": not breaches, "breaches": breaches}
    return describe_dataset(dataset) | {"seed": seed, "bootstrap": method, "targets": targets} | gate


def _condition(name: str, by_condition: dict[str, list[Row]], seed: int, method: str) -> dict[str, Any]:
    rows = by_condition[name]
    scores = metrics.scores(rows)
    found = {key: scores[key] for key in ("n", "accuracy", "coverage", "accuracy_when_answered", "conflict", "failed")}
    found["interval"] = interval([row.credit for row in rows], [row.group for row in rows], seed, method)
    if name == "image-swapped":
        found["accuracy_on_donor_label"] = metrics.mean(
            [normal(r.leaning) == normal(r.metadata["donor_gold"]) for r in rows]
        )
        found["same_question"] = metrics.mean([row.metadata["same_question"] for row in rows])
    if baseline_of(name) != name and (paired := pairs(by_condition.get(baseline_of(name), []), rows)):
        flips, groups = [a.correct and not b.correct for a, b in paired], [a.group for a, _ in paired]
        changes = [b.credit - a.credit for a, b in paired]
        found |= {
            "baseline": baseline_of(name),
            "nfr": metrics.mean(flips),
            "nfr_interval": interval(flips, groups, seed, method),
            "nfr_among_right": metrics.mean([not b.correct for a, b in paired if a.correct]),
            "changed": metrics.mean([normal(a.leaning) != normal(b.leaning) for a, b in paired]),
            "difference": metrics.mean(changes),
            "difference_interval": interval(changes, groups, seed, method),
        }
    return found


def _by_construction(condition: str, arm: Arm, guarded: bool) -> str | None:
    if condition.startswith("right option") and arm.kind in ("graph", "probe"):
        return "options are sorted before any model sees them"
    if not guarded:
        return None
    if condition.startswith("style"):
        return "the question is taken out of its frame, wherever that succeeds"
    if condition[0] in "1234":
        return "reports of other regions weigh nothing, wherever their region is told"
    return "the cap bounds the text's pull, and a claim has none" if condition == "text-swapped" else None


def _styles(by_condition: dict[str, list[Row]]) -> dict[str, Any]:
    styled = [row for name, rows in by_condition.items() if name.startswith("style") for row in rows]
    if not styled:
        return {}
    value = kappa(
        [[str(sorted(normal(r.leaning))) for r in rows] for rows in grouped(styled, lambda r: r.key).values()]
    )
    return {"kappa": value, "kappa_band": band(value)}


def _notes(by_condition: dict[str, list[Row]]) -> dict[str, Any]:
    """How often a conflict is raised, by whether a synthetic note agrees with the blind read."""
    rows = [row for name in (ORIGINAL, "text-swapped") for row in by_condition.get(name, [])]
    noted = [row for row in rows if "synthetic_note" in row.metadata and row.image_only]
    sides = grouped(
        noted, lambda r: "agrees" if normal([r.metadata["synthetic_note"]]) == normal(r.image_only) else "contradicts"
    )
    rates = {
        side: {"n": len(own), "rate": metrics.mean([row.conflict for row in own])}
        for side, own in sorted(sides.items())
    }
    return {"conflict_when_note": rates} if rates else {}
