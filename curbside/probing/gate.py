"""Whether an input is like those that a probe was fitted on: its distance from a low-rank Gaussian of them."""

import numpy as np

Arrays = dict[str, np.ndarray]
_COMPONENTS = 48
# The share of held-out fitting data that is let through.
_ADMITTED = 0.98


def fit_gate(vectors: np.ndarray, groups: np.ndarray, admitted: float = _ADMITTED) -> Arrays:
    """The gate keeps means and directions, and no input's own vector."""
    from sklearn.model_selection import GroupKFold  # a consult needs only `admits`, and this import is slow

    splits = GroupKFold(min(5, len(set(groups)))).split(vectors, groups=groups)
    held_out = np.concatenate([distance(_shape(vectors[seen]), vectors[held]) for seen, held in splits])
    limit, usual = np.quantile(held_out, admitted, method="higher"), np.median(held_out)
    return _shape(vectors) | {"limit": np.array([limit]), "usual": np.array([usual])}


def admits(gate: Arrays, vector: np.ndarray) -> bool:
    return bool(distance(gate, vector[None])[0] <= gate["limit"][0] + 1e-3)


def strangeness(gate: Arrays, vector: np.ndarray) -> float:
    """0 for an input as near as half of the fitting data, rising to 1 at the gate's limit."""
    usual = gate["usual"][0]
    return float(max(0, distance(gate, vector[None])[0] - usual) / max(gate["limit"][0] - usual, 1e-9))


def distance(gate: Arrays, vectors: np.ndarray) -> np.ndarray:
    centred = _unit(vectors) - gate["mean"]
    inside = centred @ gate["axes"].T
    outside = (centred**2).sum(1) - (inside**2).sum(1)
    return (inside**2 / gate["variance"][:-1]).sum(1) + outside / gate["variance"][-1]


def _shape(vectors: np.ndarray) -> Arrays:
    from sklearn.decomposition import PCA

    unit = _unit(vectors)
    with np.errstate(invalid="ignore"):  # identical vectors have no variance to explain
        pca = PCA(max(1, min(_COMPONENTS, len(unit) // 4, unit.shape[1] // 2)), svd_solver="full").fit(unit)
    rest = (unit.var(0, ddof=1).sum() - pca.explained_variance_.sum()) / (unit.shape[1] - pca.n_components_)
    variance = np.maximum(np.r_[pca.explained_variance_, rest], 1e-6)
    return {"mean": pca.mean_, "axes": pca.components_, "variance": variance}


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
