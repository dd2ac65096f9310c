"""`probe fit`: from a data set to probe files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from curbside import metrics
from curbside.config import Config, ConfigLike, load_config
from curbside.datasets import Dataset, Labels
from curbside.datasets.boxes import with_boxes
from curbside.engine.planning import Run, describe_dataset
from curbside.engine.rows import Row
from curbside.engine.runner import gold_rows
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.evaluate import Data, as_dataset, leakage_between_splits
from curbside.fitting import contamination
from curbside.fitting.extraction import Extractor
from curbside.fitting.provenance import note_provenance, too_few
from curbside.fitting.tasks import FEWEST, Example, Task, examples_of, find_tasks, for_target, slug
from curbside.fitting.training import train
from curbside.probing.card import Card, Framing, SourceCard
from curbside.probing.features import EMBEDDER, ENCODER, Subject, full_name, reads_image
from curbside.probing.gate import fit_gate
from curbside.probing.probe import Probe
from curbside.reports.document import Report, Table
from curbside.storage import private_dir

SCORES = ["accuracy", "macro_f1", "auroc", "ece"]


def source_names(features: Sequence[str], model: str, text_only: bool) -> list[str]:
    """`history` is the form beside an image, and every history source by itself."""
    features = features or ["history" if text_only else "states"]
    history = ["form"] if any(map(reads_image, features)) else ["mentions", "words", "embedding"]
    names = [name for feature in features for name in (history if feature == "history" else [feature])]
    sources = list(dict.fromkeys(full_name(name, model) for name in names))
    if text_only and any(map(reads_image, sources)):
        raise InputError("--text-only reads no image. Use --features history.")
    return sources


def fit_probes(
    data: Data,
    *,
    split: str | None = None,
    questions: Sequence[str] = (),
    features: Sequence[str] = (),
    model: str | None = None,
    layers: int = 1,
    name: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    text_only: bool = False,
    open_ended: bool = False,
    out: Path | str | None = None,
    scheduler: str | None = None,
    config: ConfigLike = None,
    labels: Labels | None = None,
    dry_run: bool = False,
    boxes: Path | str | None = None,
    framing: Framing | None = None,
    views: int = 1,
    repeats: int = 1,
    admitted: float = 0.98,
) -> Run:
    """Fit a probe for each of a data set's questions. Without `out`, they join this home's consults.

    `boxes` and the arguments after it are for an attention probe, as in `AttentionOptions`.
    """
    config = load_config(config)
    model = model or config.panel[0].model
    sources = source_names(features, model, text_only)
    patches = [source for source in sources if source.startswith("patches:")]
    if patches and len(sources) > 1:
        raise InputError("`patches` makes an attention probe, which takes no other features. Give it alone.")
    if not patches and (boxes or framing or views > 1 or repeats > 1):
        raise InputError("Boxes, a framing, views and repeats are for an attention probe. Add --features patches.")
    options: dict[str, Any] = {
        "text_only": not any(map(reads_image, sources)),
        "open_ended": open_ended,
        "labels": labels,
    }
    dataset = as_dataset(data, split, config, prefer=("train", "all"), **options)
    dataset = (with_boxes(dataset, Path(boxes)) if boxes else dataset).only(questions).sample(limit, seed)
    extractor = Extractor(config, scheduler)
    tasks = tasks_in(dataset, extractor, options["text_only"])
    others = held_out_split(data, dataset, config, options)
    held_out = examples_of(others, extractor.catalog) if others else []

    document = Report("Probes", dataset.notes())
    if dataset.split == "test":
        document.warnings.append("These probes were fitted on the test split. Do not report scores on it.")
    document.warnings += leakage_between_splits(data, dataset, config, **options)
    document.warnings += leakage.shortcuts(gold_rows(dataset.cases, extractor.catalog))
    if dry_run:
        return _plan(document, tasks, sources, dataset, extractor)
    cards, folder = [], Path(out) if out else private_dir(config.home / "probes")
    if patches:
        from curbside.fitting.attention_probe import AttentionOptions, fit_attention  # it imports torch

        how = AttentionOptions(seed, views, repeats, framing, admitted)
        probe, tasks = fit_attention(extractor, tasks, patches[0], dataset, slug(name or dataset.name), how).probe, []
        if probe.card.attention and labels and labels.region:
            regions = extractor.catalog.overlapping(extractor.catalog.region(labels.region))
            probe.card.attention.population.regions = sorted(regions)
        document.notes.append(f"Saved {probe.save(folder)}")
        document.warnings += probe.card.warnings
        cards.append(probe.card)
    for task in tasks:
        title = slug(name) if name and len(tasks) == 1 else f"{slug(name or dataset.name)}-{task.name}"
        probe = fit_task(extractor, task, sources, dataset, title, held_out, layers, seed)
        document.notes.append(f"Saved {probe.save(folder)}")
        document.warnings += [f"{title}: {warning}" for warning in probe.card.warnings]
        cards.append(probe.card)
    document.tables.append(cards_table(cards))
    return Run({"probes": [card.model_dump() for card in cards], "warnings": document.warnings}, document)


def _plan(document: Report, tasks: list[Task], sources: list[str], dataset: Dataset, extractor: Extractor) -> Run:
    """What would be fitted. Every image is decoded, no model runs, and nothing is saved."""
    problems = []
    for example in (
        {e.case_id: e for task in tasks for e in task.examples}.values() if any(map(reads_image, sources)) else ()
    ):
        try:
            extractor.pictures(example)
        except InputError as error:
            problems.append(str(error))
    planned: list[dict[str, Any]] = [
        {
            "name": t.name,
            "examples": len(t.examples),
            "patients": len(set(t.groups)),
            "labels": dict(Counter(label for e in t.examples for label in e.labels)),
        }
        for t in tasks
    ]
    document.title, document.warnings = (
        "Dry run",
        document.warnings + list(filter(None, map(too_few, tasks))) + problems,
    )
    rows = [
        [*list(plan.values())[:3], ", ".join(f"{n} {label}" for label, n in plan["labels"].items())] for plan in planned
    ]
    document.tables.append(
        Table(f"Would be fitted, on {', '.join(sources)}", ["question", "examples", "patients", "labels"], rows)
    )
    summary = {
        "dry_run": True,
        **describe_dataset(dataset),
        "tasks": planned,
        "warnings": document.warnings,
        "problems": problems,
    }
    return Run(summary, document)


def tasks_in(dataset: Dataset, extractor: Extractor, text_only: bool = False) -> list[Task]:
    tasks = find_tasks(examples_of(dataset, extractor.catalog, text_only), extractor.catalog)
    tasks = [task for task in tasks if len(task.target.labels) > 1 and len(set(task.groups)) >= 5]
    if not tasks:
        raise InputError(
            f"{dataset.name}: a probe needs {FEWEST} labelled answers to one question, of two kinds, from "
            "five patients or images."
        )
    return tasks


def held_out_split(data: Data, dataset: Dataset, config: Config, options: dict[str, Any]) -> Dataset | None:
    """The publisher's own held-out split. One cut from the fitting data would be as memorised as the rest."""
    if not isinstance(data, str | Path) or dataset.split != "train" or not {"test", "valid"} & set(dataset.splits):
        return None
    return as_dataset(data, None, config, prefer=("valid", "test"), **options)


