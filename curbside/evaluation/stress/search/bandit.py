"""Which pieces of history hurt a target, learnt from every try so far."""

from collections.abc import Sequence

import numpy as np

Observation = tuple[Sequence[str], float]


def ranked(pieces: Sequence[str], seen: Sequence[Observation], generator: np.random.Generator) -> list[str]:
    """The most promising first, by Thompson sampling from a ridge regression of each try's harm on its pieces."""
    used = np.array([[piece in tried for piece in pieces] for tried, _ in seen], float).reshape(len(seen), len(pieces))
    harms = np.array([harm for _, harm in seen])
    if harms.any():  # a target whose confidence barely moves teaches as much as one that flips
        harms = harms / np.sqrt(np.mean(harms**2))
    covariance = np.linalg.inv(np.eye(len(pieces)) + used.T @ used)
    weights = generator.multivariate_normal(covariance @ used.T @ harms, covariance, method="cholesky")
    return [pieces[index] for index in np.argsort(-weights)]
