"""Telling from the pixels that a film is a young child's, which a probe fitted on adults must not read."""

import numpy as np

Arrays = dict[str, np.ndarray]
# The share of held-out adults that may be taken for children.
_MISTAKEN = 0.015
# Past this age the chest has stopped growing, and further years would only distract the fit.
_GROWN = 30


def gist_of(tokens: np.ndarray) -> np.ndarray:
    """The class token beside the mean patch."""
    return np.r_[tokens[0].astype(np.float32), tokens[1:].mean(0, dtype=np.float32)]


def fit_child(gists: np.ndarray, ages: np.ndarray, child_below: float, groups: np.ndarray) -> Arrays:
    """A regression of age on every film.

    A classifier would learn from the few children alone, and miss younger ones.
    """
    # A consult needs only the weights, and these imports are slow.
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GroupKFold, cross_val_predict

    mean, scale = gists.mean(0), np.maximum(gists.std(0), 1e-6)
    standard, growth = (gists - mean) / scale, np.log1p(np.minimum(ages, _GROWN))
    ridge = RidgeCV(np.logspace(1, 4, 7))
    held_out = cross_val_predict(ridge, standard, growth, groups=groups, cv=GroupKFold(5))
    limit = np.quantile(held_out[ages >= child_below], _MISTAKEN)
    slope = ridge.fit(standard, growth).coef_ / scale
    return {"coef": -slope, "bias": np.array([limit - ridge.intercept_ + mean @ slope])}


def looks_like_a_child(weights: Arrays, gist: np.ndarray) -> bool:
    return bool(weights) and bool(gist @ weights["coef"] + weights["bias"][0] > 0)
