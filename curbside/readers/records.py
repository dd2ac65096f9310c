"""Measuring a reader's record, and the records that ship for the CPU panel."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from curbside.cases.evidence import Query
from curbside.cases.results import OperatingPoint, Probabilities, Record
from curbside.stats.ranking import auroc, auroc_interval, auroc_interval_by_patient

SHIPPED = Path(__file__).with_name("records.json")
# The record that stands for every clinical question that was not measured by itself.
ANY_FINDING = "other"
interval = auroc_interval  # its released name


def measure(probabilities: np.ndarray, truth: np.ndarray, data: str, patients: np.ndarray | None = None) -> Record:
    """From arrays of shape (cases, labels). With several labels it is the mean of each against the rest.

    Without `patients`, each case is taken to be of a patient of its own.
    """
    found, patients = [], np.arange(len(truth)) if patients is None else patients
    for scores, present in zip(probabilities.T, truth.astype(bool).T, strict=True):
        if 0 < present.sum() < len(present):
            found.append((auroc(scores, present), *auroc_interval_by_patient(scores, present, patients)))
    area, low, high = np.mean(found, axis=0).round(3) if found else (0.5, 0.0, 1.0)
    return Record(data=data, cases=len(truth), auroc=area, low=low, high=high)


def operating_point(query: Query, floors: Probabilities, risk: float) -> OperatingPoint | None:
    """A "no" is given below the floor of "yes", which loses the share `risk` of those who have the finding."""
    yes = query.option("yes")
    if not query.yes_no or yes not in floors:
        return None
    return OperatingPoint(threshold=min(floors[yes], 0.5), sensitivity=round(1 - risk, 4))


def with_errors(record: Record, says_yes: np.ndarray, says_no: np.ndarray, present: np.ndarray) -> Record:
    """The record with what the reader does at its thresholds."""
    rates = {"answered": says_yes | says_no, "missed": says_no[present], "false_alarms": says_yes[~present]}
    shares = {name: round(float(cases.mean()), 3) for name, cases in rates.items() if len(cases)}
    return record.model_copy(update=shares)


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