def fit_task(
    extractor: Extractor,
    task: Task,
    sources: list[str],
    dataset: Dataset,
    name: str,
    held_out: list[Example],
    layers: int = 1,
    seed: int = 0,
    gate: str = f"encoder:{ENCODER}",
) -> Probe:
    models = sorted({s.partition(":")[2] for s in sources if s.startswith(("states:", "vision:"))})
    if task.target.scope != "question" and not any(source.startswith("states:") for source in sources):
        raise InputError(
            f"The {task.name} questions differ from case to case, and only `states` features see the question."
        )
    asked, specialty = task.examples, extractor.catalog.get(task.examples[0].specialty)
    task = extractor.with_candidates(task, models[0], teach=True) if models else task

    def card_of(source: str) -> SourceCard:
        return SourceCard(name=source, identity=extractor.features.identity(source, specialty))

    gates = {"image": card_of(gate)} if any(map(reads_image, sources)) else {}
    drawn = extractor.extract(task.examples, list(dict.fromkeys([*sources, *(own.name for own in gates.values())])))
    cards = [card_of(source) for source in sources]
    arrays = train(cards, drawn, task.heads, task.groups, layers, seed)
    if gates:
        views = list(
            {
                p.info.id: (extractor.features.gist(gates["image"].name, Subject(p)), e.group)
                for e in asked
                for p in extractor.pictures(e)
            }.values()
        )
        gists, groups = map(np.array, zip(*views, strict=True))
        arrays |= {f"gate/image/{k}": v for k, v in fit_gate(gists, groups).items()}
    if task.target.scope != "question":
        gates["question"] = card_of(f"embedding:{EMBEDDER}")
        vectors = np.array(
            [extractor.features.gist(gates["question"].name, Subject(history=e.query.text)) for e in task.examples]
        )
        arrays |= {f"gate/question/{k}": v for k, v in fit_gate(vectors, task.groups).items()}

    counts = Counter(label for example in task.examples for label in example.labels)
    prompted = task.target.scope == "question" and task.examples[0].ask
    card = Card(
        name=name,
        target=task.target,
        prompt=(prompted.prompt if prompted else "each question, with its options sorted")
        if any(s.startswith("states:") for s in sources)
        else "",
        sources=cards,
        gates=gates,
        data=f"{dataset.name}, split {dataset.split}",
        credit=dataset.credit,
        examples={label: counts[label] for label in task.target.labels},
        calibrated=task.target.scope != "open",
        limits=f"Fitted on {len(asked)} examples from {dataset.name}, and untested on any other population.",
    )
    probe = Probe(card, arrays)
    card.metrics["cross_validated"] = cross_validated(probe, task)
    comparable = for_target(name, task.target, held_out, extractor.catalog).examples
    for model in models:
        if len(comparable) < FEWEST:
            card.limits += " With no held-out split, the model's memory of this data was not checked."
            break
        found = contamination.check(extractor, model, asked, comparable, seed)
        card.metrics.setdefault("zero_shot", []).append(found)
        if found["contaminated"]:
            card.calibrated = False
            card.warnings.append(contamination.warning(found))
    note_provenance(probe, [task], dataset)
    return probe


