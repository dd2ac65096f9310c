"""`validate`: from labelled images to one report, and on request to local records."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from curbside.config import ConfigLike, load_config
from curbside.datasets import Dataset, Labels
from curbside.engine.planning import Run, default_folder, describe_dataset
from curbside.engine.run_folder import RunFolder
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.evaluate import Data, as_dataset, leakage_between_splits
from curbside.models.batching import batch_size, in_batches
from curbside.readers import Reader
from curbside.readers.attention import AttentionReader
from curbside.readers.local import LocalRecords
from curbside.readers.probe import ProbeReader
from curbside.reports.document import Report
from curbside.reports.progress import progress
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.validation import operating_points, report, subgroups
from curbside.validation.adoption import local_record
from curbside.validation.reading import ScoredRead, applicable, labelled, read_case
from curbside.validation.verdicts import figures, judge

_SAYS = {"passes": "passes on", "fails": "does not pass on", "undecided": "cannot yet be judged on"}


def validate(
    data: Data,
    readers: Sequence[str] = (),
    *,
    adopt: bool = False,
    split: str | None = None,
    questions: Sequence[str] = (),
    by: Sequence[str] = (),
    specificity: float = 0.9,
    sensitivity: float | None = None,
    prevalence: float | None = None,
    limit: int | None = None,
    seed: int = 0,
    labels: Labels | None = None,
    out: Path | str | None = None,
    config: ConfigLike = None,
) -> Run:
    """Measure every reader that applies, or those named. Reads are cached, so an interrupted run resumes."""
    config = load_config(config)
    for what, share in (("specificity", specificity), ("sensitivity", sensitivity), ("prevalence", prevalence)):
        if share is not None and not 0 < share < 1:
            raise InputError(f"The {what} is a share between 0 and 1: write 0.9 for 90%.")
    if prevalence and not sensitivity:
        raise InputError("A prevalence is used to cost an operating point. Give --sensitivity too.")
    tools, dataset = Toolkit(config), as_dataset(data, split, config, labels=labels).only(questions).sample(limit, seed)
    items = {case.id: labelled(case, tools) for case in dataset.cases}
    if not any(item.queries for item in items.values()):
        raise InputError(
            f"{dataset.name}: no case has a labelled yes/no question on its image, so there is nothing to validate."
        )
    chosen, notes = applicable(tools, list(items.values()), [readers] if isinstance(readers, str) else readers)
    columns = _columns(dataset, by)
    document = Report(f"Validation on {dataset.name}", dataset.notes() + notes)
    if others := dataset.questions - sum(len(item.queries) for item in items.values()):
        document.notes.append(
            f"{others} questions are not labelled yes/no questions on the image. `curbside eval` scores those."
        )
    if not any(case.patient_id for case in dataset.cases):
        document.warnings.append(
            "No patient is named, so each image counts as one. If patients repeat, the intervals are too narrow."
        )
    document.warnings += leakage_between_splits(data, dataset, config, labels=labels)

    settings = {
        "data": dataset.fingerprint(),
        "readers": {reader.name: reader.identity() for reader in chosen},
        "seed": seed,
    }
    folder, traces = (
        RunFolder(Path(out) if out else default_folder("validate", dataset, settings)),
        TraceStore(config.home),
    )
    unseen = {reader.name: _unseen(dataset, reader, tools, document, len(chosen) == 1) for reader in chosen}
    with folder.open("validate", settings, config.home):
        readings: dict[tuple[str, str], list[ScoredRead]] = defaultdict(list)
        for reader in chosen:
            given = [items[case] for case in unseen[reader.name]]
            read = partial(read_case, tools, traces, reader, run=folder.id)
            done = in_batches(read, given, batch_size(tools.config))
            for readings_of_a_case in progress(done, len(given), reader.name):
                for reading in readings_of_a_case:
                    readings[reader.name, reading.row.question_id].append(reading)
        if not readings:
            raise InputError(f"{' '.join(document.warnings)} Nothing is left to measure.")
        by_name, found = {reader.name: reader for reader in chosen}, {}
        wholes = {name: t.part_of for item in items.values() for name, t in item.specialty.questions.items()}
        for (name, finding), own in readings.items():
            measured = found[name, finding] = figures(own, specificity, seed)
            verdict = judge(own, measured, config.min_auroc)
            measured["subgroups"] = {column: subgroups.subgroups(own, column, seed) for column in columns}
            measured |= {"worst_subgroup": subgroups.worst(measured["subgroups"]), "adopted": False}
            measured |= {"verdict": verdict.outcome, "more_cases_needed": verdict.needed}
            measured["sentence"] = f"{name} {_SAYS[verdict.outcome]} {finding}: {verdict.why}."
            # A whole, such as any abnormality, decides what is routine for its parts.
            point = None if (name, wholes.get(finding)) in readings else sensitivity
            if point:
                share = prevalence or config.prevalence.get(finding)
                measured["operating_points"] = operating_points.operating_points(own, point, share, seed)
            if adopt:
                source = f"your data ({dataset.name})"
                local, told = local_record(by_name[name], finding, own, verdict, source, config, seed, point)
                measured |= {"sentence": f"{measured['sentence']} {told}", "adopted": local is not None}
                if local:
                    LocalRecords(config).save(local)
        rows = [reading.row for own in readings.values() for reading in own]
        document.warnings += leakage.constant_predictions(rows) + leakage.shortcuts(
            list({row.key: row for row in rows}.values())
        )
        report.fill(document, found, readings, specificity)
        if sensitivity:
            document.tables.insert(0, operating_points.table(found))
        report.add_errors(document, readings, tools.images, traces, folder.path)
        summary: dict[str, Any] = describe_dataset(dataset) | {
            "seed": seed,
            "warnings": document.warnings,
            "out": str(folder.path),
        }
        summary["readers"] = {name: {f: s for (own, f), s in found.items() if own == name} for name in by_name}
        folder.finish(rows, summary, document)
    return Run(summary, document, folder.path, rows)


def _columns(dataset: Dataset, by: Sequence[str]) -> list[str]:
    metadata = [case.metadata for case in dataset.cases]
    known = sorted({column for row in metadata for column in row})
    if unknown := [column for column in by if column not in known]:
        raise InputError(f"--by {unknown[0]}: no such column. There are: {', '.join(known) or 'none'}.")
    return list(by) or subgroups.usual_columns(metadata)


def _unseen(dataset: Dataset, reader: Reader, tools: Toolkit, document: Report, alone: bool) -> list[str]:
    """The ids of the cases that this reader was not fitted on."""
    if not isinstance(reader, ProbeReader | AttentionReader):
        return [case.id for case in dataset.cases]
    try:
        rest, warnings = leakage.without_seen(dataset, [reader.probe], tools.catalog)
    except InputError as error:
        if alone:
            raise
        document.warnings.append(str(error))
        return []
    document.warnings += warnings
    return [case.id for case in rest.cases]
