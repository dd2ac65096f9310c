"""Fitting a probe's gate: a low-rank Gaussian of its inputs, and how far from it held-out ones lie."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold

from curbside.fitting.options import ADMITTED
from curbside.probing.gate import Arrays, distance, unit_length

_COMPONENTS = 48


def fit_gate(vectors: np.ndarray, groups: np.ndarray, admitted: float = ADMITTED) -> Arrays:
    """It lets through the share `admitted` of held-out inputs. It keeps no input's own vector."""
    splits = GroupKFold(min(5, len(set(groups)))).split(vectors, groups=groups)
    held_out = np.concatenate([distance(_shape(vectors[seen]), vectors[held]) for seen, held in splits])
    limit, usual = np.quantile(held_out, admitted, method="higher"), np.median(held_out)
    return _shape(vectors) | {"limit": np.array([limit]), "usual": np.array([usual])}


def _shape(vectors: np.ndarray) -> Arrays:
    unit = unit_length(vectors)
    with np.errstate(invalid="ignore"):  # identical vectors have no variance to explain
        pca = PCA(max(1, min(_COMPONENTS, len(unit) // 4, unit.shape[1] // 2)), svd_solver="full").fit(unit)
    rest = (unit.var(0, ddof=1).sum() - pca.explained_variance_.sum()) / (unit.shape[1] - pca.n_components_)
    variance = np.maximum(np.r_[pca.explained_variance_, rest], 1e-6)
    return {"mean": pca.mean_, "axes": pca.components_, "variance": variance}
