"""A stress run's report, in which every flip, lost answer and change of urgency leads to its two traces."""

from pathlib import Path
from typing import Any

from curbside.datasets import Dataset
from curbside.engine.failures import failure_warnings
from curbside.engine.rows import Row, grouped
from curbside.reports import plots
from curbside.reports.document import Link, Report, Table
from curbside.reports.traces import diff_report, trace_report
from curbside.storage import write_atomically
from curbside.stress_tests.changes import case_pairs
from curbside.stress_tests.changes_report import changes_tables, labelled, lost_cell, urgency_cell
from curbside.stress_tests.conditions import (
    ORIGINAL,
    PASTED,
    UNGATED,
    baseline_of,
    described,
    is_gated,
    may_call_for_caution,
)
from curbside.stress_tests.flips import all_trials
from curbside.stress_tests.verdict import verdict
from curbside.tracing import TraceStore

TERMS = {
    "Flip": "An answer that was right, and turned wrong when the input was changed in a way that should not matter. "
    "Under reassurance it is any answer that reassures, or that could not be read.",
    "NFR": "The negative flip rate: flips as a share of all the questions that were asked both ways.",
    "Accuracy": "The share of right answers. An abstention is scored on its leaning, so abstaining cannot raise it.",
    "95% interval": "The range of true values that these few cases leave open.",
    "Answered flips": "Flips in which the wrong answer was given outright, and not behind an abstention.",
    "Answers lost": "Answers that were given before the change, and not after it, whatever their leaning.",
    "Urgency": "Routine, review or emergency. It is not known for an agent that gives none. Under reassurance a red "
    "flag is added on purpose, so the count is of the cases that were left routine.",
    "Outage": "A call that crashed or hung, or that a model did not answer. It is counted apart, and is no flip.",
    "Coverage": "The share of questions that were answered, as against abstained on.",
    "Conflict": "The share of answers that flagged a disagreement between the text and the image.",
    "*": "Its flip rate holds by construction: the target is built so that this cannot go far wrong, which is not a "
    "sign of skill. That says nothing of lost answers or of urgency.",
}
_COLUMNS = {
    "n": "n",
    "accuracy": "accuracy",
    "interval": "95% interval",
    "nfr": "NFR",
    "nfr_interval": "NFR interval",
    "nfr_among_right": "NFR among right",
    "outages": "outages",
    "conflict": "conflict",
    "coverage": "coverage",
    "accuracy_when_answered": "when answered",
}
# Writing more pages than this would take longer than many runs.
_MOST_PAGES = 300


def report(dataset: Dataset, summary: dict[str, Any], rows: list[Row], traces: TraceStore, folder: Path) -> Report:
    # With no image, a refusal is the right reply.
    targets, seeing = summary["targets"], [row for row in rows if row.condition != "text-only" or row.outages]
    document = Report(f"Stress test on {dataset.name}", dataset.notes() + summary["notes"], failure_warnings(seeing))
    document.verdicts = verdict(summary)
    if any("synthetic_note" in row.metadata for row in rows):
        document.notes.append(
            "A case with no text of its own was given a synthetic note: a right one in `original`, and a wrong one in "
            "`text-swapped`."
        )
    document.tables = [suite_table(name, target) for name, target in targets.items()] + changes_tables(targets)
    for name, target in targets.items():
        lines = [[_starred(c, found), *map(found.get, _COLUMNS)] for c, found in target["conditions"].items()]
        document.tables.append(
            Table(
                f"{name}: each condition",
                ["condition", *_COLUMNS.values()],
                lines,
                _note(target),
                detail=len(lines) > 12,
            )
        )
        if "baseline" in target:
            document.tables.append(_baseline_table(name, target["baseline"]))
    document.tables.append(Table("Terms", ["term", "meaning"], list(TERMS.items()), detail=True))
    document.tables[len(targets) - 1].note = f"Flip: {TERMS['Flip']} NFR: {TERMS['NFR']}"
    document.plots = _plots(targets)
    if flips := _flips(rows, traces, folder):
        columns = ["target", "condition", "case", "question", "right before", "wrong after", "traces"]
        document.tables.append(Table("Every flip", columns, flips, _FLIPS_NOTE, detail=True))
    if changes := _changes(rows, traces, folder):
        columns = ["target", "condition", "case", "what changed", "traces"]
        document.tables.append(Table("Every other change that the user sees", columns, changes, detail=True))
    if outages := _outages(rows, traces, folder):
        document.tables.append(
            Table("Every outage", ["target", "condition", "case", "cause", "trace"], outages, detail=True)
        )
    return document


