"""How well scores order the cases that have a finding above those that do not."""

from typing import Any

import numpy as np

from curbside.stats.intervals import Interval, bootstrap_interval

_Z = 1.959964


def auroc(scores: np.ndarray, present: np.ndarray) -> float:
    """The chance that a present case scores above an absent one, with ties counting half. NaN if either is lacking.

    It is scikit-learn's `roc_auc_score`, which a consult could not import without taking a second longer.
    """
    absent, own = np.sort(scores[~present]), scores[present]
    below = np.searchsorted(absent, own, "left") + np.searchsorted(absent, own, "right")
    return float(below.sum() / (2 * len(own) * len(absent))) if len(own) and len(absent) else np.nan


def auroc_interval(area: float, present: int, absent: int) -> Interval:
    """Newcombe's score interval. Unlike a bootstrap, it stays wide when a few cases are separated perfectly."""
    grid, half = np.linspace(0, 1, 2001), (present + absent) / 2 - 1
    variance = grid * (1 - grid) * (1 + half * (1 - grid) / (2 - grid) + half * grid / (1 + grid)) / (present * absent)
    inside = grid[np.abs(grid - area) <= _Z * np.sqrt(variance) + 1 / 4000]
    return float(inside.min()), float(inside.max())


def auroc_interval_by_patient(
    scores: np.ndarray, present: np.ndarray, patients: Any, seed: int = 0, bootstrap: bool = True
) -> Interval:
    """Newcombe's interval, with a patient's repeated cases counted once, widened by a bootstrap of whole patients."""
    patients = np.asarray(patients)
    low, high = auroc_interval(auroc(scores, present), len(set(patients[present])), len(set(patients[~present])))
    if not bootstrap or len(set(patients)) == len(patients):
        return low, high
    drawn = bootstrap_interval(lambda rows: auroc(scores[rows], present[rows]), patients, seed, draws=1000)
    return min(low, drawn[0]), max(high, drawn[1])


def sensitivity_at(scores: np.ndarray, present: np.ndarray, specificity: float) -> float:
    """At the best threshold for these very cases."""
    from sklearn.metrics import roc_curve  # this import is slow

    false_alarms, caught, _ = roc_curve(present, scores, drop_intermediate=False)
    return float(caught[false_alarms <= 1 - specificity + 1e-9].max())
