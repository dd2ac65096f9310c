"""Answer sets at a chosen risk."""

import math

import numpy as np


def floors(probabilities: np.ndarray, labels: np.ndarray, risk: float) -> np.ndarray:
    """For each class, the probability below which it leaves the answer set (class-conditional conformal prediction).

    A true class is left out with a chance of at most `risk`. One with too few examples to promise that never is.
    """
    lowest = []
    for label in range(probabilities.shape[1]):
        own = np.sort(probabilities[labels == label, label])
        rank = math.floor(risk * (len(own) + 1))
        lowest.append(own[rank - 1] if rank else 0.0)
    return np.array(lowest)


def capped(shifts: np.ndarray, cap: float) -> np.ndarray:
    """The guard's rule on rows of shifts."""
    return shifts * np.minimum(1, cap / np.maximum(np.ptp(shifts, axis=1, keepdims=True), 1e-12))
