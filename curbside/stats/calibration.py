"""Turning held-out logits into probabilities that can be believed, and measuring whether they can."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

BINS = 10


def blend(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A weight for each source and a bias for each class, of least log loss. One source's weight is its temperature.

    `logits` has shape (sources, samples, classes). A slight pull toward the plain mean keeps the weights finite.
    """
    sources, _, classes = logits.shape
    truth, start = np.eye(classes)[labels], np.r_[np.full(sources, 1 / sources), np.zeros(classes)]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        scores = log_softmax(np.tensordot(values[:sources], logits, 1) + values[sources:], axis=1)
        error, drift = np.exp(scores) - truth, values - start
        return -(scores * truth).sum() + drift @ drift, np.r_[np.tensordot(logits, error), error.sum(0)] + 2 * drift

    best = minimize(loss, start, jac=True, bounds=[(0, None)] * sources + [(None, None)] * classes).x
    return best[:sources], best[sources:]


def platt(log_odds: np.ndarray, present: np.ndarray) -> tuple[float, float]:
    """The slope and intercept of Platt scaling. Unlike a plain regression's, the slope is never negative."""
    # Standardised, so that scores that all lie close together are not held back by the pull toward their own scale.
    mean, spread = log_odds.mean(), log_odds.std() / 2 or 1.0
    (weight,), bias = blend(np.c_[mean - log_odds, log_odds - mean][None] / (2 * spread), present.astype(int))
    return weight / spread, bias[1] - bias[0] - weight * mean / spread


def reliability(confidence: Any, correct: Any) -> list[tuple[float, float, int]]:
    """Mean confidence, accuracy and size of each of ten equal bins that is not empty."""
    confidence, correct = np.asarray(confidence, float), np.asarray(correct, float)
    bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], confidence)
    return [(confidence[bins == b].mean(), correct[bins == b].mean(), int((bins == b).sum())) for b in np.unique(bins)]


def ece(confidence: Any, correct: Any) -> float | None:
    """The expected calibration error."""
    gaps = [size * abs(said - was) for said, was, size in reliability(confidence, correct)]
    return float(sum(gaps) / len(confidence)) if gaps else None
