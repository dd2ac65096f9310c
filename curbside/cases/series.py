"""A folder of DICOM slices: a few are read, evenly spaced through the series."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from curbside.cases.dicom import looks_like_dicom
from curbside.errors import InputError

SLICES_READ = 3
MAX_FILES = 10_000


def choose_slices(folder: Path) -> list[tuple[Path, str]]:
    """The files to read, each with a note of its place in the series."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    if len(files) > MAX_FILES:
        raise InputError(f"{folder}: holds over {MAX_FILES} files. Give the folder of one series.")
    headers = {path: header for path in files if (header := _header(path)) is not None}
    if not headers:
        raise InputError(f"{folder}: holds no DICOM image. Give the folder of one series, or name the image files.")
    if (count := len({str(header.get("SeriesInstanceUID")) for header in headers.values()})) > 1:
        raise InputError(f"{folder}: holds {count} series, perhaps of several patients. Give one series to a folder.")
    ordered = sorted(headers, key=lambda path: _place(headers[path]))
    indices = sorted({len(ordered) * (2 * n + 1) // (2 * SLICES_READ) for n in range(SLICES_READ)})
    return [(ordered[index], f"slice {index + 1} of {len(ordered)} was read") for index in indices]


def _header(path: Path) -> pydicom.Dataset | None:
    with path.open("rb") as file:
        if not looks_like_dicom(file.read(132)):
            return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they quote header values
            header = pydicom.dcmread(path, force=True, stop_before_pixels=True)
            _place(header)
    except Exception:  # a damaged header raises every kind of error
        raise InputError(f"{path}: its DICOM header is damaged. Export the series again.") from None
    return header if "Rows" in header else None


def _place(header: Any) -> tuple[float, int]:
    """The distance along the series' axis, then the instance number."""
    position, orientation = header.get("ImagePositionPatient"), header.get("ImageOrientationPatient")
    depth = 0.0
    if position and orientation:
        axes = np.array(orientation, float)
        depth = float(np.cross(axes[:3], axes[3:]) @ np.array(position, float))
    return depth, int(header.get("InstanceNumber") or 0)
