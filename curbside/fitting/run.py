"""`probe fit`: from a data set to probe files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from curbside.datasets import Dataset
from curbside.datasets.boxes import with_boxes
from curbside.engine.options import with_keywords
from curbside.engine.planning import Run, describe_dataset
from curbside.engine.runner import gold_rows
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.data import Data, Splits
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear_probe import fit_linear
from curbside.fitting.options import FitOptions
from curbside.fitting.provenance import too_few
from curbside.fitting.tasks import Task, examples_of, slug, tasks_in
from curbside.probing.card import Card, kind_of
from curbside.probing.features import full_name, reads_image
from curbside.reports.document import Report, Table
from curbside.storage import private_dir


@with_keywords
def fit_probes(data: Data, *, options: FitOptions) -> Run:
    """Fit a probe for each of a data set's questions. Without `out`, they join this home's consults."""
    config = options.settings
    options = replace(options, features=_sources(options), config=config)
    splits = Splits(data, options, not any(map(reads_image, options.features)), options.open_ended)
    dataset = splits.load(options.split, ("train", "all"))
    dataset = with_boxes(dataset, Path(options.boxes)) if options.boxes else dataset
    dataset = dataset.only(options.questions).sample(options.limit, options.seed)
    extractor = Extractor(config, options.scheduler)
    tasks, held_out = tasks_in(dataset, extractor.catalog, splits.text_only), []
    # Only the publisher's own held-out split will do. One cut from the fitting data would be as memorised as the rest.
    if dataset.split == "train" and splits.has_others(dataset, "valid", "test"):
        held_out = examples_of(splits.load(None, ("valid", "test")), extractor.catalog)

    document = Report("Probes", dataset.notes())
    if dataset.split == "test":
        document.warnings.append("These probes were fitted on the test split. Do not report scores on it.")
    document.warnings += splits.leakage(dataset) + leakage.shortcuts(gold_rows(dataset.cases, extractor.catalog))
    if options.dry_run:
        return _plan(document, tasks, options.features, dataset, extractor)
    name, cards = slug(options.name or dataset.name), []
    if kind_of(options.features[0]) == "patches":
        from curbside.fitting.attention_probe import fit_attention  # it imports torch

        probes = iter([fit_attention(extractor, tasks, dataset, replace(options, name=name)).probe])
    else:
        names = [name if options.name and len(tasks) == 1 else f"{name}-{task.name}" for task in tasks]
        probes = (
            fit_linear(extractor, task, dataset, replace(options, name=title), held_out)
            for task, title in zip(tasks, names, strict=True)
        )
    for probe in probes:
        document.notes.append(f"Saved {probe.save(Path(options.out or private_dir(config.home / 'probes')))}")
        document.warnings += [f"{probe.card.name}: {warning}" for warning in probe.card.warnings]
        cards.append(probe.card)
    if not options.out:
        document.notes.append(_JOINS_CONSULTS)
    document.tables.append(cards_table(cards))
    return Run({"probes": [card.model_dump() for card in cards], "warnings": document.warnings}, document)


_JOINS_CONSULTS = (
    "A fitted probe joins every consult in this home, ahead of the shipped readers, and may not tell other patients "
    "from its own. Keep a CURBSIDE_HOME for each population. `curbside probe remove NAME` undoes it."
)


def _sources(options: FitOptions) -> list[str]:
    """The features by their full names. `history` is the form beside an image, and every history source by itself."""
    features = options.features or ["history" if options.text_only else "states"]
    history = ["form"] if any(map(reads_image, features)) else ["mentions", "words", "embedding"]
    names = [name for feature in features for name in (history if feature == "history" else [feature])]
    sources = list(dict.fromkeys(full_name(name, options.probed_model) for name in names))
    if options.text_only and any(map(reads_image, sources)):
        raise InputError("--text-only reads no image. Use --features history.")
    patches = "patches" in map(kind_of, sources)
    if patches and len(sources) > 1:
        raise InputError("`patches` makes an attention probe, which takes no other features. Give it alone.")
    if not patches and (options.boxes or options.framing or options.views > 1 or options.repeats > 1):
        raise InputError("Boxes, a framing, views and repeats are for an attention probe. Add --features patches.")
    return sources


def _plan(document: Report, tasks: list[Task], sources: Sequence[str], dataset: Dataset, extractor: Extractor) -> Run:
    """What would be fitted. Every image is decoded, no model runs, and nothing is saved."""
    cases, problems = {example.case_id: example for task in tasks for example in task.examples}, []
    for example in cases.values() if any(map(reads_image, sources)) else ():
        try:
            extractor.pictures(example)
        except InputError as error:
            problems.append(str(error))
    planned, rows = [], []
    for task in tasks:
        plan = {"name": task.name, "examples": len(task.examples), "patients": len(set(task.groups))}
        planned.append(plan | {"labels": dict(task.label_counts)})
        rows.append([*plan.values(), ", ".join(f"{count} {label}" for label, count in task.label_counts.items())])
    document.title = "Dry run"
    document.warnings += [*filter(None, map(too_few, tasks)), *problems]
    columns = ["question", "examples", "patients", "labels"]
    document.tables.append(Table(f"Would be fitted, on {', '.join(sources)}", columns, rows))
    summary = {"dry_run": True, **describe_dataset(dataset), "tasks": planned}
    return Run(summary | {"warnings": document.warnings, "problems": problems}, document)


def cards_table(cards: Sequence[Card]) -> Table:
    rows = []
    for card in cards:
        kinds = ", ".join(dict.fromkeys(kind_of(source.name) for source in card.sources))
        seen, calibrated = sum(card.examples.values()) // len(card.targets), "yes" if card.calibrated else "no"
        for target, scores in zip(card.targets, card.metrics["cross_validated"].values(), strict=False):
            subject = target.question or f"any {target.scope} question like its own"
            rows.append([card.name, subject, kinds, seen, scores["accuracy"], scores["auroc"], calibrated])
    columns = ["probe", "answers", "features", "labels seen", "accuracy", "AUROC", "calibrated"]
    return Table("Cross-validated on the fitting data", columns, rows)
