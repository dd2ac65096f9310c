"""Correcting a read for blur, compression or tilt. The first two make a film look more normal than it is."""

import numpy as np

Arrays = dict[str, np.ndarray]
# The share of held-out sound films that may be taken for flawed ones.
_MISTAKEN = 0.02
_RIDGE = 1000


def fit_flaws(gists: np.ndarray, outputs: np.ndarray) -> Arrays:
    """One regression tells a flawed film, and another how far its outputs have moved.

    Both arguments are of shape (films, views, width), and each film's first view is the sound one.
    """
    # A consult needs only the weights, and these imports are slow.
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    films, views, _ = gists.shape
    flat = gists.reshape(films * views, -1)
    mean, scale = flat.mean(0), np.maximum(flat.std(0), 1e-6)
    standard, flawed = (flat - mean) / scale, np.tile(np.arange(views) > 0, films).astype(float)
    groups = np.repeat(np.arange(films), views)
    held_out = cross_val_predict(Ridge(_RIDGE), standard, flawed, groups=groups, cv=GroupKFold(5))
    moved = (outputs - outputs[:, :1]).reshape(films * views, -1)
    ridge = Ridge(_RIDGE).fit(standard, np.c_[flawed, moved])
    coef = ridge.coef_.T / scale[:, None]
    bias = ridge.intercept_ - mean @ coef
    bias[0] -= np.quantile(held_out[flawed == 0], 1 - _MISTAKEN)
    return {"coef": coef, "bias": bias}


def moved_by_a_flaw(weights: Arrays, gist: np.ndarray) -> np.ndarray | None:
    """What a flaw has added to each output. A sound film gives None, and is read as it is."""
    if not weights:
        return None
    flawed, *moved = gist @ weights["coef"] + weights["bias"]
    return np.array(moved) if flawed > 0 else None
