"""Tests of a difference, and agreement between raters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binom, fisher_exact
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.multitest import multipletests


def sign_test(worse: int, better: int) -> float:
    """The chance of so many more changes for the worse, if each were the toss of a coin."""
    return float(binom.cdf(better, worse + better, 0.5))


def exact_mcnemar(first: Any, second: Any) -> float:
    """Two-sided, from whether each of the same cases was right."""
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    return float(mcnemar([[0, (first & ~second).sum()], [(~first & second).sum(), 0]], exact=True).pvalue)


def fisher_test(higher: Sequence[bool], lower: Sequence[bool]) -> float:
    """The chance that the first sample's share would exceed the second's by so much, if both had one rate."""
    counts = [[sum(sample), len(sample) - sum(sample)] for sample in (higher, lower)]
    return float(fisher_exact(counts, alternative="greater").pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, corrected for their number."""
    return multipletests(p_values, method="holm")[1].tolist() if len(p_values) else []


def kappa(ratings: Sequence[Sequence[str]]) -> float | None:
    """Fleiss' kappa of one list of answers for each question. It is undefined if all answers are the same one."""
    table, categories = aggregate_raters(np.array(ratings))
    return float(fleiss_kappa(table)) if len(categories) > 1 else None


def kappa_band(value: float | None) -> str:
    if value is None:
        return "undefined: every answer is the same"
    return next((name for limit, name in ((0.4, "poor"), (0.6, "fair"), (0.75, "good")) if value < limit), "excellent")
