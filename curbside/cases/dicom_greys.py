"""A DICOM file's stored values as greys from 0 to 1: rescaled, windowed, and inverted at most once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue

from curbside.cases.pixels import stretch
from curbside.cases.windows import HEADER, Viewing, Window, parse_window
from curbside.errors import InputError

# A header's window that leaves less than this share of the grey scale is a mistake.
_LEAST_RANGE = 0.12


@dataclass
class Greys:
    unit: np.ndarray
    window: Window | None = None
    notes: list[str] = field(default_factory=list)


def greys(stored: np.ndarray, data: Dataset, frame: int, viewing: Viewing, region: str | None) -> Greys:
    rescale = for_frame(data, frame, "PixelValueTransformationSequence")
    values, padding = _rescaled(stored, rescale), _padding(stored, data)
    voi = for_frame(data, frame, "FrameVOILUTSequence")
    window = parse_window(viewing.window) if viewing.window else None
    if window and window.in_hounsfield_units and not _in_hounsfield_units(data, rescale):
        raise InputError(f"The {window.name} window is in Hounsfield units, which an image lacks. Leave it out.")
    if not viewing.window and _in_hounsfield_units(data, rescale):
        window = viewing.for_ct(values, region, len(numbers(voi.get("WindowCenter"))))
    if window:
        shown = Greys(_window(values, window.centre, window.width, None), window)
    else:
        shown = _as_the_header_says(values, padding, voi, stored.dtype == np.uint8 and data.BitsStored == 8)
        if _is_washed_out(shown.unit, values, padding) and (viewing.window or "").casefold() != HEADER and shown.window:
            shown = Greys(
                stretch(values, padding), notes=["its own window hid nearly everything, so its greys were stretched"]
            )
    if data.PhotometricInterpretation == "MONOCHROME1" or data.get("PresentationLUTShape") == "INVERSE":
        shown.unit = 1 - shown.unit
    if "PixelPaddingRangeLimit" in data:
        shown.unit = np.where(padding, 0, shown.unit)
    return shown


def for_frame(data: Dataset, frame: int, sequence: str) -> Dataset:
    """Enhanced multi-frame files keep much of their header in functional groups."""
    for name, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        groups = data.get(name) or []
        if index < len(groups) and groups[index].get(sequence):
            return groups[index][sequence][0]
    return data


def numbers(value: Any) -> list[float]:
    """A header's value as a list. An empty one, or one that is no number, gives none."""
    try:
        found = [float(item) for item in (value if isinstance(value, MultiValue | list) else [value])]
    except (TypeError, ValueError):
        return []
    return found if np.isfinite(found).all() else []


def is_localizer(data: Dataset) -> bool:
    return any(word in str(data.get("ImageType", "")).upper() for word in ("LOCALIZER", "SCOUT", "TOPOGRAM"))


def _in_hounsfield_units(data: Dataset, rescale: Dataset) -> bool:
    stated = bool(numbers(rescale.get("RescaleIntercept"))) or data.get("PixelRepresentation") == 1
    kind = str(rescale.get("RescaleType") or "HU").upper()
    return data.get("Modality") == "CT" and stated and kind.startswith("HU") and not is_localizer(data)


def _rescaled(stored: np.ndarray, rescale: Dataset) -> np.ndarray:
    if table := _table(rescale.get("ModalityLUTSequence")):
        return _looked_up(stored, *table[:2])
    slope, intercept = (next(iter(numbers(rescale.get(name))), 0) for name in ("RescaleSlope", "RescaleIntercept"))
    return stored.astype(np.float32) * (slope or 1) + intercept


def _padding(stored: np.ndarray, data: Dataset) -> np.ndarray:
    ends = numbers(data.get("PixelPaddingValue")) + numbers(data.get("PixelPaddingRangeLimit"))
    return (stored >= min(ends)) & (stored <= max(ends)) if ends else np.zeros(stored.shape, bool)


def _as_the_header_says(values: np.ndarray, padding: np.ndarray, voi: Dataset, eight_bit: bool) -> Greys:
    centres, widths = numbers(voi.get("WindowCenter")), numbers(voi.get("WindowWidth"))
    if centres and widths and widths[0] > 0:
        unit = _window(values, centres[0], widths[0], voi.get("VOILUTFunction"))
        return Greys(unit, Window("header's", centres[0], widths[0]))
    if table := _table(voi.get("VOILUTSequence")):
        entries, first, bits = table
        window = Window("header's", first + len(entries) / 2, len(entries))
        if entries.max() < 2**bits:
            return Greys(_looked_up(values, entries, first) / (2**bits - 1), window)
        note = "its grey table holds larger values than its header says, so its greys were stretched"
        return Greys(_looked_up(values, entries, first) / entries.max(), window, [note])
    return Greys(values / 255 if eight_bit and values.min() >= 0 and values.max() <= 255 else stretch(values, padding))


def _is_washed_out(unit: np.ndarray, values: np.ndarray, padding: np.ndarray) -> bool:
    step = max(1, max(unit.shape) // 512)
    kept = ~padding[::step, ::step]
    shown, own = np.clip(unit[::step, ::step][kept], 0, 1), values[::step, ::step][kept]
    if not own.size:
        return False
    shown_range, own_range = (np.ptp(np.percentile(each, [0.2, 99.8])) for each in (shown, own))
    return shown_range < _LEAST_RANGE < own_range


def _table(sequence: Any) -> tuple[np.ndarray, int, int] | None:
    """A look-up table's entries, first input and bits. pydicom's own misreads several kinds that are in use."""
    descriptor, raw = (sequence[0].get(name) for name in ("LUTDescriptor", "LUTData")) if sequence else (None, None)
    if len(described := numbers(descriptor)) != 3 or not raw:
        return None
    count, first, bits = (int(number) for number in described)
    count = count % 2**16 or 2**16
    if isinstance(raw, bytes):
        order = ">" if sequence[0].original_encoding[1] is False else "<"
        entries = np.frombuffer(raw, f"{order}u2", count) if len(raw) >= 2 * count else np.frombuffer(raw, np.uint8)
    else:
        entries = np.array(numbers(raw))
    return (entries[:count].astype(np.float32), first, min(max(bits, 1), 16)) if len(entries) else None


def _looked_up(values: np.ndarray, entries: np.ndarray, first: int) -> np.ndarray:
    return entries[np.clip(np.rint(values.astype(np.float32)) - first, 0, len(entries) - 1).astype(np.intp)]


def _window(values: np.ndarray, centre: float, width: float, function: str | None) -> np.ndarray:
    """The standard's three window functions, onto 0..1. pydicom's own output range depends on the header."""
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * (values - centre) / width)
    if function == "LINEAR_EXACT":
        return (values - centre) / width + 0.5
    return (values - (centre - 0.5)) / max(width - 1, 1e-6) + 0.5
