"""Answer sets at a chosen risk."""

import math
from collections.abc import Sequence

import numpy as np


def floors(probabilities: np.ndarray, labels: np.ndarray, risk: float | Sequence[float]) -> np.ndarray:
    """For each class, the probability below which it leaves the answer set (class-conditional conformal prediction).

    A true class is left out with a chance of at most its `risk`. One with too few examples for that never is.
    """
    lowest = []
    for label, own_risk in enumerate(np.broadcast_to(risk, probabilities.shape[1])):
        own = np.sort(probabilities[labels == label, label])
        rank = math.floor(own_risk * (len(own) + 1))
        lowest.append(own[rank - 1] if rank else 0.0)
    return np.array(lowest)


def capped(shifts: np.ndarray, cap: float) -> np.ndarray:
    """The guard's rule on rows of shifts."""
    return shifts * np.minimum(1, cap / np.maximum(np.ptp(shifts, axis=1, keepdims=True), 1e-12))
