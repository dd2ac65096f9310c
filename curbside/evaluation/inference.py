"""Intervals, tests and agreement."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from curbside.evaluation.rows import Row, normal

Interval = tuple[float, float]
_DRAWS = 2000


def interval(values: Any, groups: Any, seed: int = 0, method: str = "clustered") -> Interval:
    """A 95% bootstrap interval of a mean. Groups are drawn whole; `paper` draws half the rows 100 times."""
    values, generator = np.asarray(values, float), np.random.default_rng(seed)
    if method == "paper":
        means = [generator.choice(values, max(1, len(values) // 2)).mean() for _ in range(100)]
    else:
        index = np.unique(groups, return_inverse=True)[1]
        sums, sizes = np.bincount(index, values), np.bincount(index)
        draws = (generator.integers(len(sums), size=len(sums)) for _ in range(_DRAWS))
        means = [sums[drawn].sum() / sizes[drawn].sum() for drawn in draws]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def exact_mcnemar(first: Any, second: Any) -> float:
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    return float(mcnemar([[0, (first & ~second).sum()], [(~first & second).sum(), 0]], exact=True).pvalue)


def pairs(first: Sequence[Row], second: Sequence[Row]) -> list[tuple[Row, Row]]:
    others = {row.key: row for row in second}
    return [(row, others[row.key]) for row in first if row.key in others]


def compare(first: Sequence[Row], second: Sequence[Row], seed: int = 0) -> dict[str, Any]:
    """The first less the second, on the questions that both have."""
    paired = pairs(first, second)
    differences = [a.credit - b.credit for a, b in paired]
    return {
        "difference": float(np.mean(differences)),
        "interval": interval(differences, [a.group for a, _ in paired], seed),
        "mcnemar_p": exact_mcnemar([a.correct for a, _ in paired], [b.correct for _, b in paired]),
        "agreement": float(np.mean([bool(a.leaning) and normal(a.leaning) == normal(b.leaning) for a, b in paired])),
    }


def kappa(ratings: Sequence[Sequence[str]]) -> float | None:
    """Fleiss' kappa of one list of answers for each question. It is undefined if all answers are the same one."""
    table, categories = aggregate_raters(np.array(ratings))
    return float(fleiss_kappa(table)) if len(categories) > 1 else None


def band(value: float | None) -> str:
    if value is None:
        return "undefined: every answer is the same"
    return next((name for limit, name in ((0.4, "poor"), (0.6, "fair"), (0.75, "good")) if value < limit), "excellent")
