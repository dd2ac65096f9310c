"""Whether an input is like those that a probe was fitted on: its distance from a low-rank Gaussian of them."""

import numpy as np

Arrays = dict[str, np.ndarray]


def admits(gate: Arrays, vector: np.ndarray) -> bool:
    return bool(distance(gate, vector[None])[0] <= gate["limit"][0] + 1e-3)


def strangeness(gate: Arrays, vector: np.ndarray) -> float:
    """0 for an input as near as half of the fitting data, rising to 1 at the gate's limit."""
    usual = gate["usual"][0]
    return float(max(0, distance(gate, vector[None])[0] - usual) / max(gate["limit"][0] - usual, 1e-9))


def distance(gate: Arrays, vectors: np.ndarray) -> np.ndarray:
    centred = unit_length(vectors) - gate["mean"]
    along = centred @ gate["axes"].T
    across = (centred**2).sum(1) - (along**2).sum(1)
    return (along**2 / gate["variance"][:-1]).sum(1) + across / gate["variance"][-1]


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
