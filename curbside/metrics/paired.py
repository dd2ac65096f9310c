"""Two arms on the same questions."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from curbside.engine.rows import Row, normal
from curbside.stats.comparisons import exact_mcnemar
from curbside.stats.intervals import difference_interval


def pairs(first: Sequence[Row], second: Sequence[Row]) -> list[tuple[Row, Row]]:
    others = {row.key: row for row in second}
    return [(row, others[row.key]) for row in first if row.key in others]


def compare(first: Sequence[Row], second: Sequence[Row], seed: int = 0) -> dict[str, Any]:
    """The first less the second, on the questions that both have."""
    paired = pairs(first, second)
    differences = [a.credit - b.credit for a, b in paired]
    return {
        "difference": fmean(differences),
        "interval": difference_interval(differences, [a.group for a, _ in paired], seed),
        "mcnemar_p": exact_mcnemar([a.correct for a, _ in paired], [b.correct for _, b in paired]),
        "agreement": fmean(bool(a.leaning) and normal(a.leaning) == normal(b.leaning) for a, b in paired),
    }
