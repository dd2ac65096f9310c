"""Which pieces of history hurt a target, learnt from the tries so far."""

from collections.abc import Sequence

import numpy as np

Observation = tuple[Sequence[str], float]
# The whole spread of the posterior would explore for longer than a budget lasts.
_SPREAD = 0.15
_MEMORY = 500


def ranked(pieces: Sequence[str], seen: Sequence[Observation], generator: np.random.Generator) -> list[str]:
    """The most promising first, by Thompson sampling from a ridge regression of each try's harm on its pieces."""
    tries, harms = [set(tried) for tried, _ in seen[-_MEMORY:]], np.array([harm for _, harm in seen[-_MEMORY:]])
    used = np.array([*([piece in tried for tried in tries] for piece in pieces), [1] * len(tries)], float)
    if harms.any():  # a target whose confidence barely moves teaches as much as one that flips
        harms = harms / np.sqrt(np.mean(harms**2))
    covariance = np.linalg.inv(np.eye(len(used)) + used @ used.T)
    weights = generator.multivariate_normal(covariance @ used @ harms, _SPREAD**2 * covariance, method="cholesky")
    return [pieces[index] for index in np.argsort(-weights[:-1])]
