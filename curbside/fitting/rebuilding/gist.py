"""The chest reader's regressions on an image's gist, which `probing.gist` applies."""

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict

from curbside.probing.gist import Arrays

# The shares of held-out adults that may be taken for children, and of sound films that may be taken for flawed ones.
_FALSE_CHILDREN, _FALSE_FLAWS = 0.015, 0.02
# Past this age the chest has stopped growing, and further years would only distract the fit.
_GROWN = 30
_RIDGE = 1000


def fit_child(gists: np.ndarray, ages: np.ndarray, child_below: float, groups: np.ndarray) -> Arrays:
    """A regression of age on every film.

    A classifier would learn from the few children alone, and miss younger ones.
    """
    mean, scale = gists.mean(0), np.maximum(gists.std(0), 1e-6)
    standard, growth = (gists - mean) / scale, np.log1p(np.minimum(ages, _GROWN))
    ridge = RidgeCV(np.logspace(1, 4, 7))
    held_out = cross_val_predict(ridge, standard, growth, groups=groups, cv=GroupKFold(5))
    limit = np.quantile(held_out[ages >= child_below], _FALSE_CHILDREN)
    slope = ridge.fit(standard, growth).coef_ / scale
    return {"coef": -slope, "bias": np.array([limit - ridge.intercept_ + mean @ slope])}


def fit_flaws(gists: np.ndarray, outputs: np.ndarray) -> Arrays:
    """One regression tells a flawed film, and another how far its outputs have moved.

    Both arguments are of shape (films, views, width), and each film's first view is the sound one.
    """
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
    bias[0] -= np.quantile(held_out[flawed == 0], 1 - _FALSE_FLAWS)
    return {"coef": coef, "bias": bias}
