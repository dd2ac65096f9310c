"""What an image needs and what is wrong with it, and its repair. A repair stands only if a second look bears it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image, ImageOps
from pydantic import BaseModel

from curbside.cases.faults import FAULTS, MIRRORED
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.checking import geometry
from curbside.checking.model import CUT_OFF, KINDS, TURNS, CheckModel

# Dark skin in good light still has highlights, so darkness goes by the level of the brightest pixels.
_DARK = 120
_FEWEST_PIXELS = {"skin": 128, "chest": 160}
Repair = Literal["cut_out", "split", "inverted", "turned"]
_SIGNS: dict[Repair, str] = {"cut_out": "framed", "split": "pair", "inverted": "negative"}
_MOST_TIMES = {"cut_out": 2, "split": 2, "inverted": 1, "turned": 1}
_UNREPAIRED = {
    "cut_out": "it may lie in a viewer's frame",
    "split": "it may hold two pictures",
    "inverted": "it may be a negative",
    "turned": "it may not be upright",
}


class Inspection(BaseModel):
    """`needs` are the repairs to try, in order. `turned_by` is in degrees anticlockwise."""

    kind: str = "scan"
    needs: list[Repair] = []
    turned_by: int = 0
    framed: bool = False
    faults: list[str] = []


@dataclass(frozen=True)
class Checker:
    """An image that is of none of the `kinds` is left alone."""

    model: CheckModel
    kinds: Sequence[str] = KINDS

    def check(self, image: Image.Image) -> Inspection:
        kind, found = self.model.judge(image)
        if kind == "scan" or kind not in self.kinds:
            return Inspection()
        if kind != "skin" and not found.keys() & {"framed", "photographed"} and _in_colour(image):
            return Inspection()  # a photo of a hand can pass for a film of one
        if kind == "skin" and "pair" in found and not geometry.has_a_seam(image):
            del found["pair"]  # two knees are one photo
        needs = [repair for repair, sign in _SIGNS.items() if sign in found]
        if turn := max(found.keys() & TURNS, key=found.__getitem__, default=None):
            needs.append("turned")
        measured = _measured(image, kind)
        faults = [code for code in FAULTS if code in [*found, *measured]]
        if kind == "skin":
            faults = _chief(faults, "framed" in found)
        surrounded = "photographed" in faults or (kind == "skin" and geometry.out_of_its_circle(image))
        if surrounded and "cut_out" not in needs:
            needs.insert(0, "cut_out")
        turned_by = 90 * TURNS.index(turn) if turn else 0
        return Inspection(kind=kind, needs=needs, turned_by=turned_by, framed="framed" in found, faults=faults)

    def repair(self, picture: Picture, verdict: Inspection) -> list[Picture]:
        """The picture with its faults, or what was made of it. A DICOM file's header says how it is to be shown."""
        info = picture.info
        for need in verdict.needs if info.format != "DICOM" and not info.unusable else []:
            if info.repairs.count(need) >= _MOST_TIMES[need]:
                continue
            parts = [(part, self.check(part)) for part in self._apply(need, picture, verdict)]
            again = _MOST_TIMES[need] == 1 and any(need in second.needs for _, second in parts)
            if any(second.kind != "scan" for _, second in parts) and not again:
                repaired = []
                for part, second in parts:
                    repaired += self.repair(_after(need, picture, part, verdict), second)
                return repaired
        return [Picture(picture.image, noted(info, verdict))]

    def _apply(self, need: Repair, picture: Picture, verdict: Inspection) -> list[Image.Image]:
        image = picture.image
        if need == "turned":
            return [image.rotate(-verdict.turned_by, expand=True)]
        if need == "inverted":
            return [ImageOps.invert(image)]
        if need == "split":
            return geometry.split_pair(image)
        inner = geometry.out_of_its_circle(image) if verdict.kind == "skin" else None
        if not inner and verdict.framed and (corners := geometry.corners_of(self.model.locate(image))) is not None:
            cut = geometry.straightened if "photographed" in verdict.faults else geometry.out_of_its_frame
            inner = cut(image, corners)
        if verdict.kind != "skin" and (inner or ("photographed" in verdict.faults and image.mode != "L")):
            inner = (inner or image).convert("L")  # a film has no colour of its own
        return [inner] if inner else []


def noted(info: ImageInfo, verdict: Inspection) -> ImageInfo:
    """The image as it is, with its faults, and with what it may need and did not get."""
    faults, notes, dicom = set(info.faults + verdict.faults), list(info.notes), info.format == "DICOM"
    if dicom:
        faults -= {MIRRORED, "photographed"}
        verdict = verdict.model_copy(update={"needs": [need for need in verdict.needs if need != "inverted"]})
    if left := [need for need in verdict.needs if need not in info.repairs and (need != "cut_out" or verdict.framed)]:
        faults -= {*CUT_OFF, MIRRORED}  # they can be judged only on one upright film
        why = "a DICOM image is shown as its header says" if dicom else "that could not be put right"
        notes.append(f"{_UNREPAIRED[left[0]]}, but {why}. If so, export the one image afresh")
    unusable = info.unusable or (
        "it seems to hold several pictures; give each its own file" if "split" in verdict.needs else None
    )
    changes = {"faults": [code for code in FAULTS if code in faults], "notes": notes, "unusable": unusable}
    return info.model_copy(update=changes)


def _after(repair: Repair, before: Picture, image: Image.Image, verdict: Inspection) -> Picture:
    """The repair is of the image as it was given, so any words on it are in view again."""
    made, info = Picture.of(image, before.info.format), before.info
    changes = made.info.model_dump(include={"id", "width", "height", "unusable", "original", "covered"}) | {
        "repairs": [*info.repairs, repair],
        "faults": ["photographed"] if "photographed" in info.faults + verdict.faults else [],
        "given": info.given or info.original or info.id,
        "notes": info.notes[:-1] if info.original else info.notes,
    }
    return Picture(made.image, info.model_copy(update=changes))


def _measured(image: Image.Image, kind: str) -> list[str]:
    if kind not in _FEWEST_PIXELS:
        return []
    levels = np.asarray(image.resize((96, 96), Image.Resampling.NEAREST).convert("RGB")).max(2)
    found = {"dark": np.percentile(levels, 98) < _DARK, "blurred": max(image.size) < _FEWEST_PIXELS[kind]}
    return [code for code, holds in found.items() if holds]


def _in_colour(image: Image.Image) -> bool:
    colours = np.asarray(image.resize((32, 32), Image.Resampling.NEAREST).convert("RGB"))
    return bool(np.percentile(np.ptp(colours, axis=2), 75) > 12)


def _chief(faults: list[str], framed: bool) -> list[str]:
    """Skin looks smooth in bad light and from afar, and only its frame tells a photo of a screen."""
    hidden = set() if framed else {"photographed"}
    if "dark" in faults:
        hidden.add("no_lesion")
    if {"dark", "bright", "distant"} & set(faults):
        hidden.add("blurred")
    return [code for code in faults if code not in hidden]
