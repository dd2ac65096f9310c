"""Turning held-out logits into probabilities that can be believed."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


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
