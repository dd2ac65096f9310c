"""Many L2 logistic regressions on the same features at once.

The weights of each lie in the span of its samples, so all folds and all values of C share one Gram matrix, and a
step of conjugate gradients for the whole grid is a single matrix product.
"""

import numpy as np

_LARGEST_MOVE = 3.0  # in logits; the line search trusts its curvature no further


def to_probabilities(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    """A softmax, or for a single logit its sigmoid."""
    if logits.shape[axis] == 1:
        return 0.5 + 0.5 * np.tanh(logits / 2)
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


class Span:
    """Standardised features `x`, of shape (samples, width), and one-hot `targets`, of shape (logits, samples)."""

    def __init__(self, x: np.ndarray, targets: np.ndarray) -> None:
        self.x, self.targets = x.astype(np.float32), targets.astype(np.float32)
        self._gram = self.x @ self.x.T if len(x) < 2 * x.shape[1] else None

    def solve(
        self, masks: np.ndarray, strengths: np.ndarray, tolerance: float = 3e-5, steps: int = 100
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sample coefficients and logits, each of shape (problems, logits, samples).

        Problem p is fitted on the samples in `masks[p]`, with C of `strengths[p]`. Its weights are
        `coefficients[p] @ x`, and its logits include the intercept.
        """
        shape = (len(masks), *self.targets.shape)
        solved = np.zeros((2, *shape), np.float32)
        live, mask = np.arange(len(masks)), masks[:, None].astype(np.float32)
        penalty = (1 / strengths)[:, None, None].astype(np.float32)
        # Scaling the intercept's step to the weights' curvature keeps a strong penalty from stalling it.
        pace = 1 + 4 * penalty / len(self.x)
        alpha, logits, margins, way, way_margins, old = np.zeros((6, *shape), np.float32)
        way_bias = old_bias = np.zeros((*shape[:2], 1), np.float32)
        old_norm = np.full_like(penalty, np.inf)
        for _ in range(steps):
            p = to_probabilities(logits, 1)
            residual = mask * (p - self.targets)
            gradient, bias = residual + penalty * alpha, residual.sum(2, keepdims=True)
            pushed = self._times_gram(gradient)
            norm = _dot(gradient, pushed) + pace * _dot(bias, bias)
            beta = np.maximum(0, (norm - _dot(old, pushed) - pace * _dot(old_bias, bias)) / old_norm)
            way, way_margins, way_bias = (
                beta * way - gradient,
                beta * way_margins - pushed,
                beta * way_bias - pace * bias,
            )
            move, bend = way_margins + way_bias, penalty * _dot(way, way_margins)
            slope, size = penalty * _dot(way, margins), np.zeros_like(penalty)
            limit = _LARGEST_MOVE / (np.abs(mask * move).max((1, 2), keepdims=True) + 1e-20)
            for attempt in range(2):  # Newton's method along the line
                if attempt:
                    p = to_probabilities(logits + size * move, 1)
                spread = (1 - p) * move if shape[1] == 1 else move - (p * move).sum(1, keepdims=True)
                first = _dot(mask * (p - self.targets), move) + slope + size * bend
                size = size - np.clip(first / (_dot(mask * p * spread, move) + bend + 1e-20), -limit, limit)
            alpha, margins, logits = alpha + size * way, margins + size * way_margins, logits + size * move
            old, old_bias, old_norm = gradient, bias, np.maximum(norm, 1e-20)
            solved[0, live], solved[1, live] = alpha, logits
            going = norm.ravel() > (tolerance * len(self.x)) ** 2 * self.x.shape[1]
            if not going.any():
                break
            if not going.all():
                state = (
                    live,
                    mask,
                    penalty,
                    pace,
                    alpha,
                    logits,
                    margins,
                    way,
                    way_margins,
                    way_bias,
                    old,
                    old_bias,
                    old_norm,
                )
                (
                    live,
                    mask,
                    penalty,
                    pace,
                    alpha,
                    logits,
                    margins,
                    way,
                    way_margins,
                    way_bias,
                    old,
                    old_bias,
                    old_norm,
                ) = (array[going] for array in state)
        return solved[0], solved[1]

    def _times_gram(self, vectors: np.ndarray) -> np.ndarray:
        flat = vectors.reshape(-1, len(self.x))
        return (flat @ self._gram if self._gram is not None else flat @ self.x @ self.x.T).reshape(vectors.shape)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("pkn,pkn->p", first, second)[:, None, None]
