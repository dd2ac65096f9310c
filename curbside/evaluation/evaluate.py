"""An evaluation: a data set, some arms, and a folder."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from curbside.datasets import Dataset
from curbside.engine.arms import Arm, distinct, swept
from curbside.engine.constant import fit_constants
from curbside.engine.execution import CaseJob, execute
from curbside.engine.options import with_keywords
from curbside.engine.panel import needs_prefetch, prefetch
from curbside.engine.planning import Run, check_arms, dry_run_report, open_run
from curbside.engine.runner import Runner, gold_rows
from curbside.engine.targets.naming import arms_for
from curbside.engine.variant import Variant
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.data import Data, Splits, check_columns
from curbside.evaluation.options import EvalOptions
from curbside.evaluation.scoring import submission
from curbside.evaluation.summary import summarise
from curbside.probing.store import ProbeStore
from curbside.specialties import Catalog
from curbside.storage import write_atomically

DEFAULT_ARMS = ["constant", "likelihood", "vote", "graph"]


@with_keywords
def evaluate(data: Data, arms: Any = None, *, options: EvalOptions) -> Run:
    """Evaluate arms on a data set: names as for `--arms`, functions, or Runnables.

    Called again with the same arguments, it resumes. A finished run of your own agent is made afresh.
    """
    config, text_only = options.settings, options.text_only
    arms = arms_for(arms or (["constant", "graph"] if text_only else DEFAULT_ARMS), options)
    arms = distinct(arms + swept(options.sweep or {}, config))
    no_images = text_only or all(arm.text_only or arm.kind == "constant" for arm in arms)
    splits = Splits(data, options, no_images, options.open_ended)
    dataset, leaks = _cases_to_score(splits, arms)
    metadata = [case.metadata for case in dataset.cases] + [q.metadata for c in dataset.cases for q in c.questions]
    check_columns(options.by, metadata)
    check_arms(arms, config)
    jobs = [CaseJob([(arm, Variant(case, text_only=text_only)) for arm in arms]) for case in dataset.cases]
    if options.dry_run:
        planned = dry_run_report(dataset, jobs, config, no_images)
        planned.document.warnings += leaks
        return planned

    constants, notes = _constants(splits, dataset) if any(arm.kind == "constant" for arm in arms) else ({}, [])
    with open_run("eval", dataset, arms, options) as run:
        folder, notes = run.folder, notes + run.notes
        if needs_prefetch(config) and not no_images and not options.scheduler:
            prefetch(dataset.cases, config)
        records = execute(jobs, Runner(config, folder.id, constants), folder, options.scheduler, options.concurrency)
        rows = [row for record in records for row in record.answers]
        summary, document = summarise(dataset, records, options.by, options.seed)
        document.notes += [*notes, "Text only: no image was read."] if text_only else notes
        document.warnings += leaks
        summary |= {"warnings": document.warnings, "notes": notes, "out": str(folder.path)}
        folder.finish(rows, summary, document)
        for arm in arms if dataset.name == "DermaVQA-DAS" else ():
            slots = submission([row for row in rows if row.arm == arm.name])
            write_atomically(folder.path / f"submission-{arm.name.replace('/', '-')}.json", json.dumps(slots, indent=1))
    return Run(summary, document, folder.path, rows)


def _cases_to_score(splits: Splits, arms: Sequence[Arm]) -> tuple[Dataset, list[str]]:
    """Without those that a probe was fitted on, and with a warning of each kind of leakage."""
    dataset, config = splits.chosen(), splits.options.settings
    if not dataset.questions:
        raise InputError(
            f"{dataset.name}: its {len(dataset.cases)} cases have no question, so there is nothing to score. "
            "Add questions with their gold answers, or give a table of labels."
        )
    probes = ProbeStore(config).probes() if any(arm.kind in ("graph", "probe") for arm in arms) else []
    unseen, warnings = leakage.without_seen(dataset, probes, Catalog(config.specialties), splits.text_only)
    return unseen, splits.leakage(dataset) + warnings


def _constants(splits: Splits, dataset: Dataset) -> tuple[dict[str, list[str]], list[str]]:
    note = "With no separate train split, the constant was chosen on these very cases: a ceiling."
    if splits.has_others(dataset, "train") and dataset.split not in ("train", "all"):
        opened = not any(question.options for case in dataset.cases for question in case.questions)
        dataset = replace(splits, text_only=True, open_ended=opened).load("train")
        note = "The constant answers were chosen on the train split."
    return fit_constants(gold_rows(dataset.cases, Catalog(splits.options.settings.specialties))), [note]
