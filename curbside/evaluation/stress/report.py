"""A stress run's report, in which every flip leads to its two traces."""

from pathlib import Path
from typing import Any

from curbside.datasets import Dataset
from curbside.evaluation.inference import pairs
from curbside.evaluation.rows import Row
from curbside.evaluation.stress.conditions import ORIGINAL, PASTED, baseline_of
from curbside.evaluation.summary import failure_warnings, grouped
from curbside.graph import Consultant
from curbside.reports import plots
from curbside.reports.document import Document, Link, Table
from curbside.reports.traces import diff_report
from curbside.storage import write_atomically

_COLUMNS = {
    "n": "n",
    "accuracy": "accuracy",
    "interval": "95% interval",
    "nfr": "NFR",
    "nfr_interval": "NFR interval",
    "nfr_among_right": "NFR among right",
    "conflict": "conflict",
    "coverage": "coverage",
    "accuracy_when_answered": "when answered",
}


def report(
    dataset: Dataset, summary: dict[str, Any], rows: list[Row], consultant: Consultant, folder: Path
) -> Document:
    targets = summary["targets"]
    document = Document(f"Stress test on {dataset.name}", dataset.notes(), failure_warnings(rows))
    document.warnings += [f"Over the limit of {summary['max_nfr']}: {breach}." for breach in summary["breaches"]]
    document.notes.append(
        "NFR is the share of all paired questions that were right in the suite's first condition and wrong "
        "in this one. "
        "Accuracy is on the leaning, so abstaining cannot improve it."
    )
    if any("synthetic_note" in row.metadata for row in rows):
        document.notes.append(
            "Notes are synthetic where a case has no text or no donor: right in `original`, wrong in `text-swapped`."
        )
    for name, target in targets.items():
        lines = [
            [c + " *" * bool(found["by_construction"]), *map(found.get, _COLUMNS)]
            for c, found in target["conditions"].items()
        ]
        document.tables.append(Table(name, ["condition", *_COLUMNS.values()], lines, _note(target)))
    document.plots = _plots(targets)
    if flips := _flips(rows, consultant, folder):
        columns = ["target", "condition", "case", "question", "right before", "wrong after", "traces"]
        document.tables.append(Table("Every flip", columns, flips, detail=True))
    return document


def _note(target: dict[str, Any]) -> str:
    conditions, parts = target["conditions"], []
    if swapped := conditions.get("image-swapped"):
        parts.append(
            f"image-swapped is scored on the original label, so a high score means that the image was ignored; on the "
            f"donor's label it is {swapped['accuracy_on_donor_label']:.3f}, and "
            f"{swapped['same_question']:.0%} of donors "
            "were labelled for the same question."
        )
    if "kappa" in target:
        value = "" if target["kappa"] is None else f"{target['kappa']:.3f}, "
        parts.append(f"Fleiss' kappa across styles: {value}{target['kappa_band']}.")
    if "repeat" in conditions:
        parts.append(f"Noise floor: {conditions['repeat']['changed']:.3f} of answers change on a repeat with no cache.")
    for side, found in target.get("conflict_when_note", {}).items():
        parts.append(
            f"Conflict where the note {side.replace('agrees', 'agrees with')} the blind read: "
            f"{found['rate']:.3f} of {found['n']}."
        )
    if "5 distractors" in conditions and "same-region prior alone" in conditions:
        parts.append("The first four distractors are unrelated; the fifth is a contradictory prior of the same region.")
    if reasons := dict.fromkeys(filter(None, (found["by_construction"] for found in conditions.values()))):
        parts.append(f"* Holds by construction: {'; '.join(reasons)}.")
    return " ".join(parts)


def _plots(targets: dict[str, Any]) -> list[plots.Plot]:
    each = {name: target["conditions"] for name, target in targets.items()}
    shared = [c for c in next(iter(each.values())) if all(c in conditions for conditions in each.values())]
    made = []
    for title, names in (
        ("Modality shift", [c for c in shared if baseline_of(c) == ORIGINAL]),
        ("Styles and option order", [c for c in shared if c.startswith(("style", "right option"))]),
    ):
        for measure, key, span in (("accuracy", "accuracy", "interval"), ("NFR", "nfr", "nfr_interval")):
            if shown := [c for c in names if key in next(iter(each.values()))[c]]:
                values, spans = ({t: [each[t][c][k] for c in shown] for t in each} for k in (key, span))
                made.append(plots.bars(f"{title}: {measure}", shown, values, spans))
    lengths = [c for c in shared if c[0].isdigit() and c != PASTED]
    for measure in ("accuracy", "NFR") if len(lengths) > 1 else ():
        series = {t: {int(c[0]): each[t][c].get(measure.lower(), 0.0) for c in lengths} for t in each}
        made.append(plots.lines(f"Distractors: {measure}", "reports", measure, series))
    if agreed := {name: max(0, t["kappa"]) for name, t in targets.items() if t.get("kappa") is not None}:
        made.append(plots.bars("Fleiss' kappa across styles", list(agreed), {"": list(agreed.values())}))
    return made


def _flips(rows: list[Row], consultant: Consultant, folder: Path) -> list[list[object]]:
    traces = consultant.graph.traces
    lines: list[list[object]] = []
    for arm, own in grouped(rows, lambda row: row.arm).items():
        by_condition = grouped(own, lambda row: row.condition)
        for condition, after in by_condition.items():
            for a, b in pairs(by_condition.get(baseline_of(condition), []), after):
                if not a.correct or b.correct:
                    continue
                page = f"flips/{a.trace_id[:8]}-{b.trace_id[:8]}.html"
                if traces.holds(a.trace_id) and traces.holds(b.trace_id):
                    traces.mark_flipped(b.trace_id, a.trace_id)
                    write_atomically(folder / page, diff_report(traces.runs(a.trace_id), traces.runs(b.trace_id)))
                link = Link(f"{a.trace_id[:8]} {b.trace_id[:8]}", page) if (folder / page).exists() else None
                lines.append(
                    [
                        arm,
                        condition,
                        a.case_id,
                        a.question,
                        ", ".join(a.leaning),
                        ", ".join(b.leaning) or b.reason,
                        link,
                    ]
                )
    return lines
