"""The validation report: verdicts first, then the measures, the subgroups, the plots and the worst errors."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import ImageDraw
from sklearn.metrics import roc_curve

from curbside.cases.image_store import ImageStore
from curbside.metrics import clinical
from curbside.reports import plots
from curbside.reports.document import Gallery, Link, Report, Table
from curbside.reports.traces import trace_report
from curbside.stats.calibration import reliability
from curbside.storage import write_atomically
from curbside.tracing import TraceStore
from curbside.validation.reading import ScoredRead
from curbside.validation.verdicts import FEWEST, taken

Key = tuple[str, str]
_ERRORS, _EDGE = 8, 400
_LIMITS = (
    "Each reader saw the image alone, with no history. A pass says that it tells present from absent better than "
    "the mark, on "
    "patients like these. It does not say that the reader is safe to use without a clinician, and the labels are "
    "taken as right."
)


def fill(
    document: Report, found: dict[Key, dict[str, Any]], readings: Mapping[Key, Sequence[ScoredRead]], specificity: float
) -> None:
    document.verdicts = [figures["sentence"] for figures in found.values()]
    document.notes.append(_LIMITS)
    document.tables = clinical.tables(found, specificity, "reader")
    if any(figures["declined"] or figures["failed"] for figures in found.values()):
        rows = [[*key, s["declined"], s["failed"], s["auroc_with_declined"]] for key, s in found.items()]
        note = "A declined image, or one that could not be read, counts as an abstention, and is in no other AUROC."
        columns = ["reader", "finding", "share declined", "could not be read", "AUROC with the declined"]
        document.tables.insert(1, Table("Images that were not read", columns, rows, note))
    document.tables[-1:-1] = _subgroup_tables(found)
    for reader in dict.fromkeys(reader for reader, _ in found):
        document.plots += _plots(reader, {finding: own for (name, finding), own in readings.items() if name == reader})


def _subgroup_tables(found: dict[Key, dict[str, Any]]) -> list[Table]:
    weakest = [
        [*key, f"{column} = {value}", part["n"], part["auroc"], part["auroc_interval"]]
        for key, figures in found.items()
        for column, value in filter(None, [figures["worst_subgroup"]])
        for part in [figures["subgroups"][column][value]]
    ]
    note = "The lowest of many subgroups is lower by chance too, so read it with its interval."
    columns = ["reader", "finding", "subgroup", "cases", "AUROC", "95% interval"]
    tables = [Table("The worst subgroup", columns, weakest, note)] if weakest else []
    for column in next(iter(found.values()))["subgroups"]:
        rows = [
            [
                *key,
                f"{value} (small)" if s["small"] else value,
                s["n"],
                s["present"],
                s["auroc"],
                s["auroc_interval"],
                s["declined"],
                s["answered"],
                s["sensitivity"],
                s["specificity"],
            ]
            for key, figures in found.items()
            for value, s in figures["subgroups"][column].items()
        ]
        columns = [
            "reader",
            "finding",
            column,
            "cases",
            "present",
            "AUROC",
            "95% interval",
            "declined",
            "answered",
            "sensitivity",
            "specificity",
        ]
        note = f"A small subgroup has fewer than {FEWEST} patients with the finding, or without it."
        tables.append(Table(f"By {column}", columns, rows, note, detail=True))
    return tables


def _plots(reader: str, findings: Mapping[str, Sequence[ScoredRead]]) -> list[plots.Plot]:
    rocs, calibrations = {}, {}
    for finding, readings in findings.items():
        rows = taken(readings)
        present = clinical.truth_of(rows)
        if 0 < present.sum() < len(rows):
            rocs[finding] = roc_curve(present, clinical.scores_of(rows))[:2]
            bins = reliability(clinical.scores_of(rows), present)
            calibrations[finding] = {said: was for said, was, size in bins if size >= 5}
    if not rocs:
        return []
    return [
        plots.curves(
            f"{reader}: ROC, on the images that it took", "false alarms (1 - specificity)", "sensitivity", rocs
        ),
        plots.lines(
            f"{reader}: calibration, in bins of five cases or more",
            "its probability",
            "share with the finding",
            calibrations,
            True,
        ),
    ]


def add_errors(
    document: Report, readings: Mapping[Key, Sequence[ScoredRead]], images: ImageStore, traces: TraceStore, folder: Path
) -> None:
    """For each reader, the findings that it scored lowest, and the absent ones that it scored highest."""
    for reader in dict.fromkeys(reader for reader, _ in readings):
        own = [r for (name, _), each in readings.items() if name == reader for r in each if r.image and r.row.leaning]
        for gold, title in (("yes", "worst misses"), ("no", "worst false alarms")):
            wrong = [reading for reading in own if reading.row.gold == [gold] and reading.row.leaning != [gold]]
            wrong.sort(key=lambda reading: (reading.declined, reading.row.probabilities[gold]))
            shown = list({reading.image: reading for reading in reversed(wrong)}.values())
            shown = sorted(shown, key=wrong.index)[:_ERRORS]
            if shown:
                pictures = [(_picture(reading, images), _caption(reading, traces, folder)) for reading in shown]
                note = "A box shows where the reader looked, if it keeps a map. The label too may be wrong."
                document.galleries.append(Gallery(f"{reader}: {title}", note, pictures))


def _picture(reading: ScoredRead, images: ImageStore) -> bytes:
    image, buffer = images.get(reading.image or "").within(_EDGE).convert("RGB"), io.BytesIO()
    for region in reading.regions:
        ImageDraw.Draw(image).rectangle(
            [edge * size for edge, size in zip(region.box, image.size * 2, strict=True)], outline="#ffd23f", width=2
        )
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def _caption(reading: ScoredRead, traces: TraceStore, folder: Path) -> list[str | Link]:
    row = reading.row
    page = f"traces/{row.trace_id}.html"
    write_atomically(folder / page, trace_report(traces.runs(row.trace_id)))
    said = (
        "declined" if reading.declined else f'answered "{row.leaning[0]}"' if row.status == "answered" else "abstained"
    )
    labelled = f"{row.question_id}: labelled {'present' if row.gold == ['yes'] else 'absent'}"
    return [labelled, f"Scored {row.probabilities['yes']:.2f}, and {said}", Link(f"Trace of {row.case_id}", page)]
