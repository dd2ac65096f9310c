"""DICOM to 8-bit pixels. Of the header, only known codes are kept, and whether the patient is a child."""

import copy
import datetime
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi, pixel_array

from curbside.cases.pixels import Picture, check_size, stretch, to_image

CHILD_BELOW = 12
_MODALITIES = {"CR", "DX", "CT", "MR", "US", "MG", "NM", "PT", "XA", "RF", "XC", "DMS", "OP", "PX", "IO", "ES", "SM"}
_VIEWS = {"AP", "PA", "LL", "RL", "RLD", "LLD", "RLO", "LLO", "LAT", "LATERAL", "CC", "MLO"}
_REGIONS = {
    "chest": "CHEST|THORAX|LUNG|HEART|RIB|MEDIASTINUM",
    "head": "HEAD|BRAIN|SKULL|ORBIT|SINUS|FACE",
    "abdomen": "ABDOMEN|PELVIS|ABDOMENPELVIS|LIVER|KIDNEY|PANCREAS|SPLEEN|COLON|BLADDER|GALLBLADDER",
    "spine": "[CTLS]?SPINE",
    "neck": "NECK|THYROID",
    "breast": "BREAST",
    "arm": "ARM|HAND|WRIST|ELBOW|SHOULDER|FOREARM|HUMERUS|FINGER",
    "leg": "LEG|KNEE|FOOT|ANKLE|HIP|FEMUR|THIGH|TOE",
    "skin": "SKIN",
}


def looks_like_dicom(head: bytes) -> bool:
    """True with the marker, or for a bare data set that starts in one of the first groups."""
    return head[128:132] == b"DICM" or head[:2] in (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def read_dicom(file: Path | BinaryIO) -> Picture:
    return from_dataset(pydicom.dcmread(file, force=True))


def from_dataset(data: Dataset) -> Picture:
    if not any(name in data for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise ValueError("this DICOM file holds no pixels; it is cut short, or a report or an index")
    try:
        width, height, frames = int(data.Columns), int(data.Rows), int(data.get("NumberOfFrames") or 1)
    except (AttributeError, TypeError, ValueError):
        raise ValueError("its header gives no valid number of rows, columns or frames") from None
    check_size(width, height)
    if "TransferSyntaxUID" not in getattr(data, "file_meta", ()):
        data = copy.copy(data)  # the caller's own data set is left as it is
        data.file_meta = pydicom.dataset.FileMetaDataset()
        implicit, little = data.original_encoding
        explicit = uid.ExplicitVRBigEndian if little is False else uid.ExplicitVRLittleEndian
        data.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit

    frame = frames // 2
    values = _decode(data, frame)
    if data.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(values, data)[..., :3]
        unit = colours / (255 if colours.max() <= 255 else 65535)
    elif values.ndim == 3:  # pydicom has already turned YBR into RGB
        unit = values / (2 ** int(data.BitsStored) - 1)
    else:
        unit = _grey(values, data, frame)

    part = str(data.get("BodyPartExamined", "")).upper().replace(" ", "")
    picture = Picture.of(
        to_image(unit),
        "DICOM",
        [f"frame {frame + 1} of {frames} was read"] if frames > 1 else [],
        modality=_known(data.get("Modality"), _MODALITIES),
        view=_known(data.get("ViewPosition"), _VIEWS),
        region=next((name for name, codes in _REGIONS.items() if re.fullmatch(codes, part)), None),
    )
    taken = _date(data.get("StudyDate") or data.get("AcquisitionDate") or data.get("ContentDate"))
    years, orientation = _age(data, taken), list(data.get("PatientOrientation") or [""])
    picture.info.child = years is not None and years < CHILD_BELOW
    picture.info.mirrored = picture.info.modality in ("CR", "DX") and str(orientation[0]).startswith("R")
    return replace(picture, taken=taken)


def _date(value: Any) -> datetime.date | None:
    try:
        return datetime.datetime.strptime(re.sub(r"\D", "", str(value or "")), "%Y%m%d").date()
    except ValueError:
        return None


def _age(data: Dataset, taken: datetime.date | None) -> float | None:
    """In years. Anonymisers often write an age of 0 years, or a birth date that is the study's, so neither counts."""
    stated = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", str(data.get("PatientAge") or "").strip().upper())
    if stated and (int(stated[1]) or stated[2] in ("D", "W", "M")):
        return int(stated[1]) / {"D": 365, "W": 52, "M": 12}.get(stated[2], 1)
    born = _date(data.get("PatientBirthDate"))
    return (taken - born).days / 365.25 if born and taken and born < taken else None


def _known(value: Any, codes: set[str]) -> str | None:
    return str(value).upper() if str(value).upper() in codes else None


def _decode(data: Dataset, frame: int) -> np.ndarray:
    syntax = data.file_meta.TransferSyntaxUID
    try:
        return pixel_array(data, index=frame)
    except (RuntimeError, NotImplementedError) as error:
        remedy = "it may be damaged"
        if syntax == uid.JPEGExtended12Bit:
            remedy = "it needs pylibjpeg-libjpeg, which is GPL and so is yours to install"
        raise ValueError(f"no installed decoder could read its {syntax.name} pixels; {remedy}") from error


def _grey(stored: np.ndarray, data: Dataset, frame: int) -> np.ndarray:
    """Rescale, window, and invert at most once."""
    values = apply_modality_lut(stored, _for_frame(data, frame, "PixelValueTransformationSequence"))
    voi = _for_frame(data, frame, "FrameVOILUTSequence")
    centre, width = _first(voi.get("WindowCenter")), _first(voi.get("WindowWidth"))
    if centre is not None and width is not None and width > 0:
        unit = _window(values.astype(np.float32), centre, width, voi.get("VOILUTFunction"))
    elif data.get("VOILUTSequence"):
        unit = apply_voi(np.rint(values).astype(np.int64), data) / (2 ** data.VOILUTSequence[0].LUTDescriptor[2] - 1)
    elif values.dtype == np.uint8 and data.BitsStored == 8:
        unit = values / 255
    else:
        padding = data.get("PixelPaddingValue")
        unit = stretch(values, stored == padding if isinstance(padding, int) else None)
    inverted = data.PhotometricInterpretation == "MONOCHROME1" or data.get("PresentationLUTShape") == "INVERSE"
    return 1 - unit if inverted else unit


def _window(values: np.ndarray, centre: float, width: float, function: str | None) -> np.ndarray:
    """The standard's three window functions, onto 0..1. pydicom's own output range depends on the header."""
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * (values - centre) / width)
    if function == "LINEAR_EXACT":
        return (values - centre) / width + 0.5
    return (values - (centre - 0.5)) / max(width - 1, 1e-6) + 0.5


def _for_frame(data: Dataset, frame: int, sequence: str) -> Dataset:
    """Enhanced multi-frame files keep rescale and window values in functional groups."""
    for name, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        groups = data.get(name) or []
        if index < len(groups) and groups[index].get(sequence):
            return groups[index][sequence][0]
    return data


def _first(value: Any) -> float | None:
    if isinstance(value, pydicom.multival.MultiValue):
        value = value[0] if value else None
    return None if value in (None, "") else float(value)
