"""What an image's gist tells an attention probe.

A young child's film must not be read by a probe fitted on adults. Blur and compression make a film look more normal
than it is, so a read is corrected for them, and for tilt.
"""

import numpy as np

Arrays = dict[str, np.ndarray]


def gist_of(tokens: np.ndarray) -> np.ndarray:
    """The class token beside the mean patch."""
    return np.r_[tokens[0].astype(np.float32), tokens[1:].mean(0, dtype=np.float32)]


def looks_like_a_child(weights: Arrays, gist: np.ndarray) -> bool:
    return bool(weights) and bool(gist @ weights["coef"] + weights["bias"][0] > 0)


def moved_by_a_flaw(weights: Arrays, gist: np.ndarray) -> np.ndarray | None:
    """What a flaw has added to each output. A sound film gives None, and is read as it is."""
    if not weights:
        return None
    flawed, *moved = gist @ weights["coef"] + weights["bias"]
    return np.array(moved) if flawed > 0 else None
