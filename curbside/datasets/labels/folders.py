"""A folder for each class, with or without a folder for each split above them, as a table."""

import re
from pathlib import Path

from curbside.datasets.dataset import SPLITS, split_name
from curbside.errors import InputError

_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".heic", ".bmp", ".dcm", ".dicom", ""}
_PATIENT = re.compile(r"(?:person|patient|pat|subject)[_-]?\d+", re.I)


def _folders(path: Path) -> list[Path]:
    return sorted(child for child in path.iterdir() if child.is_dir() and not child.name.startswith((".", "__")))


def rows_in(path: Path) -> tuple[list[dict[str, object]], int]:
    """A row for each image, and the count of other files. There are no rows if this is not such a folder.

    A patient is told by a folder inside the class's, or by a name that starts like `patient12`.
    """
    tops = _folders(path)
    splits = {split_name(top.name): top for top in tops if split_name(top.name) in SPLITS}
    if splits and len(splits) < len(tops):
        odd = next(top.name for top in tops if top not in splits.values())
        raise InputError(
            f"{path}: holds split folders, and also {odd!r}. Move it into one, or give one split's folder."
        )
    rows: list[dict[str, object]] = []
    others = 0
    for split, root in (splits or {"": path}).items():
        others += sum(child.is_file() and not child.name.startswith(".") for child in root.iterdir())
        for folder in _folders(root):
            for file in sorted(file for file in folder.rglob("*") if file.is_file() and not file.name.startswith(".")):
                if file.suffix.lower() not in _SUFFIXES and not file.suffix[1:].isdigit():
                    others += 1
                    continue
                inner, named = file.relative_to(folder).parts, _PATIENT.match(file.name)
                patient = inner[0] if len(inner) > 1 else named[0] if named else ""
                rows.append(
                    {"image": str(file.relative_to(path)), "label": folder.name, "patient_id": patient, "split": split}
                )
    return (rows, others) if len({row["label"] for row in rows}) > 1 else ([], 0)
