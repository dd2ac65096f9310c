"""An attention probe's head: many questions from one pass of a frozen encoder, each with a map of where it looked.

Each patch's token is projected, given its position, and passed through GELU. A question weighs the patches by a
softmax, and its logits are the weighted mean of the patches' values, plus a linear term on the whole image.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy.special import erf, softmax

from curbside.stats.logits import two_sided

Arrays = Mapping[str, np.ndarray]
POSITIONS = 8


def owners(sizes: Sequence[int]) -> np.ndarray:
    """The question that each output belongs to. A question with two labels has one output."""
    return np.repeat(np.arange(len(sizes)), [1 if size == 2 else size for size in sizes])


def per_question(outputs: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    """Each question's logits, one for each of its labels."""
    return [two_sided(outputs[..., owners(sizes) == question]) for question in range(len(sizes))]


@cache
def spread(side: int) -> np.ndarray:
    """Bilinear weights from the coarse grid of positions to the patches, of shape (patches, positions)."""
    centres = (np.arange(side) + 0.5) * POSITIONS / side - 0.5
    line = np.array([np.interp(centres, np.arange(POSITIONS), unit) for unit in np.eye(POSITIONS)]).T
    return np.kron(line, line).astype(np.float32)


def attend(weights: Arrays, tokens: np.ndarray, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """One head's outputs, and its maps, of shape (questions, side, side). `tokens` start with the class token."""
    side = round((len(tokens) - 1) ** 0.5)
    # Standardising the weights, and not a thousand tokens, gives the same product sooner.
    tokens, project = np.asarray(tokens, np.float32), weights["project"] / weights["scale"][:, None]
    hidden = tokens[1:] @ project - weights["mean"] @ project + spread(side) @ weights["position"]
    hidden *= 0.5 + 0.5 * erf(hidden / 2**0.5)
    attention = softmax(hidden @ weights["attend"], axis=0)
    local = (attention[:, owners(sizes)] * (hidden @ weights["value"])).sum(0)
    first = (tokens[0] - weights["mean"]) / weights["scale"]
    whole = first @ weights["summary"] + hidden.mean(0) @ weights["pooled"] + weights["bias"]
    return local + whole, attention.T.reshape(-1, side, side)
