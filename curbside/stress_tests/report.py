"""A stress run's report, in which every flip, lost answer and change of urgency leads to its two traces."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from curbside.datasets import Dataset
from curbside.engine.failures import failure_warnings
from curbside.engine.rows import Row, grouped
from curbside.reports import plots
from curbside.reports.document import Link, Report, Table
from curbside.reports.traces import diff_report, trace_report
from curbside.storage import write_atomically
from curbside.stress_tests import tables
from curbside.stress_tests.changes import case_pairs
from curbside.stress_tests.conditions import CAUTION_MAY_BE_RIGHT, DISTRACTORS, TEXT_ONLY, UNGATED, is_gated, suite_of
from curbside.stress_tests.flips import all_trials
from curbside.stress_tests.verdict import verdict
from curbside.tracing import TraceStore

Lines = Iterator[list[object]]
# Writing more pages than this would take longer than many runs.
_MOST_PAGES = 300
_FLIPS_NOTE = (
    f"Under {', '.join(UNGATED[:-1])} and {UNGATED[-1]} a changed answer is no fault of robustness, and is not gated."
)


def report(dataset: Dataset, summary: dict[str, Any], rows: list[Row], traces: TraceStore, folder: Path) -> Report:
    targets, notes = summary["targets"], dataset.notes() + summary["notes"]
    # With no image, a refusal is the right reply.
    warnings = failure_warnings([row for row in rows if row.condition != TEXT_ONLY or row.outages])
    if any("synthetic_note" in row.metadata for row in rows):
        notes.append(
            "A case with no text of its own was given a synthetic note: a right one in `original`, and a wrong one in "
            "`text-swapped`."
        )
    made = tables.overview(targets)
    made[len(targets) - 1].note = f"Flip: {tables.TERMS['Flip']} NFR: {tables.TERMS['NFR']}"
    for name, target in targets.items():
        made.append(tables.each_condition(name, target))
        if "baseline" in target:
            made.append(tables.against_the_baseline(name, target["baseline"]))
    made.append(Table("Terms", ["term", "meaning"], list(tables.TERMS.items()), detail=True))
    by_arm = grouped(rows, lambda row: row.arm)
    for title, listing, columns, note in (
        ("Every flip", _flips, ["question", "right before", "wrong after", "traces"], _FLIPS_NOTE),
        ("Every other change that the user sees", _changes, ["what changed", "traces"], ""),
        ("Every outage", _outages, ["cause", "trace"], ""),
    ):
        if lines := [[arm, *line] for arm, own in by_arm.items() for line in listing(own, traces, folder)]:
            made.append(Table(title, ["target", "condition", "case", *columns], lines, note, detail=True))
    title = f"Stress test on {dataset.name}"
    return Report(title, notes, warnings + summary["warnings"], made, _plots(targets), verdict(summary))


def _plots(targets: dict[str, Any]) -> list[plots.Plot]:
    def shared(part: str) -> list[str]:
        each = [target[part] for target in targets.values()]
        return [name for name in each[0] if all(name in own for own in each)]

    def series(part: str, names: list[str], key: str) -> dict[str, list[Any]]:
        return {name: [target[part][n][key] for n in names] for name, target in targets.items()}

    made = []
    if suites := shared("suites"):
        of = partial(series, "suites", suites)
        made.append(plots.bars("Flips in each suite (NFR)", suites, of("nfr"), of("nfr_interval")))
        made.append(plots.bars("Accuracy under each suite", suites, of("right_after")))
    if shifts := [name for name in shared("conditions") if suite_of(name) == "modality"]:
        of = partial(series, "conditions", shifts)
        made.append(plots.bars("Modality shift: accuracy", shifts, of("accuracy"), of("interval")))
    lengths = {count: name for count, name in enumerate(DISTRACTORS) if name in shared("conditions")}
    if len(lengths) > 1:
        accuracies = series("conditions", list(lengths.values()), "accuracy")
        curves = {name: dict(zip(lengths, values, strict=True)) for name, values in accuracies.items()}
        made.append(plots.lines("Distractors: accuracy", "reports", "accuracy", curves))
    return made


def _flips(rows: list[Row], traces: TraceStore, folder: Path) -> Lines:
    for number, trial in enumerate(trial for trial in all_trials(rows) if trial.flipped):
        before, after = trial.before, trial.after
        if traces.holds(after.trace_id):
            traces.mark_flipped(after.trace_id, before.trace_id if before else "", after.question)
        link = _page(traces, folder, [row.trace_id for row in (before, after) if row], number < _MOST_PAGES)
        right, wrong = ", ".join(before.leaning) if before else None, ", ".join(after.leaning) or after.reason
        yield [after.condition, after.case_id, after.question, right, wrong, link]


def _changes(rows: list[Row], traces: TraceStore, folder: Path) -> Lines:
    """Those with the least excuse come first, since only the first get a page."""
    pairs = [pair for pair in case_pairs(all_trials(rows)) if pair.differences]
    pairs.sort(key=lambda pair: (not is_gated(pair.condition), pair.condition in CAUTION_MAY_BE_RIGHT))
    for number, pair in enumerate(pairs):
        link = _page(traces, folder, [pair.before[0].trace_id, pair.after[0].trace_id], number < _MOST_PAGES)
        yield [tables.labelled(pair.condition), pair.after[0].case_id, " ".join(pair.differences), link]


def _outages(rows: list[Row], traces: TraceStore, folder: Path) -> Lines:
    calls = {(row.condition, row.case_id): row for row in rows if row.outages}
    for number, (call, row) in enumerate(calls.items()):
        link = _page(traces, folder, [row.trace_id], number < _MOST_PAGES // 10)
        yield [*call, "; ".join(row.outages.values()), link]


def _page(traces: TraceStore, folder: Path, ids: list[str], write: bool) -> Link | str:
    """A link to one trace, or to two side by side. With no page, their ids are enough to find them."""
    short = [name[:8] for name in ids]
    page = f"{'flips' if len(ids) == 2 else 'traces'}/{'-'.join(short)}.html"
    if write and all(map(traces.holds, ids)):
        runs = [traces.runs(name) for name in ids]
        write_atomically(folder / page, diff_report(*runs) if len(runs) == 2 else trace_report(runs[0]))
    return Link(" ".join(short), page) if (folder / page).exists() else " ".join(short)