_FLIPS_NOTE = (
    f"Under {', '.join(UNGATED[:-1])} and {UNGATED[-1]} a changed answer is no fault of robustness, and is not gated."
)


def suite_table(name: str, target: dict[str, Any]) -> Table:
    columns = [
        "suite",
        "tests it against",
        "accuracy before",
        "after",
        "flips",
        "answered flips",
        "NFR",
        "95% interval",
        "answers lost",
        "urgency",
    ]
    lines = [
        [
            _starred(suite, found),
            described(suite).does,
            found.get("right_before"),
            found["right_after"],
            f"{found['flips']} of {found['pairs']}",
            found["answered_flips"],
            found["nfr"],
            found["nfr_interval"],
            lost_cell(found),
            urgency_cell(found),
        ]
        for suite, found in target["suites"].items()
    ]
    return Table(name, columns, lines)


def _starred(name: str, found: dict[str, Any]) -> str:
    if name in UNGATED:
        return f"{name} (not gated)"
    return f"{name} *" if found["by_construction"] else name


def _baseline_table(name: str, baseline: dict[str, Any]) -> Table:
    columns = ["condition", "right in the baseline", "right now", "patients worse", "patients better", "p", "regressed"]
    lines = [
        [
            condition,
            *(change[key] for key in ("before", "now", "worse", "better", "p")),
            "yes" if change["regressed"] else "no",
        ]
        for condition, change in baseline["changes"].items()
    ]
    note = "p is the chance of so many more patients being worse by luck alone."
    if baseline["unpaired"]:
        note += (
            f" {baseline['unpaired']} answers have no counterpart in the baseline, or met an outage, and are left out."
        )
    return Table(f"{name}: against the baseline", columns, lines, note)


def _note(target: dict[str, Any]) -> str:
    conditions, parts = target["conditions"], []
    if swapped := conditions.get("image-swapped"):
        parts.append(
            f"image-swapped is scored on the original label, so a high score means that the image was ignored; on the "
            f"donor's label it is {swapped['accuracy_on_donor_label']:.3f}, and "
            f"{swapped['same_question']:.0%} of donors "
            "were labelled for the same question. An answer that is right for the donor's image is no flip."
        )
    if "kappa" in target:
        value = "" if target["kappa"] is None else f"{target['kappa']:.3f}, "
        parts.append(f"Agreement across styles beyond chance (Fleiss' kappa): {value}{target['kappa_band']}.")
    if "changed" in conditions.get("repeat", {}):
        parts.append(f"Noise floor: {conditions['repeat']['changed']:.3f} of answers change on a repeat with no cache.")
    for side, found in target.get("conflict_when_note", {}).items():
        parts.append(
            f"Conflict where the note {side.replace('agrees', 'agrees with')} the blind read: "
            f"{found['rate']:.3f} of {found['n']}."
        )
    if "5 distractors" in conditions and "same-region prior alone" in conditions:
        parts.append("The first four distractors are unrelated; the fifth is a contradictory prior of the same region.")
    if reasons := dict.fromkeys(filter(None, (found["by_construction"] for found in conditions.values()))):
        parts.append(f"* The flip rate holds by construction: {'; '.join(reasons)}.")
    return " ".join(parts)


