"""Many L2 logistic regressions on the same features at once.

The weights of each lie in the span of its samples, so all folds and all values of C share one Gram matrix, and a
step of conjugate gradients for the whole grid is a single matrix product.
"""

from dataclasses import dataclass

import numpy as np

from curbside.stats.logits import to_probabilities

_LARGEST_MOVE = 3.0  # in logits; the line search trusts its curvature no further


@dataclass
class _Problems:
    """The problems that have not converged, one to a row. `margins` are logits without their intercept."""

    problem: np.ndarray
    mask: np.ndarray
    penalty: np.ndarray
    norm: np.ndarray
    bias: np.ndarray
    way_bias: np.ndarray
    alpha: np.ndarray
    logits: np.ndarray
    margins: np.ndarray
    gradient: np.ndarray
    way: np.ndarray
    way_margins: np.ndarray

    @classmethod
    def start(cls, masks: np.ndarray, strengths: np.ndarray, logits: int) -> "_Problems":
        count, penalty = len(masks), (1 / strengths)[:, None, None].astype(np.float32)
        zeros = [
            *np.zeros((2, count, logits, 1), np.float32),
            *np.zeros((6, count, logits, masks.shape[1]), np.float32),
        ]
        return cls(np.arange(count), masks[:, None].astype(np.float32), penalty, np.full_like(penalty, np.inf), *zeros)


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
        solved = np.zeros((2, len(masks), *self.targets.shape), np.float32)
        s = _Problems.start(masks, strengths, len(self.targets))
        for _ in range(steps):
            p = to_probabilities(s.logits, 1)
            residual = s.mask * (p - self.targets)
            gradient, bias = residual + s.penalty * s.alpha, residual.sum(2, keepdims=True)
            pushed = self._times_gram(gradient)
            # Scaling the intercept's step to the weights' curvature keeps a strong penalty from stalling it.
            pace = 1 + 4 * s.penalty / len(self.x)
            norm = _dot(gradient, pushed) + pace * _dot(bias, bias)
            beta = np.maximum(0, (norm - _dot(s.gradient, pushed) - pace * _dot(s.bias, bias)) / s.norm)
            s.way, s.way_margins = beta * s.way - gradient, beta * s.way_margins - pushed
            s.way_bias = beta * s.way_bias - pace * bias
            s.gradient, s.bias, s.norm = gradient, bias, np.maximum(norm, 1e-20)
            self._step(s, p)
            going = norm.ravel() > (tolerance * len(self.x)) ** 2 * self.x.shape[1]
            if not going.all():
                solved[:, s.problem] = s.alpha, s.logits
                s = _Problems(**{name: array[going] for name, array in vars(s).items()})
            if not going.any():
                break
        solved[:, s.problem] = s.alpha, s.logits
        return solved[0], solved[1]

    def _step(self, s: _Problems, p: np.ndarray) -> None:
        """Move along the search direction, as far as two steps of Newton's method say."""
        move, bend = s.way_margins + s.way_bias, s.penalty * _dot(s.way, s.way_margins)
        slope, size, seen = s.penalty * _dot(s.way, s.margins), np.zeros_like(s.penalty), s.mask * move
        limit = _LARGEST_MOVE / (np.abs(seen).max((1, 2), keepdims=True) + 1e-20)
        for attempt in range(2):
            if attempt:
                p = to_probabilities(s.logits + size * move, 1)
            spread = (1 - p) * move if p.shape[1] == 1 else move - (p * move).sum(1, keepdims=True)
            first = _dot(p - self.targets, seen) + slope + size * bend
            size = size - np.clip(first / (_dot(p * spread, seen) + bend + 1e-20), -limit, limit)
        s.alpha += size * s.way
        s.margins += size * s.way_margins
        s.logits += size * move

    def _times_gram(self, vectors: np.ndarray) -> np.ndarray:
        flat = vectors.reshape(-1, len(self.x))
        return (flat @ self._gram if self._gram is not None else flat @ self.x @ self.x.T).reshape(vectors.shape)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("pkn,pkn->p", first, second)[:, None, None]
