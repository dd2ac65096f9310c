"""What each threshold would cost on the user's own list."""

from collections.abc import Mapping, Sequence
from typing import Any

from curbside.engine.reading import ScoredRead
from curbside.metrics import clinical
from curbside.reports.document import Table
from curbside.validation.adoption import calibrate, halves
from curbside.validation.verdicts import FEWEST, patients, taken

_USUAL = (0.8, 0.9, 0.95, 0.98, 0.99)
_NOTE = (
    "Below the threshold a case is set aside: it is routine unless its history says otherwise. Thresholds are fitted "
    "on half of the patients, and their cost is measured on the other half, so the sensitivity that is reached differs "
    "from the one asked for. A declined image is never set aside. A threshold of 0 means that there are too few cases "
    "to promise that sensitivity. --adopt keeps the row that is marked."
)


def operating_points(
    readings: Sequence[ScoredRead], chosen: float, prevalence: float | None, seed: int
) -> list[dict[str, Any]]:
    """A row for each sensitivity, on the very halves that an adoption uses. With too few patients there is none."""
    fitting, held_out = halves(taken(readings), seed)
    if min(*patients(fitting), *patients(held_out)) < FEWEST:
        return []
    calibration, present = calibrate(fitting), clinical.truth_of(held_out)
    chances, truth = calibration.probability(clinical.scores_of(held_out)), clinical.truth_of([r.row for r in readings])
    read = clinical.truth_of(taken(readings))
    sick_read, well_read = read.sum() / truth.sum(), (~read).sum() / (~truth).sum()
    prevalence = prevalence or float(truth.mean())
    rows = []
    for sensitivity in sorted({*_USUAL, chosen}):
        threshold = min(float(calibration.floors(1 - sensitivity)[1]), 0.5)
        below = chances < threshold
        missed, spared = float(below[present].mean() * sick_read), float(below[~present].mean() * well_read)
        rows.append(
            {
                "sensitivity": sensitivity,
                "chosen": sensitivity == chosen,
                "threshold": threshold,
                "sensitivity_reached": 1 - missed,
                "prevalence": prevalence,
                "set_aside": prevalence * missed + (1 - prevalence) * spared,
                "missed_in_1000": 1000 * prevalence * missed,
            }
        )
    return rows


def operating_points_table(found: Mapping[tuple[str, str], dict[str, Any]]) -> Table:
    rows = []
    for key, figures in found.items():
        for point in figures.get("operating_points", []):
            asked = f"{point['sensitivity']:g}{' ◀' * point['chosen']}"
            cost = f"{point['prevalence']:.1%}", f"{point['set_aside']:.0%}", f"{point['missed_in_1000']:.1f}"
            rows.append([*key, asked, point["threshold"], point["sensitivity_reached"], *cost])
    columns = ["sensitivity", "threshold", "reached", "prevalence", "list set aside", "missed in 1,000"]
    note = _NOTE if rows else f"Each half of the patients needs {FEWEST} with the finding, and {FEWEST} without."
    return Table("Operating points", ["reader", "finding", *columns], rows, note)
