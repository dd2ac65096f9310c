"""CheXpert's own tables, whose labels were mined from reports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from curbside.datasets.labels.matching import IGNORE, Labels
from curbside.datasets.labels.table import Row

_NAMES = {"Lung Opacity": IGNORE, "Lung Lesion": "nodules", "Enlarged Cardiomediastinum": IGNORE, "Fracture": IGNORE}


def is_chexpert(columns: Sequence[str]) -> bool:
    return {"Path", "Frontal/Lateral", "No Finding"} <= set(columns)


def prepare(rows: Sequence[Row], folder: Path, labels: Labels) -> tuple[list[Row], Labels, int]:
    """The frontal films' rows, how to read them, and the count of the others.

    A blank means that the report did not mention the finding, so by default it is a no.
    """
    frontal: list[Row] = []
    for row in (row for row in rows if row["Frontal/Lateral"] == "Frontal"):
        parts = PurePosixPath(str(row["Path"])).parts
        # The paths start with the release's own folder, which is the one that holds the table.
        path = next((p for start in (0, 1) if (folder / (p := Path(*parts[start:]))).exists()), Path(*parts))
        patient = next((part for part in parts if part.startswith("patient")), "")
        frontal.append({**row, "Path": str(path), "patient_id": patient})
    names = {name: value for name, value in _NAMES.items() if name in rows[0]} | dict(labels.names)
    return (
        frontal,
        replace(labels, names=names, specialty="radiology", blank=labels.blank or "no"),
        len(rows) - len(frontal),
    )
