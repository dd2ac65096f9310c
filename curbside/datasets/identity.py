"""Hashes by which a case can be known again, without keeping its pixels or its patient's id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from curbside.cases.case import Case, ImageSource
from curbside.cases.images import read_images
from curbside.cases.likeness import near_copies, perceptual_hash
from curbside.datasets.dataset import Dataset
from curbside.errors import InputError
from curbside.storage import digest, exists


@dataclass(frozen=True)
class Fingerprint:
    """`contents` are of its images, or of its history if it has none."""

    patient: int | None
    contents: list[int]
    looks: list[np.ndarray]


def identity_of(case: Case, dataset: Dataset, text_only: bool = False) -> Fingerprint:
    # Patient 5 of a published data set is not patient 5 of a hospital's own.
    patient = _number(digest([dataset.name if dataset.credit else "", case.patient_id])) if case.patient_id else None
    if text_only or not case.images:
        return Fingerprint(patient, [_number(digest([case.id, case.history]))], [])
    hashes = [each for image in case.images for each in _hashes(image)]
    return Fingerprint(patient, [content for content, _ in hashes], [look for _, look in hashes])


def remember(identities: Sequence[Fingerprint]) -> dict[str, np.ndarray]:
    """As arrays for a probe's file."""
    looks = [look for identity in identities for look in identity.looks]
    return {
        "patients": np.array(sorted({i.patient for i in identities if i.patient is not None}), np.int64),
        "contents": np.array(sorted({content for i in identities for content in i.contents}), np.int64),
        "looks": np.array(looks, np.uint8).reshape(-1, 32),
    }


def overlap(identity: Fingerprint, remembered: Mapping[str, np.ndarray]) -> str | None:
    """How a case is among the remembered ones, if it is."""
    if not remembered:
        return None
    if np.isin(identity.contents, remembered["contents"]).any():
        return "the same image" if identity.looks else "the same case"
    if any(len(near_copies(look, remembered["looks"])) for look in identity.looks):
        return "a near copy of an image"
    return "the same patient" if identity.patient is not None and identity.patient in remembered["patients"] else None


def _number(hexadecimal: str) -> int:
    return int(hexadecimal[:15], 16)


def _hashes(image: ImageSource) -> list[tuple[int, np.ndarray]]:
    return _of_file(image, image.stat().st_mtime_ns) if isinstance(image, Path) and exists(image) else _of_image(image)


@lru_cache(maxsize=50_000)
def _of_file(path: Path, modified: int) -> list[tuple[int, np.ndarray]]:
    return _of_image(path)


def _of_image(image: ImageSource) -> list[tuple[int, np.ndarray]]:
    try:
        return [(_number(picture.info.id), perceptual_hash(picture.image)) for picture in read_images(image)]
    except InputError:  # the run itself meets the same bad file, and records it
        return []
