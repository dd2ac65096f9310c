"""Between logits and probabilities."""

import numpy as np


def to_probabilities(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    """A softmax, or for a single logit its sigmoid."""
    if logits.shape[axis] == 1:
        return 0.5 + 0.5 * np.tanh(logits / 2)
    # The floor keeps float32 clear of subnormal numbers, on which a CPU is many times slower.
    weights = np.exp(np.maximum(logits - logits.max(axis, keepdims=True), -30))
    return weights / weights.sum(axis, keepdims=True)


def two_sided(logits: np.ndarray) -> np.ndarray:
    """One logit as two opposite ones, so that two classes need no case of their own."""
    return np.concatenate([-logits, logits], axis=-1) / 2 if logits.shape[-1] == 1 else logits
