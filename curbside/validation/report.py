"""The validation report: verdicts first, then the measures, the subgroups, the plots and the worst errors."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import ImageDraw
from sklearn.metrics import roc_curve

from curbside.cases.image_store import ImageStore
from curbside.engine.reading import ScoredRead
from curbside.evaluation.options import ValidateOptions
from curbside.metrics import clinical
from curbside.reports import plots
from curbside.reports.document import Gallery, Link, Report, Table
from curbside.reports.traces import trace_report
from curbside.stats.calibration import reliability
from curbside.storage import write_atomically
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.validation.operating_points import operating_points_table
from curbside.validation.verdicts import FEWEST, taken

Key = tuple[str, str]
Readings = Mapping[str, Sequence[ScoredRead]]
_ERRORS, _EDGE = 8, 400
_LIMITS = (
    "Each reader saw the image alone, with no history. A pass says that it tells present from absent better than "
    "the mark, on patients like these. It does not say that the reader is safe to use without a clinician, and the "
    "labels are taken as right."
)
_SUBGROUP = clinical.RANKING | {name: name for name in ("declined", "answered", "sensitivity", "specificity")}


def add_figures(document: Report, readers: dict[str, dict[str, Any]], options: ValidateOptions) -> None:
    """From each reader's figures for each finding."""
    found = {(reader, finding): figures for reader, own in readers.items() for finding, figures in own.items()}
    document.verdicts = [figures["sentence"] for figures in found.values()]
    document.notes.append(_LIMITS)
    document.tables = clinical.tables(found, options.specificity, "reader")
    if any(figures["declined"] or figures["failed"] for figures in found.values()):
        rows = [[*key, s["declined"], s["failed"], s["auroc_with_declined"]] for key, s in found.items()]
        note = "A declined image, or one that could not be read, counts as an abstention, and is in no other AUROC."
        columns = ["reader", "finding", "share declined", "could not be read", "AUROC with the declined"]
        document.tables.insert(1, Table("Images that were not read", columns, rows, note))
    document.tables[-1:-1] = _worst_subgroups(found) + [_by(column, found) for column in options.by]
    if options.sensitivity:
        document.tables.insert(0, operating_points_table(found))


def _worst_subgroups(found: dict[Key, dict[str, Any]]) -> list[Table]:
    rows = []
    for key, figures in found.items():
        if figures["worst_subgroup"]:
            column, value = figures["worst_subgroup"]
            part = figures["subgroups"][column][value]
            rows.append([*key, f"{column} = {value}", part["n"], part["auroc"], part["auroc_interval"]])
    note = "The lowest of many subgroups is lower by chance too, so read it with its interval."
    columns = ["reader", "finding", "subgroup", "cases", "AUROC", "95% interval"]
    return [Table("The worst subgroup", columns, rows, note)] if rows else []


def _by(column: str, found: dict[Key, dict[str, Any]]) -> Table:
    rows = [
        [*key, f"{value} (small)" if part["small"] else value, *map(part.get, _SUBGROUP)]
        for key, figures in found.items()
        for value, part in figures["subgroups"][column].items()
    ]
    note = f"A small subgroup has fewer than {FEWEST} patients with the finding, or without it."
    return Table(f"By {column}", ["reader", "finding", column, *_SUBGROUP.values()], rows, note, detail=True)


def reader_plots(reader: str, findings: Readings) -> list[plots.Plot]:
    rocs, bins = {}, {}
    for finding, readings in findings.items():
        present, scores = clinical.truth_of(taken(readings)), clinical.scores_of(taken(readings))
        if 0 < present.sum() < len(present):
            rocs[finding] = roc_curve(present, scores)[:2]
            bins[finding] = {said: was for said, was, size in reliability(scores, present) if size >= 5}
    if not rocs:
        return []
    roc, calibration = (
        f"{reader}: ROC, on the images that it took",
        f"{reader}: calibration, in bins of five cases or more",
    )
    return [
        plots.curves(roc, "false alarms (1 - specificity)", "sensitivity", rocs),
        plots.lines(calibration, "its probability", "share with the finding", bins, diagonal=True),
    ]


def worst_errors(reader: str, findings: Readings, tools: Toolkit, folder: Path) -> Iterator[Gallery]:
    """The findings that it scored lowest, and the absent ones that it scored highest. An image is shown once."""
    read = [reading for each in findings.values() for reading in each if reading.image and reading.row.leaning]
    traces = TraceStore(tools.config.home)
    for gold, title in (("yes", "worst misses"), ("no", "worst false alarms")):
        wrong = [reading for reading in read if reading.row.gold == [gold] and reading.row.leaning != [gold]]
        by_image: dict[str | None, ScoredRead] = {}
        for reading in sorted(wrong, key=lambda reading: (reading.declined, reading.row.probabilities[gold])):
            by_image.setdefault(reading.image, reading)
        if shown := list(by_image.values())[:_ERRORS]:
            pictures = [(_picture(reading, tools.images), _caption(reading, traces, folder)) for reading in shown]
            note = "A box shows where the reader looked, if it keeps a map. The label too may be wrong."
            yield Gallery(f"{reader}: {title}", note, pictures)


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
