"""Telling from the pixels that a film is a young child's, which a probe fitted on adults must not read."""

import numpy as np

Arrays = dict[str, np.ndarray]
# The share of held-out adults that may be taken for children.
_MISTAKEN = 0.007


def gist_of(tokens: np.ndarray) -> np.ndarray:
    """The class token beside the mean patch."""
    return np.r_[tokens[0].astype(np.float32), tokens[1:].mean(0, dtype=np.float32)]


def fit_child(gists: np.ndarray, child: np.ndarray, groups: np.ndarray) -> Arrays:
    from curbside.probing.estimator import LinearProbe  # a consult needs only the weights, and this import is slow

    fitted = LinearProbe(scoring="log_loss").fit(gists, child, groups)
    held_out = fitted.held_out_logits_ @ [-1, 1]
    coef = fitted.coef_[0, 1] - fitted.coef_[0, 0]
    bias = fitted.intercept_ @ [-1, 1] - fitted.mean_[0] @ coef - np.quantile(held_out[~child], 1 - _MISTAKEN)
    return {"coef": coef, "bias": np.array([bias])}


def looks_like_a_child(weights: Arrays, gist: np.ndarray) -> bool:
    return bool(weights) and bool(gist @ weights["coef"] + weights["bias"][0] > 0)
