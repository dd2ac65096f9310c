"""A reader's figures within each value of a column."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from curbside.engine.reading import ScoredRead
from curbside.metrics.grouping import BLANK, MOST_SUBGROUPS, grouped_by, subgroup_names
from curbside.validation.verdicts import FEWEST, figures, patients, taken


def usual_columns(metadata: Sequence[dict[str, Any]]) -> list[str]:
    """The columns that have a few values."""
    columns = sorted({column for row in metadata for column in row} - {"split"})
    return [column for column in columns if 1 < len(set(subgroup_names(metadata, column))) <= MOST_SUBGROUPS]


def subgroups(readings: Sequence[ScoredRead], column: str) -> dict[str, dict[str, Any]]:
    """A subgroup is `small` if it has too few patients with the finding, or without it, to be judged."""
    names, found = subgroup_names((reading.row.metadata for reading in readings), column), {}
    for name, part in grouped_by(readings, _in_quarters(names)).items():
        found[name] = figures(part, bootstrap=False) | {"small": min(patients(taken(part))) < FEWEST}
    return found


def worst(found: dict[str, dict[str, dict[str, Any]]]) -> tuple[str, str] | None:
    """The column and value with the lowest AUROC, among those that are not small."""
    large = [
        (s["auroc"], column, value) for column, parts in found.items() for value, s in parts.items() if not s["small"]
    ]
    return min(large)[1:] if large else None


def _in_quarters(cells: list[str]) -> list[str]:
    """A column of many numbers, such as age, is cut into quarters."""
    try:
        numbers = np.array([float(cell) for cell in cells if cell != BLANK])
    except ValueError:
        return cells
    if len(set(numbers)) <= MOST_SUBGROUPS:
        return cells
    edges = np.unique(np.percentile(numbers, [0, 25, 50, 75, 100], method="nearest"))
    names = [f"{n + 1}: {low:g} to {high:g}" for n, (low, high) in enumerate(pairwise(edges))]
    return [names[np.searchsorted(edges[1:-1], float(cell))] if cell != BLANK else BLANK for cell in cells]
