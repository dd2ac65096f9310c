"""Fitting a linear probe: a classifier for each source, blended and calibrated out of fold, with its gates and card."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.base import clone

from curbside import metrics
from curbside.datasets import Dataset
from curbside.errors import InputError
from curbside.fitting import contamination
from curbside.fitting.estimator import STRENGTHS, LinearProbe
from curbside.fitting.extraction import Extractor
from curbside.fitting.gate import fit_gate
from curbside.fitting.options import FitOptions
from curbside.fitting.provenance import note_provenance
from curbside.fitting.tasks import FEWEST, Example, Task, for_target, rows_from
from curbside.probing.card import Card, SourceCard, kind_of, language_models
from curbside.probing.features import EMBEDDER, ENCODER, Subject, reads_image
from curbside.probing.probe import Probe
from curbside.stats.calibration import blend

# Twice as fine as the paper's grid where probes on few samples have their best C.
_FINE = tuple(sorted({*STRENGTHS, *(3 * strength for strength in STRENGTHS[:4])}))
_SCORES = ("accuracy", "macro_f1", "auroc", "ece")


def fit_linear(
    extractor: Extractor,
    task: Task,
    dataset: Dataset,
    options: FitOptions,
    held_out: Sequence[Example] = (),
    gate: str = f"encoder:{ENCODER}",
) -> Probe:
    """The options give the probe's name, and its features by their full names. `gate` is the image gate's source."""
    sources, own_question = list(options.features), task.target.scope == "question"
    models, prompted = language_models(sources), "states" in map(kind_of, sources)
    if not own_question and not prompted:
        raise InputError(
            f"The {task.name} questions differ from case to case, and only `states` features see the question."
        )
    asked, specialty = task.examples, extractor.catalog.get(task.examples[0].specialty)
    task = extractor.with_candidates(task, models[0], teach=True) if models else task

    def card_of(source: str) -> SourceCard:
        return SourceCard(name=source, identity=extractor.features.identity(source, specialty))

    gates = {"image": gate} if any(map(reads_image, sources)) else {}
    drawn = extractor.extract(task.examples, list(dict.fromkeys([*sources, *gates.values()])))
    gates |= {} if own_question else {"question": f"embedding:{EMBEDDER}"}
    first = task.examples[0].ask
    prompt = first.prompt if own_question and first else "each question, with its options sorted"
    card = Card(
        name=options.name or task.name,
        target=task.target,
        prompt=prompt if prompted else "",
        sources=list(map(card_of, sources)),
        gates={name: card_of(source) for name, source in gates.items()},
        data=f"{dataset.name}, split {dataset.split}",
        credit=dataset.credit,
        examples={label: task.label_counts[label] for label in task.target.labels},
        calibrated=task.target.scope != "open",
        limits=f"Fitted on {len(asked)} examples from {dataset.name}, and untested on any other population.",
    )
    probe = Probe(card, train(card.sources, drawn, task.heads, task.groups, options.layers, options.seed))
    if "image" in gates:
        probe.add_part("gate/image/", _image_gate(extractor, gate, asked))
    if "question" in gates:
        gists = [extractor.features.gist(gates["question"], Subject(history=e.query.text)) for e in task.examples]
        probe.add_part("gate/question/", fit_gate(np.array(gists), task.groups))
    card.metrics["cross_validated"] = cross_validated(probe, task)

    comparable = for_target(task.name, task.target, held_out, extractor.catalog).examples
    for model in models:
        if len(comparable) < FEWEST:
            card.limits += " With no held-out split, the model's memory of this data was not checked."
            break
        found = contamination.check(extractor, model, asked, comparable, options.seed)
        card.metrics.setdefault("zero_shot", []).append(found)
        if found["contaminated"]:
            card.calibrated = False
            card.warnings.append(contamination.warning(found))
    note_provenance(probe, [task], dataset)
    return probe


def _image_gate(extractor: Extractor, source: str, examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """An image counts once, however many questions it has."""
    gists, groups = {}, {}
    for example in examples:
        for picture in extractor.pictures(example):
            gists[picture.info.id] = extractor.features.gist(source, Subject(picture))
            groups[picture.info.id] = example.group
    return fit_gate(np.array(list(gists.values())), np.array(list(groups.values())))


def cross_validated(probe: Probe, task: Task) -> dict[str, dict[str, float | None]]:
    held = probe.part("held_out/")
    found: dict[str, dict[str, float | None]] = {}
    for side in (side for side in ("image", "history") if side in held):
        probabilities = [probe.probabilities(logits) for logits in held[side].swapaxes(0, 1)]
        scores = metrics.scores(rows_from(task, np.array(probabilities)))
        found[side] = {name: scores[name] and round(scores[name], 4) for name in _SCORES}
    return found


def train(
    sources: list[SourceCard],
    features: Mapping[str, np.ndarray],
    heads: np.ndarray,
    groups: np.ndarray,
    layers: int = 1,
    seed: int = 0,
) -> dict[str, np.ndarray]:
    """`heads` holds class indices, of shape (heads, samples). The cards in `sources` are filled in."""
    arrays: dict[str, np.ndarray] = {}
    held_out: dict[str, list[np.ndarray]] = {}
    classes = max(2, heads.max() + 1)
    for head, labels in enumerate(heads):
        prior = np.log((np.bincount(labels, minlength=classes) + 0.5) / (len(labels) + classes / 2))
        for side in ("image", "history"):
            members = [(n, source) for n, source in enumerate(sources) if reads_image(source.name) == (side == "image")]
            if not members:
                continue
            bias, logits = prior, np.tile(prior, (len(labels), 1))
            if len(set(labels)) == 1:  # an option that is never, or always, right keeps its prior
                for _, source in members:
                    source.add_head([], [], 0.0)
            else:
                estimator = LinearProbe(_FINE, scoring="log_loss", n_layers=layers, random_state=seed)
                fitted = [clone(estimator).fit(features[source.name], labels, groups) for _, source in members]
                stacked = np.array([probe.held_out_logits_ for probe in fitted])
                weights, extra = blend(stacked, labels)
                logits = np.tensordot(weights, stacked, 1) + extra
                bias = weights @ [probe.intercept_ for probe in fitted] + extra
                for (number, source), probe, weight in zip(members, fitted, weights, strict=True):
                    source.add_head(probe.layers_.tolist(), probe.C_[probe.layers_].tolist(), round(float(weight), 4))
                    arrays[f"{head}/{number}/mean"] = probe.mean_
                    arrays[f"{head}/{number}/coef"] = probe.coef_ * weight
            arrays[f"{head}/{side}"] = bias
            held_out.setdefault(side, []).append(logits)
    arrays |= {f"held_out/{side}": np.array(each) for side, each in held_out.items()}
    return arrays | {"held_out/labels": heads, "held_out/groups": np.unique(groups, return_inverse=True)[1]}
