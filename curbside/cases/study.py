"""A DICOM study in a folder, a zip or a DICOMDIR: which of its files are read, and an account of the rest."""

import os
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pydicom
from pydicom import uid

from curbside.cases.dicom import known_modality, looks_like_dicom, patient_of
from curbside.cases.dicom_greys import is_localizer
from curbside.cases.pixels import InMemory
from curbside.errors import InputError

SLICES_READ = 3
MAX_FILES = 10_000
MAX_FILE_BYTES = 2 * 2**30
# Each image of these is a view of its own. Any other series is taken for slices once it has more than a few.
_VIEWS, _SLICED, _FEW = ("CR", "DX", "MG", "XC", "DMS"), ("CT", "MR", "PT"), 8


@dataclass(frozen=True)
class StudyFile:
    """One file of a study. `name` serves only in an error. With a `header`, it is opened only if it is read."""

    name: str
    open: Callable[[], IO[bytes]]
    header: pydicom.Dataset | None = None


@dataclass(frozen=True, repr=False)
class HeldStudy(InMemory):
    """A study that has no folder of its own, such as one from a PACS."""

    name: str
    members: list[StudyFile]

    @property
    def key(self) -> str:
        return self.name


def is_study(path: Path) -> bool:
    if os.path.isdir(path):  # noqa: PTH112  # `Path.is_dir` raises on a name that is too long
        return True
    try:
        with path.open("rb") as file:
            head = file.read(512)
    except (OSError, ValueError):
        return False
    return head.startswith(b"PK\x03\x04") or f"{uid.MediaStorageDirectoryStorage}".encode() in head[128:]


# The files to read, each with a note of its place in its series, and the account.
Chosen = tuple[list[tuple[StudyFile, str]], list[str]]


@contextmanager
def opened(path: Path | HeldStudy) -> Iterator[Chosen]:
    if isinstance(path, HeldStudy):
        yield _choose(path.name, path.members)
        return
    with ExitStack() as stack:
        members = list(islice(_members(path, stack), MAX_FILES + 1))
        if len(members) > MAX_FILES:
            raise InputError(f"{path}: holds over {MAX_FILES:,} files. Give one study.")
        yield _choose(path, members)