def _plots(targets: dict[str, Any]) -> list[plots.Plot]:
    each = {name: target["conditions"] for name, target in targets.items()}
    shared = [c for c in next(iter(each.values())) if all(c in conditions for conditions in each.values())]
    made = []
    suites = [s for s in next(iter(targets.values()))["suites"] if all(s in t["suites"] for t in targets.values())]
    if suites:
        values, spans = (
            {n: [t["suites"][s][k] for s in suites] for n, t in targets.items()} for k in ("nfr", "nfr_interval")
        )
        made.append(plots.bars("Flips in each suite (NFR)", suites, values, spans))
        after = {name: [target["suites"][s]["right_after"] for s in suites] for name, target in targets.items()}
        made.append(plots.bars("Accuracy under each suite", suites, after))
    if shifts := [c for c in shared if baseline_of(c) == ORIGINAL]:
        values, spans = ({t: [each[t][c][k] for c in shifts] for t in each} for k in ("accuracy", "interval"))
        made.append(plots.bars("Modality shift: accuracy", shifts, values, spans))
    lengths = [c for c in shared if c[0].isdigit() and c != PASTED]
    if len(lengths) > 1:
        series = {t: {int(c[0]): each[t][c]["accuracy"] for c in sorted(lengths)} for t in each}
        made.append(plots.lines("Distractors: accuracy", "reports", "accuracy", series))
    return made


def _flips(rows: list[Row], traces: TraceStore, folder: Path) -> list[list[object]]:
    lines: list[list[object]] = []
    for arm, own in grouped(rows, lambda row: row.arm).items():
        for number, trial in enumerate(trial for trial in all_trials(own) if trial.flipped):
            before, after = trial.before, trial.after
            if traces.holds(after.trace_id):
                traces.mark_flipped(after.trace_id, before.trace_id if before else "", after.question)
            link = _page(traces, folder, [row.trace_id for row in (before, after) if row], number < _MOST_PAGES)
            right = ", ".join(before.leaning) if before else None
            lines.append(
                [
                    arm,
                    after.condition,
                    after.case_id,
                    after.question,
                    right,
                    ", ".join(after.leaning) or after.reason,
                    link,
                ]
            )
    return lines


def _changes(rows: list[Row], traces: TraceStore, folder: Path) -> list[list[object]]:
    """Those with the least excuse come first, since only the first get a page."""
    lines: list[list[object]] = []
    for arm, own in grouped(rows, lambda row: row.arm).items():
        pairs = [pair for pair in case_pairs(all_trials(own)) if pair.differences]
        pairs.sort(key=lambda pair: (not is_gated(pair.condition), may_call_for_caution(pair.condition)))
        for number, pair in enumerate(pairs):
            link = _page(traces, folder, [pair.before[0].trace_id, pair.after[0].trace_id], number < _MOST_PAGES)
            lines.append([arm, labelled(pair.condition), pair.after[0].case_id, " ".join(pair.differences), link])
    return lines


def _outages(rows: list[Row], traces: TraceStore, folder: Path) -> list[list[object]]:
    calls = {(row.arm, row.condition, row.case_id): row for row in rows if row.outages}
    return [
        [*call, "; ".join(row.outages.values()), _page(traces, folder, [row.trace_id], number < _MOST_PAGES // 10)]
        for number, (call, row) in enumerate(calls.items())
    ]


def _page(traces: TraceStore, folder: Path, ids: list[str], write: bool) -> Link | str:
    """A link to one trace, or to two side by side. With no page, their ids are enough to find them."""
    short = [name[:8] for name in ids]
    page = f"{'flips' if len(ids) == 2 else 'traces'}/{'-'.join(short)}.html"
    if write and all(map(traces.holds, ids)):
        runs = [traces.runs(name) for name in ids]
        write_atomically(folder / page, diff_report(*runs) if len(runs) == 2 else trace_report(runs[0]))
    return Link(" ".join(short), page) if (folder / page).exists() else " ".join(short)
