"""Intervals, tests and agreement."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import bdtr, betaincinv

from curbside.engine.rows import Row, normal

Interval = tuple[float, float]
_DRAWS = 2000


def interval(values: Any, groups: Any, seed: int = 0, method: str = "clustered") -> Interval:
    """A 95% interval of a mean, in which a group's values are not independent.

    A share gets an exact interval, and anything else a bootstrap of whole groups. `paper` draws half the rows 100
    times. Values that are all alike would give any bootstrap no width, so they get the exact interval too.
    """
    values, generator = np.asarray(values, float), np.random.default_rng(seed)
    index = np.unique(groups, return_inverse=True)[1]
    sums, sizes = np.bincount(index, values), np.bincount(index)
    if np.isin(values, (0, 1)).all() and (method != "paper" or np.ptp(values) == 0):
        return _exact(sums, sizes)
    if method == "paper":
        means = [generator.choice(values, max(1, len(values) // 2)).mean() for _ in range(100)]
    else:
        draws = (generator.integers(len(sums), size=len(sums)) for _ in range(_DRAWS))
        means = [sums[drawn].sum() / sizes[drawn].sum() for drawn in draws]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def _exact(sums: np.ndarray, sizes: np.ndarray) -> Interval:
    """Clopper and Pearson's, at the number of independent cases that the groups are worth (Korn and Graubard)."""
    share = sums.sum() / sizes.sum()
    variance = ((sums - share * sizes) ** 2).sum() / sizes.sum() ** 2
    count = min(sizes.sum(), share * (1 - share) / variance) if variance > 1e-12 else len(sizes)
    hits = share * count
    low = betaincinv(hits, count - hits + 1, 0.025) if share > 0 else 0.0
    return float(low), float(betaincinv(hits + 1, count - hits, 0.975) if share < 1 else 1.0)


def difference_interval(differences: Any, groups: Any, seed: int = 0, method: str = "clustered") -> Interval:
    """Of paired differences between scores from 0 to 1. It takes in the share of pairs that may yet differ."""
    differences = np.asarray(differences, float)
    low, high = interval(differences, groups, seed, method)
    unseen = interval(np.zeros(len(differences)), groups)[1]
    mean = differences.mean()
    # With no pair that went one way, a bootstrap would rule that way out.
    if not (differences < 0).any():
        low = min(low, mean - unseen * (1 + mean))
    if not (differences > 0).any():
        high = max(high, mean + unseen * (1 - mean))
    return float(max(low, -1)), float(min(high, 1))


def cases_needed(limit: float, rate: float = 0.0) -> int | None:
    """The fewest independent cases at which `rate` would have its whole interval under `limit`, if any would do."""
    counts = np.arange(1, 100_001)
    highs = betaincinv(rate * counts + 1, counts * (1 - rate), 0.975) if rate else 1 - 0.025 ** (1 / counts)
    enough = counts[highs <= limit]
    return int(enough[0]) if len(enough) else None


def sign_test(worse: int, better: int) -> float:
    """The chance of so many more changes for the worse, if each were the toss of a coin."""
    return float(bdtr(better, worse + better, 0.5)) if worse else 1.0


def exact_mcnemar(first: Any, second: Any) -> float:
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    fewer, more = sorted([int((first & ~second).sum()), int((~first & second).sum())])
    return min(1.0, 2 * sign_test(more, fewer))


def pairs(first: Sequence[Row], second: Sequence[Row]) -> list[tuple[Row, Row]]:
    others = {row.key: row for row in second}
    return [(row, others[row.key]) for row in first if row.key in others]


def compare(first: Sequence[Row], second: Sequence[Row], seed: int = 0) -> dict[str, Any]:
    """The first less the second, on the questions that both have."""
    paired = pairs(first, second)
    differences = [a.credit - b.credit for a, b in paired]
    return {
        "difference": float(np.mean(differences)),
        "interval": difference_interval(differences, [a.group for a, _ in paired], seed),
        "mcnemar_p": exact_mcnemar([a.correct for a, _ in paired], [b.correct for _, b in paired]),
        "agreement": float(np.mean([bool(a.leaning) and normal(a.leaning) == normal(b.leaning) for a, b in paired])),
    }


def kappa(ratings: Sequence[Sequence[str]]) -> float | None:
    """Fleiss' kappa of one list of answers for each question. It is undefined if all answers are the same one."""
    from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa  # this import is slow

    table, categories = aggregate_raters(np.array(ratings))
    return float(fleiss_kappa(table)) if len(categories) > 1 else None


def band(value: float | None) -> str:
    if value is None:
        return "undefined: every answer is the same"
    return next((name for limit, name in ((0.4, "poor"), (0.6, "fair"), (0.75, "good")) if value < limit), "excellent")
