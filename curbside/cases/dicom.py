"""DICOM to 8-bit pixels. Of the header, only known codes are kept, and whether the patient is a child or an adult."""

import copy
import datetime
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from PIL import Image
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, pixel_array

from curbside.cases.dicom_greys import Greys, for_frame, greys, is_localizer, numbers
from curbside.cases.pixels import Picture, check_size, to_image, to_srgb
from curbside.cases.windows import Viewing
from curbside.storage import digest

CHILD_BELOW, ADULT_FROM = 12, 18
_MODALITIES = {"CR", "DX", "CT", "MR", "US", "MG", "NM", "PT", "XA", "RF", "XC", "DMS", "OP", "PX", "IO", "ES", "SM"}
_VIEWS = {"AP", "PA", "LL", "RL", "RLD", "LLD", "RLO", "LLO", "LAT", "LATERAL", "CC", "MLO"}
_REGIONS = {
    "chest": "CHEST|THORAX|LUNG|HEART|RIB|MEDIASTINUM",
    "head": "HEAD|BRAIN|SKULL|ORBIT|SINUS|FACE",
    "abdomen": "ABDOMEN|PELVIS|ABDOMENPELVIS|LIVER|KIDNEY|PANCREAS|SPLEEN|COLON|BLADDER|GALLBLADDER",
    "spine": "[CTLS]?SPINE",
    "neck": "NECK|THYROID",
    "breast": "BREAST",
    "arm": "(?:UPPER|FORE)?ARM|HAND|WRIST|ELBOW|SHOULDER|HUMERUS|FINGER|THUMB|CLAVICLE|SCAPULA|ACJOINT|SCAPHOID"
    "|RADIUS|ULNA|RADIUSULNA|UP(?:PER|R|_)(?:EXTREMITY|LIMB|EXM)",
    "leg": "(?:LOWER)?LEG|KNEE|FOOT|(?:ANKLE|HIP)(?:JOINT)?|FEMUR|THIGH|TOE|CALF|TIBIA|FIBULA|TIBIAFIBULA|PATELLA"
    "|CALCANEUS|LOW(?:ER|_)(?:EXTREMITY|LIMB|EXM)",
    "limb": "EXTREMITY|LIMB",
    "skin": "SKIN",
}


def looks_like_dicom(head: bytes) -> bool:
    """True with the marker, or for a bare data set that starts in one of the first groups."""
    return head[128:132] == b"DICM" or head[:2] in (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def read_dicom(path: Path | BinaryIO, viewing: Viewing | None = None) -> Picture:
    return from_dataset(pydicom.dcmread(path, force=True), viewing)


def from_dataset(data: Dataset, viewing: Viewing | None = None) -> Picture:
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
    values, modality = _decode(data, frame), known_modality(data)
    region = _region(data, frame, modality)
    if data.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(values, data)[..., :3]
        shown = Greys(colours / (255 if colours.max() <= 255 else 65535))
    elif values.ndim == 3:  # pydicom has already turned YBR into RGB
        shown = Greys(values / (2 ** int(data.BitsStored) - 1))
    else:
        shown = greys(values, data, frame, viewing or Viewing(), region)

    image, notes = to_image(shown.unit), [f"frame {frame + 1} of {frames} was read"] if frames > 1 else []
    holders = [data, *(data.get("OpticalPathSequence") or [])]
    image.info["icc_profile"] = next(filter(None, (holder.get("ICCProfile") for holder in holders)), None)
    if (size := _square_size(data, frame, image.size)) != image.size:
        check_size(*size)
        image = image.resize(size, Image.Resampling.BICUBIC)
        notes.append("its pixels were not square, so it was resampled")
    view = _known(data.get("ViewPosition"), _VIEWS)
    picture = Picture.of(to_srgb(image), "DICOM", notes + shown.notes, modality=modality, view=view, region=region)
    if shown.window and (modality == "CT" or (viewing and viewing.window)):
        picture.info.window = str(shown.window)
    picture.info.burned_in = str(data.get("BurnedInAnnotation", "")).upper() == "YES"
    taken = _date(data.get("StudyDate") or data.get("AcquisitionDate") or data.get("ContentDate"))
    years, orientation = _age(data, taken), list(data.get("PatientOrientation") or [""])
    picture.info.child = years is not None and years < CHILD_BELOW
    picture.info.adult = years is not None and years >= ADULT_FROM
    picture.info.mirrored = picture.info.modality in ("CR", "DX") and str(orientation[0]).startswith("R")
    if _is_turned(data, orientation):
        picture.info.notes.append("its header says that it is turned from the usual display, so sides may be wrong")
    return replace(picture, taken=taken, patient=patient_of(data), localizer=is_localizer(data))


def _is_turned(data: Dataset, orientation: list[Any]) -> bool:
    if data.get("Modality") in ("CR", "DX") and len(orientation) == 2:
        return str(orientation[1])[:1] not in ("F", "")
    cosines = numbers(data.get("ImageOrientationPatient"))
    return data.get("Modality") in ("CT", "MR") and len(cosines) == 6 and min(cosines[0], cosines[4]) < -0.7


def known_modality(data: Dataset) -> str | None:
    return _known(data.get("Modality"), _MODALITIES)


def patient_of(data: Dataset) -> str:
    named = str(data.get("PatientID") or data.get("PatientName") or "").strip()
    return named and digest(named)


def _region(data: Dataset, frame: int, modality: str | None) -> str | None:
    """A photograph of a face or an arm is of its skin, and not of what lies under it."""
    anatomy = for_frame(data, frame, "FrameAnatomySequence")
    coded = anatomy.get("AnatomicRegionSequence") or data.get("AnatomicRegionSequence") or [{}]
    part, meaning = str(data.get("BodyPartExamined") or "").upper(), str(coded[0].get("CodeMeaning") or "").upper()
    if modality == "DMS" or (modality == "XC" and (part or meaning) and "EYE" not in part + meaning):
        return "skin"
    named = [part.replace(" ", ""), *re.findall(r"[A-Z]+", meaning)]
    if modality in ("CR", "DX") and "PELVIS" in named and not any("ABDOMEN" in word for word in named):
        return "leg"  # a film of the pelvis is taken for its bones
    return next((name for word in named for name, codes in _REGIONS.items() if re.fullmatch(codes, word)), None)


def _square_size(data: Dataset, frame: int, size: tuple[int, int]) -> tuple[int, int]:
    """The size at which its pixels are square. The header gives their height first, and then their width."""
    measures = for_frame(data, frame, "PixelMeasuresSequence").get("PixelSpacing")
    given = [measures, *map(data.get, ("ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio"))]
    tall, wide = next((pair for pair in map(numbers, given) if len(pair) == 2 and min(pair) > 0), (1, 1))
    if not 1.02 < max(tall / wide, wide / tall) <= 20:
        return size
    return (size[0], round(size[1] * tall / wide)) if tall > wide else (round(size[0] * wide / tall), size[1])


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
        if re.search(r"MemoryError|Unable to allocate|bad_alloc", str(error)):
            raise MemoryError from error
        remedy = "it may be damaged"
        if syntax == uid.JPEGExtended12Bit:
            remedy = "it needs pylibjpeg-libjpeg, which is GPL and so is yours to install"
        raise ValueError(f"no installed decoder could read its {syntax.name} pixels; {remedy}") from error
