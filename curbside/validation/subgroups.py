"""A reader's figures within each value of a column."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from curbside.engine.rows import Row
from curbside.metrics import clinical
from curbside.validation.reading import ScoredRead
from curbside.validation.verdicts import FEWEST, declined_share, patients, taken

_MOST_VALUES = 12


def usual_columns(metadata: Sequence[dict[str, Any]]) -> list[str]:
    """The columns that have a few values."""
    columns = sorted({column for row in metadata for column in row} - {"split"})
    return [column for column in columns if 1 < len({str(row.get(column)) for row in metadata}) <= _MOST_VALUES]


def subgroups(readings: Sequence[ScoredRead], column: str, seed: int) -> dict[str, dict[str, Any]]:
    """A subgroup is `small` if it has too few patients with the finding, or without it, to be judged."""
    parts = defaultdict(list)
    for reading, value in zip(readings, _values([reading.row for reading in readings], column), strict=True):
        parts[value].append(reading)
    found = {}
    for value, part in sorted(parts.items()):
        figures = clinical.diagnostic([reading.row for reading in part], seed=seed, bootstrap=False)
        figures |= clinical.ranking(taken(part), seed=seed, bootstrap=False)
        found[value] = figures | {"declined": declined_share(part), "small": min(patients(taken(part))) < FEWEST}
    return found


def worst(found: dict[str, dict[str, dict[str, Any]]]) -> tuple[str, str] | None:
    """The column and value with the lowest AUROC, among those that are not small."""
    large = [
        (s["auroc"], column, value) for column, parts in found.items() for value, s in parts.items() if not s["small"]
    ]
    return min(large)[1:] if large else None


def _values(rows: Sequence[Row], column: str) -> list[str]:
    """A column of many numbers, such as age, is cut into quarters."""
    cells = ["" if row.metadata.get(column) is None else str(row.metadata[column]) for row in rows]
    try:
        numbers = np.array([float(cell) for cell in cells if cell])
    except ValueError:
        numbers = np.array([])
    if len(set(numbers)) <= _MOST_VALUES:
        return [cell or "(blank)" for cell in cells]
    edges = np.unique(np.percentile(numbers, [0, 25, 50, 75, 100], method="nearest"))
    names = [f"{n + 1}: {low:g} to {high:g}" for n, (low, high) in enumerate(pairwise(edges))]
    return [names[np.searchsorted(edges[1:-1], float(cell))] if cell else "(blank)" for cell in cells]
