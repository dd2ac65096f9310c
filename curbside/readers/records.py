"""Measuring a reader's record, and the records that ship for the CPU panel."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from curbside.cases.evidence import Query
from curbside.cases.results import OperatingPoint, Probabilities, Record
from curbside.config import DEFAULT_RISK
from curbside.probing.card import Card, Target
from curbside.probing.conformal import floors

SHIPPED = Path(__file__).with_name("records.json")
# The record that stands for every clinical question that was not measured by itself.
ANY_FINDING = "other"
_Z = 1.959964


def auroc(scores: np.ndarray, present: np.ndarray) -> float:
    """The chance that a present case scores above an absent one, with ties counting half."""
    absent, own = np.sort(scores[~present]), scores[present]
    below = np.searchsorted(absent, own, "left") + np.searchsorted(absent, own, "right")
    return float(below.sum() / (2 * len(own) * len(absent)))


def interval(area: float, present: int, absent: int) -> tuple[float, float]:
    """Newcombe's score interval. Unlike a bootstrap, it stays wide when a few cases are separated perfectly."""
    grid, half = np.linspace(0, 1, 2001), (present + absent) / 2 - 1
    variance = grid * (1 - grid) * (1 + half * (1 - grid) / (2 - grid) + half * grid / (1 + grid)) / (present * absent)
    inside = grid[np.abs(grid - area) <= _Z * np.sqrt(variance) + 1 / 4000]
    return float(inside.min()), float(inside.max())


def measure(probabilities: np.ndarray, truth: np.ndarray, data: str) -> Record:
    """From arrays of shape (cases, labels). With several labels it is the mean of each against the rest."""
    found = []
    for scores, present in zip(probabilities.T, truth.astype(bool).T, strict=True):
        if 0 < present.sum() < len(present):
            area = auroc(scores, present)
            found.append((area, *interval(area, int(present.sum()), int((~present).sum()))))
    area, low, high = np.mean(found, axis=0).round(3) if found else (0.5, 0.0, 1.0)
    return Record(data=data, cases=len(truth), auroc=area, low=low, high=high)


def risks(card: Card, target: Target, risk: float) -> list[float]:
    """For each label, the chance that it is left out of the answer set when it is true.

    A card's sensitivity holds at the default risk, and follows the user's.
    """
    each = [min(risk * card.risk_factor, max(risk, 0.5))] * (2 if target.multi else len(target.labels))
    if card.sensitivity and target == card.target:
        each[target.labels.index("yes")] = min((1 - card.sensitivity) * risk / DEFAULT_RISK, 0.5)
    return each


def operating_point(query: Query, floors: Probabilities, risk: float) -> OperatingPoint | None:
    """A "no" is given below the floor of "yes", which loses the share `risk` of those who have the finding."""
    yes = query.option("yes")
    if not query.yes_no or yes not in floors:
        return None
    return OperatingPoint(threshold=min(floors[yes], 0.5), sensitivity=round(1 - risk, 4))


def held_out_record(
    probabilities: np.ndarray, truth: np.ndarray, labels: Sequence[str], data: str, risk: Sequence[float] | None
) -> Record:
    """From a probe's held-out probabilities. A calibrated yes/no probe also gets its errors at the given risk."""
    record = measure(probabilities, np.eye(len(labels))[truth], data)
    if list(labels) != ["no", "yes"] or risk is None:
        return record
    kept, yes = probabilities >= floors(probabilities, truth, risk), probabilities.argmax(1) == 1
    alone = kept.sum(1) == 1
    return with_errors(record, alone & kept[:, 1] & yes, alone & kept[:, 0] & ~yes, truth == 1)


def with_errors(record: Record, says_yes: np.ndarray, says_no: np.ndarray, present: np.ndarray) -> Record:
    """The record with what the reader does at its thresholds."""
    rates = {"answered": says_yes | says_no, "missed": says_no[present], "false_alarms": says_yes[~present]}
    return record.model_copy(
        update={name: round(float(cases.mean()), 3) for name, cases in rates.items() if len(cases)}
    )


def panel_name(models: Sequence[str]) -> str:
    """The same weights are the same reader, from any hub, folder or server."""
    names = (model.partition(":")[2].partition("@")[0].rstrip("/").rpartition("/")[2] for model in models)
    return " + ".join(sorted(name.casefold() for name in names))


def shipped_record(models: Sequence[str], finding: str | None) -> Record | None:
    records = _shipped().get(panel_name(models), {})
    return records.get(finding or ANY_FINDING) or records.get(ANY_FINDING)


@cache
def _shipped() -> dict[str, dict[str, Record]]:
    stored = json.loads(SHIPPED.read_text(encoding="utf-8"))
    return {name: {finding: Record(**record) for finding, record in each.items()} for name, each in stored.items()}
