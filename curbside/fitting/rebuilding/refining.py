"""Refinements of a fitted probe, which keep its held-out logits in step."""

import numpy as np

from curbside.probing.conformal import capped
from curbside.probing.probe import Probe, pooled
from curbside.stats.calibration import blend

_SHARES = (1.0, 0.8, 0.6, 0.4)


def lean_on(coarse: Probe, fine: Probe, pooling: list[int]) -> None:
    """Add the read of a probe with finer labels, fitted on the same examples; `pooling` gives each one's coarse label.

    Cancers look unlike each other, so a sum over diagnoses separates them from the rest better than one plane does.
    """
    held, arrays, sources = coarse.part("held_out/"), coarse.arrays, coarse.card.sources
    both = np.array([held["image"][0], pooled(fine.arrays["held_out/image"][0], pooling)])
    weights, bias = blend(both, held["labels"][0].astype(int))
    for number, source in enumerate(sources):
        if source.name in coarse.sources(image=True):
            arrays[f"0/{number}/coef"] = arrays[f"0/{number}/coef"] * weights[0]
            source.weights = [round(source.weights[0] * weights[0], 4)]
    for number, source in enumerate(fine.card.sources):
        if source.name in fine.sources(image=True):
            coarse.add_part(f"0/{len(sources)}/", fine.part(f"0/{number}/"))
            sources.append(source.model_copy(update={"fine": True}))
    arrays["0/image"] = arrays["0/image"] * weights[0] + bias
    arrays |= {"0/fine": fine.arrays["0/image"], "0/fine_weight": weights[1:]}
    arrays["held_out/image"] = (np.tensordot(weights, both, 1) + bias)[None]
    coarse.card.pooling = pooling


def add_direction(probe: Probe, source: str, direction: np.ndarray, features: np.ndarray, labels: list[str]) -> None:
    """Add a fixed score of a one-layer source to the logits of some labels. `features` are the fitting examples'."""
    number = next(n for n, own in enumerate(probe.card.sources) if own.name == source and not own.fine)
    raised = np.isin(probe.card.target.labels, labels)
    scores = (features[:, 0] - probe.arrays[f"0/{number}/mean"][0]) @ direction
    probe.arrays[f"0/{number}/coef"] = probe.arrays[f"0/{number}/coef"] + np.outer(raised, direction)
    probe.arrays["held_out/image"] = probe.arrays["held_out/image"] + np.outer(scores, raised)


def limit_history(probe: Probe, cap: float, most_flips: float) -> None:
    """Give the history the largest share of the cap at which one from another label's patient flips few answers."""
    held = probe.part("held_out/")
    image, labels, shifts = held["image"][0], held["labels"][0], held["history"][0] - probe.arrays["0/history"]
    other = labels[:, None] != labels
    for share in _SHARES:
        right = (image[:, None] + capped(shifts, share * cap)).argmax(2) == labels[:, None]  # each image, each history
        flips = float(np.mean(right.diagonal() * (~right & other).sum(1) / other.sum(1)))
        if flips <= most_flips:
            break
    probe.card.cap_share = share
    probe.card.metrics["with_history"] = {
        "accuracy": round(float(right.diagonal().mean()), 4),
        "opposite_label_nfr": round(flips, 4),
    }