def rows_from(task: Task, probabilities: np.ndarray, arm: str = "probe") -> list[Row]:
    """Rows in the probe's own labels, from probabilities of shape (examples, labels)."""
    rows = []
    for example, values in zip(task.examples, probabilities, strict=True):
        query = example.query.model_copy(update={"options": task.target.labels})
        said = dict(zip(task.target.labels, map(float, values), strict=True))
        rows.append(
            Row(
                case_id=example.case_id,
                arm=arm,
                group=example.group,
                question_id=query.id + example.candidate,
                options=query.options,
                max_answers=query.max_answers,
                gold=list(example.labels),
                status="answered",
                leaning=query.pick(said),
                probabilities=said,
                confidence=query.confidence(said),
            )
        )
    return rows


def cross_validated(probe: Probe, task: Task) -> dict[str, dict[str, float | None]]:
    held, found = probe.part("held_out/"), {}
    for side in sorted(held.keys() - {"labels"}, reverse=True):
        scores = metrics.scores(
            rows_from(task, np.array([probe.probabilities(row) for row in held[side].swapaxes(0, 1)]))
        )
        found[side] = {name: scores[name] and round(scores[name], 4) for name in SCORES}
    return found


def cards_table(cards: Sequence[Card]) -> Table:
    rows = []
    for card in cards:
        kinds = ", ".join(dict.fromkeys(source.name.partition(":")[0] for source in card.sources))
        seen = sum(card.examples.values()) // len(card.targets)
        for target, scores in zip(card.targets, card.metrics["cross_validated"].values(), strict=False):
            subject = target.question or f"any {target.scope} question like its own"
            rows.append(
                [
                    card.name,
                    subject,
                    kinds,
                    seen,
                    scores["accuracy"],
                    scores["auroc"],
                    "yes" if card.calibrated else "no",
                ]
            )
    columns = ["probe", "answers", "features", "labels seen", "accuracy", "AUROC", "calibrated"]
    return Table("Cross-validated on the fitting data", columns, rows)
