"""Fitting an attention probe: one head for each fold of patients, whose held-out logits calibrate their mean."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
from safetensors.numpy import load, save

from curbside.cases.pixels import Picture
from curbside.datasets import Dataset
from curbside.errors import InputError
from curbside.fitting.attention_training import RECIPE, Sample, train_head
from curbside.fitting.estimator import folds
from curbside.fitting.extraction import Extractor
from curbside.fitting.gate import fit_gate
from curbside.fitting.options import FitOptions
from curbside.fitting.provenance import note_provenance
from curbside.fitting.tasks import Example, Task
from curbside.models.batching import batch_size, in_batches
from curbside.probing.attention_head import attend, per_question
from curbside.probing.card import Attention, Card, Framing, SourceCard
from curbside.probing.framing import Box, frame_of, patches_in
from curbside.probing.gist import gist_of
from curbside.probing.probe import Probe
from curbside.readers.records import measure
from curbside.reports.progress import progress
from curbside.stats.calibration import blend
from curbside.stats.logits import to_probabilities
from curbside.storage import digest

_FOLDS = 5


@dataclass(frozen=True)
class Fitted:
    """The probe, and for each fitting case its id, its patient, its gist and its held-out logits for each question."""

    probe: Probe
    cases: list[str]
    groups: np.ndarray
    gists: np.ndarray
    labels: np.ndarray
    held_out: list[np.ndarray]


def fit_attention(extractor: Extractor, tasks: Sequence[Task], dataset: Dataset, options: FitOptions) -> Fitted:
    """The options give the probe's name, and its one source by its full name.

    Tokens and finished heads are cached, so an interrupted fit resumes.
    """
    (source,), seed, views = options.features, options.seed, options.views
    if unfit := [task.name for task in tasks if task.target.scope != "question" or task.target.multi]:
        raise InputError(
            f"An attention probe takes fixed questions with one answer each. Leave out: {', '.join(unfit)}."
        )
    examples = list({example.case_id: example for task in tasks for example in task.examples}.values())
    cases, groups = [example.case_id for example in examples], np.array([example.group for example in examples])
    grey = all(_is_grey(_only_picture(extractor, example)) for example in examples[:20])
    framing: Framing = options.framing or ("standard-film" if grey else "photo")
    labels, boxes = _labels(tasks, cases, dataset)

    def features(row: int) -> tuple[str, list[Sample]]:
        picture, samples = _only_picture(extractor, examples[row]), []
        # A mirrored film is turned back before it is read, and is too rare to be worth turning its boxes too.
        drawn = {} if picture.info.mirrored else boxes[row]
        for view in range(views):
            tokens = extractor.features.patches(source, picture, framing, view)
            side, jitter = round((len(tokens) - 1) ** 0.5), f"{picture.info.id}/{view}" if view else None
            inside = {n: patches_in(own, frame_of(picture, framing), side, jitter) for n, own in drawn.items()}
            samples.append(Sample(tokens, labels[row], inside))
        return picture.info.id, samples

    extracted = in_batches(features, range(len(cases)), batch_size(extractor.config))
    ids, images = zip(*progress(extracted, len(cases), "Features"), strict=True)

    sizes, identity = [len(task.target.labels) for task in tasks], extractor.features.identity(source)
    deals = [folds(labels[:, 0] + 1, groups, _FOLDS, seed + repeat) for repeat in range(options.repeats)]
    members = [(fold, number) for fold in deals for number in range(fold.max() + 1)]
    data = digest([identity, framing, ids, labels.tolist(), boxes, views])
    arrays: dict[str, np.ndarray] = {}
    outputs: list[list[np.ndarray]] = [[] for _ in images]
    for member, (fold, number) in enumerate(progress(members, len(members), "Heads")):
        seen = [image for image, own in zip(images, fold, strict=True) if own != number]
        key = digest([data, fold.tolist(), asdict(RECIPE), seed, member])
        head = _cached(extractor, key, partial(train_head, seen, sizes, seed + member))
        arrays |= {f"head/{member}/{part}": array for part, array in head.items()}
        for row in np.flatnonzero(fold == number).tolist():
            outputs[row].append(attend(head, images[row][0].tokens, sizes)[0])

    held_out, scores = [], {}
    for index, raw in enumerate(per_question(np.mean(outputs, axis=1), sizes)):
        known = labels[:, index] >= 0
        weight, bias = blend(raw[None, known].astype(float), labels[known, index])
        held_out.append(raw * weight + bias)
        arrays |= {f"calibration/{index}/weight": weight, f"calibration/{index}/bias": bias}
        arrays |= {f"held_out/{index}/logits": held_out[-1][known], f"held_out/{index}/labels": labels[known, index]}
        arrays[f"held_out/{index}/groups"] = np.unique(groups[known], return_inverse=True)[1]
        scores[tasks[index].name] = _scores(held_out[-1][known], labels[known, index])
    gists = np.array([gist_of(image[0].tokens) for image in images])
    attention = Attention(targets=[task.target for task in tasks], framing=framing, members=len(members))
    if options.labels and options.labels.region:
        region = extractor.catalog.region(options.labels.region)
        attention.population.regions = sorted(extractor.catalog.overlapping(region))
    card = Card(
        format_version=2 if framing == "photo" else 3,
        name=options.name or dataset.name,
        target=tasks[0].target,
        attention=attention,
        sources=[SourceCard(name=source, identity=identity)],
        data=f"{dataset.name}, split {dataset.split}",
        credit=dataset.credit,
        examples=dict(Counter(f"{task.name}: {example.labels[0]}" for task in tasks for example in task.examples)),
        metrics={"cross_validated": scores},
        limits=f"Fitted on {len(images)} images from {dataset.name}, and untested on any other population.",
    )
    probe = Probe(card, arrays)
    probe.add_part("gate/image/", fit_gate(gists, groups, options.admitted))
    note_provenance(probe, tasks, dataset)
    return Fitted(probe, cases, groups, gists, labels, held_out)


def _only_picture(extractor: Extractor, example: Example) -> Picture:
    pictures = extractor.pictures(example)
    if len(pictures) > 1:
        raise InputError(
            f"Case {example.case_id} has {len(pictures)} images. An attention probe is fitted on one image to a case."
        )
    return pictures[0]


def _is_grey(picture: Picture) -> bool:
    return bool(np.ptp(np.asarray(picture.within(64).convert("RGB")), axis=2).mean() < 2)


def _labels(tasks: Sequence[Task], cases: list[str], dataset: Dataset) -> tuple[np.ndarray, list[dict[int, list[Box]]]]:
    """Each case's class for each question, or -1, and any boxes that the question's metadata gives."""
    rows, labels = {case: row for row, case in enumerate(cases)}, np.full((len(cases), len(tasks)), -1)
    drawn = {(case.id, q.id): q.metadata.get("boxes") for case in dataset.cases for q in case.questions}
    boxes: list[dict[int, list[Box]]] = [{} for _ in cases]
    for index, task in enumerate(tasks):
        for example in task.examples:
            labels[rows[example.case_id], index] = task.target.labels.index(example.labels[0])
            if given := drawn.get((example.case_id, example.query.id)):
                boxes[rows[example.case_id]][index] = [_box(box, example.case_id) for box in given]
    return labels, boxes


def _box(given: object, case: str) -> Box:
    if isinstance(given, list | tuple) and len(given) == 4 and all(isinstance(edge, int | float) for edge in given):
        left, top, right, bottom = given
        if 0 <= left < right <= 1.01 and 0 <= top < bottom <= 1.01:
            return left, top, right, bottom
    raise InputError(f"Case {case}: give each box as [left, top, right, bottom], in fractions of the image.")


def _cached(extractor: Extractor, key: str, train: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    cache = extractor.models.cache
    if cache and (stored := cache.get(key)):
        return load(stored)
    head = train()
    if cache:
        cache.put(None, [(key, save(head))])
    return head


def _scores(logits: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    record = measure(to_probabilities(logits), np.eye(logits.shape[1])[truth], "")
    return {"accuracy": round(float(np.mean(logits.argmax(1) == truth)), 4), "auroc": record.auroc}