def files_under(path: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(name for name in inner if not _is_clutter(name))
        yield from (Path(folder) / name for name in sorted(names) if not _is_clutter(name))


def study_key(file: Path) -> tuple[str, ...] | None:
    """What the DICOM files of one patient's one study have in common. Any other file has none."""
    try:
        header = _header(on_disk(file))
    except InputError:
        return None
    if header is None or not header.get("StudyInstanceUID"):
        return None
    return patient_of(header), str(header.StudyInstanceUID)


def _members(path: Path, stack: ExitStack) -> Iterator[StudyFile]:
    if path.is_dir():
        yield from (on_disk(file) for file in files_under(path) if file.is_file())
    elif zipfile.is_zipfile(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        for entry in archive.infolist():
            if entry.file_size > MAX_FILE_BYTES:
                raise InputError(f"{path}: a file in it is over the limit of {MAX_FILE_BYTES // 2**30} GiB.")
            if not entry.is_dir() and not any(map(_is_clutter, entry.filename.split("/"))):
                yield StudyFile(f"{path}, {entry.filename}", partial(archive.open, entry))
    else:
        yield from (on_disk(file) for file in _referenced(path))


def on_disk(file: Path) -> StudyFile:
    return StudyFile(str(file), lambda: file.open("rb"))


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in ("__macosx", "thumbs.db", "desktop.ini")


def _referenced(index: Path) -> Iterator[Path]:
    """The files that a DICOMDIR lists. A disc's names may have changed their letter case in copying."""
    header = _header(on_disk(index))
    if header is None:
        raise InputError(f"{index}: is a damaged archive. Export or copy it again.")
    for record in header.get("DirectoryRecordSequence") or []:
        parts, file = record.get("ReferencedFileID") or [], index.parent
        for part in [parts] if isinstance(parts, str) else parts:
            inside = {child.name.casefold(): child for child in file.iterdir()} if file.is_dir() else {}
            if part.casefold() not in inside:
                raise InputError(f"{index}: lists files that are not beside it. Copy the whole export.")
            file = inside[part.casefold()]
        if parts:
            yield file


def _choose(path: Path | str, members: list[StudyFile]) -> Chosen:
    headers = [(member, member.header or _header(member)) for member in members]
    images = [(member, header) for member, header in headers if header is not None and "Rows" in header]
    if not images:
        raise InputError(f"{path}: holds no DICOM image. Give the folder of one study, or name the image files.")
    _check_one_patient(path, [header for _, header in images])
    newest = max(_day(header) for _, header in images)
    left_out = Counter("not DICOM" if h is None else "not an image" for _, h in headers if h is None or "Rows" not in h)
    why = [_why_left_out(header) for _, header in images]
    if not all(why):  # a localizer that is all there is is read
        left_out.update(filter(None, why))
        images = [image for image, reason in zip(images, why, strict=True) if not reason]
    latest = [header for _, header in images if _day(header) == newest]
    if not latest:
        raise InputError(f"{path}: its newest study has no image for viewing, and an older one must not stand for it.")

    chosen, account = _from_each_series(images)
    if (studies := len({str(header.get("StudyInstanceUID")) for header in latest})) > 1:
        account.append(f"It holds {studies} studies that no date tells apart, and all were read as today's.")
    if left_out:
        counts = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
        account.append(f"Files of the study that were left out: {counts}.")
    return chosen, account


def _check_one_patient(path: Path | str, headers: list[pydicom.Dataset]) -> None:
    if (patients := len(set(map(patient_of, headers)) - {""})) > 1:
        count = len({str(header.get("SeriesInstanceUID")) for header in headers})
        raise InputError(f"{path}: holds {count} series of {patients} patients. Give one patient's study at a time.")
    for keyword in ("PatientBirthDate", "PatientSex"):  # an anonymiser may give everyone the same id
        if len({str(header.get(keyword) or "") for header in headers} - {"", "O"}) > 1:
            raise InputError(f"{path}: its images differ in {keyword}, so may be of 2 patients. Give one at a time.")


def _from_each_series(images: list[tuple[StudyFile, pydicom.Dataset]]) -> Chosen:
    series = defaultdict(list)
    for member, header in sorted(images, key=lambda image: _place(image[1])):
        series[str(header.get("SeriesInstanceUID")), known_modality(header)].append(member)
    chosen, account = [], []
    for number, ((_, modality), own) in enumerate(series.items(), 1):
        sliced = modality in _SLICED or (modality not in _VIEWS and len(own) > _FEW)
        middles = {len(own) * (2 * n + 1) // (2 * SLICES_READ) for n in range(SLICES_READ)}
        places = sorted(middles) if sliced else range(len(own))
        within = f" in series {number}" if len(series) > 1 else ""
        chosen += [(own[n], f"slice {n + 1} of {len(own)}{within} was read" if sliced else "") for n in places]
        missed = ", so a finding on any other is missed" if len(places) < len(own) else ""
        account.append(
            f"Series {number} ({modality or 'no known modality'}): {len(places)} of its {len(own)} images read{missed}."
        )
    return chosen, account


def _day(header: pydicom.Dataset) -> str:
    return str(header.get("StudyDate") or "")


def _why_left_out(header: pydicom.Dataset) -> str | None:
    if is_localizer(header):
        return "localizer"
    if any(word in str(header.get("ImageType", "")).upper() for word in ("SCREEN SAVE", "DOSE", "PROTOCOL")):
        return "screen capture"
    return "raw, and not for viewing" if header.get("PresentationIntentType") == "FOR PROCESSING" else None


def _header(member: StudyFile) -> pydicom.Dataset | None:
    try:
        with member.open() as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they quote header values
            if (head := file.read(132)).startswith(b"PK\x03\x04") and member.name.lower().endswith(".zip"):
                raise InputError(f"{member.name}: is an archive inside the study. Unpack it, or take it out.")
            if not looks_like_dicom(head):
                return None
            file.seek(0)
            header = pydicom.dcmread(file, force=True, stop_before_pixels=True)
            _place(header)
    except InputError:
        raise
    except Exception:  # a damaged header or archive raises every kind of error
        raise InputError(
            f"{member.name}: its DICOM header is damaged, or cannot be read. Export the study again."
        ) from None
    return header


def _place(header: Any) -> tuple[str, float, int]:
    """The series' number, the distance along its axis, and then the instance number."""
    position, orientation = header.get("ImagePositionPatient"), header.get("ImageOrientationPatient")
    depth = 0.0
    if position and orientation:
        axes = np.array(orientation, float)
        depth = float(np.cross(axes[:3], axes[3:]) @ np.array(position, float))
    return str(header.get("SeriesNumber", "")).zfill(6), depth, int(header.get("InstanceNumber") or 0)
