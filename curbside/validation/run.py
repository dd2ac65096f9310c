"""`validate`: from labelled images to one report, and on request to local records."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from curbside.datasets import Dataset
from curbside.engine.options import with_keywords
from curbside.engine.planning import Run, default_folder, describe_dataset
from curbside.engine.reading import ReaderScorer, ScoredRead, unread_warnings
from curbside.engine.run_folder import RunFolder
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.data import Data, Splits, check_columns
from curbside.evaluation.options import ValidateOptions
from curbside.readers import Reader
from curbside.readers.attention import AttentionReader
from curbside.readers.local import LocalRecords
from curbside.readers.probe import ProbeReader
from curbside.reports.document import Report
from curbside.tools import Toolkit
from curbside.validation.adoption import local_record
from curbside.validation.findings import CaseFindings, applicable, labelled, read_findings
from curbside.validation.operating_points import operating_points
from curbside.validation.report import add_figures, reader_plots, worst_errors
from curbside.validation.subgroups import subgroups, usual_columns, worst
from curbside.validation.verdicts import figures, judge

_SAYS = {"passes": "passes on", "fails": "does not pass on", "undecided": "cannot yet be judged on"}


@with_keywords
def validate(data: Data, readers: Sequence[str] = (), *, options: ValidateOptions) -> Run:
    """Measure every reader that applies, or those named. Reads are cached, so an interrupted run resumes."""
    tools, splits = Toolkit(options.settings), Splits(data, options)
    dataset = splits.chosen()
    cases = {case.id: labelled(case, tools) for case in dataset.cases}
    if not any(case.queries for case in cases.values()):
        raise InputError(
            f"{dataset.name}: no case has a labelled yes/no question on its image, so there is nothing to validate."
        )
    chosen, notes = applicable(tools, list(cases.values()), [readers] if isinstance(readers, str) else readers)
    metadata = [case.metadata for case in dataset.cases]
    check_columns(options.by, metadata)
    options = replace(options, by=options.by or usual_columns(metadata), config=tools.config)
    document = _opening(dataset, cases.values(), notes)
    document.warnings += splits.leakage(dataset)
    unseen = {reader.name: _unseen(dataset, reader, tools, document, len(chosen) == 1) for reader in chosen}
    wholes = {name: each.part_of for case in cases.values() for name, each in case.specialty.questions.items()}

    identities = {reader.name: reader.identity() for reader in chosen}
    settings = {"data": dataset.fingerprint(), "readers": identities, "seed": options.seed}
    folder = RunFolder(Path(options.out or default_folder("validate", dataset, settings)))
    with folder.open("validate", settings, tools.config.home):
        readings: dict[str, dict[str, list[ScoredRead]]] = {}
        found: dict[str, dict[str, Any]] = {reader.name: {} for reader in chosen}
        for reader in chosen:
            scorer = ReaderScorer(tools, reader, folder.id, thresholds=True)
            readings[reader.name] = read_findings(scorer, [cases[case] for case in unseen[reader.name]])
        if not any(readings.values()):
            raise InputError(f"{' '.join(document.warnings)} Nothing is left to measure.")
        for reader in chosen:
            own = readings[reader.name]
            for finding in own:
                # A whole, such as any abnormality, decides what is routine for its parts.
                how = replace(options, sensitivity=None, prevalence=None) if wholes.get(finding) in own else options
                found[reader.name][finding] = _measure(reader, finding, own[finding], dataset.name, how)
        everything = [reading for own in readings.values() for each in own.values() for reading in each]
        rows = [reading.row for reading in everything]
        document.warnings += unread_warnings(everything) + leakage.constant_predictions(rows)
        document.warnings += leakage.shortcuts(list({row.key: row for row in rows}.values()))
        add_figures(document, found, options)
        for name, own in readings.items():
            document.plots += reader_plots(name, own)
            document.galleries += worst_errors(name, own, tools, folder.path)
        summary = describe_dataset(dataset) | {"seed": options.seed, "warnings": document.warnings}
        summary |= {"out": str(folder.path), "readers": found}
        folder.finish(rows, summary, document)
    return Run(summary, document, folder.path, rows)


def _opening(dataset: Dataset, cases: Iterable[CaseFindings], notes: list[str]) -> Report:
    document = Report(f"Validation on {dataset.name}", dataset.notes() + notes)
    if others := dataset.questions - sum(len(case.queries) for case in cases):
        document.notes.append(
            f"{others} questions are not labelled yes/no questions on the image. `curbside eval` scores those."
        )
    if not any(case.patient_id for case in dataset.cases):
        document.warnings.append(
            "No patient is named, so each image counts as one. If patients repeat, the intervals are too narrow."
        )
    return document


def _measure(
    reader: Reader, finding: str, readings: Sequence[ScoredRead], data: str, options: ValidateOptions
) -> dict[str, Any]:
    """One reader's figures and verdict on one finding, which are adopted if the options say so."""
    config, seed, sensitivity = options.settings, options.seed, options.sensitivity
    found = figures(readings, options.specificity, seed)
    verdict = judge(readings, found, config.min_auroc)
    found["subgroups"] = {column: subgroups(readings, column) for column in options.by}
    found |= {"worst_subgroup": worst(found["subgroups"]), "adopted": False}
    found |= {"verdict": verdict.outcome, "more_cases_needed": verdict.needed}
    found["sentence"] = f"{reader.name} {_SAYS[verdict.outcome]} {finding}: {verdict.why}."
    if sensitivity:
        prevalence = options.prevalence or config.prevalence.get(finding)
        found["operating_points"] = operating_points(readings, sensitivity, prevalence, seed)
    if options.adopt:
        local, meaning = local_record(reader, finding, readings, verdict, f"your data ({data})", options)
        found |= {"sentence": f"{found['sentence']} {meaning}", "adopted": local is not None}
        if local:
            LocalRecords(config).save(local)
    return found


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
