"""Scores of a set of rows. All are on `leaning`, and a failure counts as wrong."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from curbside.engine.rows import Row, normal
from curbside.stats import ranking
from curbside.stats.calibration import ece
from curbside.stats.intervals import Interval, mean_interval


def scores(rows: Sequence[Row]) -> dict[str, Any]:
    """A score that these rows cannot have is None."""
    answered = [row for row in rows if row.status == "answered"]
    weighed = with_probabilities(rows)
    return {
        "n": len(rows),
        "accuracy": mean([row.credit for row in rows]),
        "accuracy_unpadded": mean([row.credit_unpadded for row in rows]),
        "exact_match": mean([row.correct for row in rows]),
        "macro_f1": macro_f1(rows),
        "auroc": mean_auroc(rows),
        "coverage": len(answered) / len(rows) if rows else None,
        "accuracy_when_answered": mean([row.credit for row in answered]),
        "brier": mean([_brier(row) for row in weighed]),
        "ece": ece([row.confidence for row in weighed], [row.correct for row in weighed]),
        "conflict": mean([row.conflict for row in rows]),
        "failed": sum(row.failed for row in rows),
        "outages": sum(bool(row.outages) for row in rows),
    }


def accuracy_interval(rows: Sequence[Row], seed: int = 0) -> Interval:
    return mean_interval([row.credit for row in rows], [row.group for row in rows], seed)


def mean(values: Sequence[float]) -> float | None:
    return fmean(values) if len(values) else None


def with_probabilities(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.probabilities and row.options and row.max_answers == 1]


def macro_f1(rows: Sequence[Row]) -> float | None:
    gold, said = [normal(row.gold) for row in rows], [normal(row.leaning) for row in rows]
    binarizer = MultiLabelBinarizer(sparse_output=True).fit(gold + said)
    if len(binarizer.classes_) < 2:
        return None
    return float(f1_score(binarizer.transform(gold), binarizer.transform(said), average="macro", zero_division=0))


def mean_auroc(rows: Sequence[Row]) -> float | None:
    """Of the yes/no rows; with none, the mean of each option against the rest. A failure scores at chance."""
    binary = [row for row in rows if row.binary]
    rows = binary or [row for row in rows if row.max_answers == 1]
    if not with_probabilities(rows) or (not binary and len({frozenset(row.options) for row in rows}) != 1):
        return None
    areas = []
    for option in ["yes"] if binary else [option.casefold() for option in rows[0].options]:
        truth = [option in map(str.casefold, row.gold) for row in rows]
        said = [{o.casefold(): p for o, p in r.probabilities.items()}.get(option, 1 / len(r.options)) for r in rows]
        if len(set(truth)) == 2:
            areas.append(ranking.auroc(np.array(said), np.array(truth)))
    return mean(areas)


def _brier(row: Row) -> float:
    total = sum((row.probabilities.get(option, 0) - (option in row.gold)) ** 2 for option in row.options)
    return total / 2 if len(row.options) == 2 else total
