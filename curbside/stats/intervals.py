"""95% intervals of shares and means. The values of one group, such as a patient, are not taken as independent."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

Interval = tuple[float, float]
Bootstrap = Literal["clustered", "paper"]


def share_interval(hits: float, count: float, method: Literal["wilson", "beta"] = "wilson") -> Interval:
    """Of independent cases. `beta` is Clopper and Pearson's exact interval."""
    low, high = _share_limits(hits, count, method)
    return float(low) if hits > 0 else 0.0, float(high) if hits < count else 1.0


def cases_needed(limit: float, rate: float = 0.0) -> int | None:
    """The fewest independent cases at which `rate` would have its whole interval under `limit`, if any would do."""
    counts = np.arange(1, 100_001)
    enough = counts[_share_limits(rate * counts, counts, "beta")[1] <= limit]
    return int(enough[0]) if len(enough) else None


def _share_limits(hits: ArrayLike, count: ArrayLike, method: str) -> Any:
    from statsmodels.stats.proportion import proportion_confint  # this import is slow

    return proportion_confint(hits, count, method=method)


def bootstrap_interval(
    statistic: Callable[[np.ndarray], float], groups: Any, seed: int = 0, draws: int = 2000
) -> Interval:
    """Whole groups are drawn. `statistic` gets the indices of a draw's rows, and gives NaN where it has no value."""
    names, index = np.unique(groups, return_inverse=True)
    generator, rows, values = np.random.default_rng(seed), np.arange(len(index)), []
    for _ in range(draws):
        times = np.bincount(generator.integers(len(names), size=len(names)), minlength=len(names))
        values.append(statistic(np.repeat(rows, times[index])))
    return _middle(values)


def mean_interval(values: Any, groups: Any, seed: int = 0, method: Bootstrap = "clustered") -> Interval:
    """A share gets an exact interval, and anything else a bootstrap. `paper` draws half the rows 100 times.

    Values that are all alike would give any bootstrap no width, so they get the exact interval too.
    """
    values = np.asarray(values, float)
    if np.isin(values, (0, 1)).all() and (method != "paper" or np.ptp(values) == 0):
        return _grouped_share_interval(values, groups)
    if method == "paper":
        generator = np.random.default_rng(seed)
        return _middle([generator.choice(values, max(1, len(values) // 2)).mean() for _ in range(100)])
    return bootstrap_interval(lambda rows: values[rows].mean(), groups, seed)


def difference_interval(differences: Any, groups: Any, seed: int = 0, method: Bootstrap = "clustered") -> Interval:
    """Of paired differences between scores from 0 to 1. It takes in the share of pairs that may yet differ."""
    differences = np.asarray(differences, float)
    low, high = mean_interval(differences, groups, seed, method)
    unseen = mean_interval(np.zeros(len(differences)), groups)[1]
    mean = differences.mean()
    # With no pair that went one way, a bootstrap would rule that way out.
    if not (differences < 0).any():
        low = min(low, mean - unseen * (1 + mean))
    if not (differences > 0).any():
        high = max(high, mean + unseen * (1 - mean))
    return float(max(low, -1)), float(min(high, 1))


def _grouped_share_interval(values: np.ndarray, groups: Any) -> Interval:
    """The exact interval, at the number of independent cases that the groups are worth (Korn and Graubard)."""
    index, share = np.unique(groups, return_inverse=True)[1], values.mean()
    variance = (np.bincount(index, values - share) ** 2).sum() / len(values) ** 2
    count = min(len(values), share * (1 - share) / variance) if variance > 1e-12 else index.max() + 1
    return share_interval(share * count, count, "beta")


def _middle(values: list[float]) -> Interval:
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)
