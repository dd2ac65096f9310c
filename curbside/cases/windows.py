"""Which range of a CT's values is shown. No one window shows both the lungs and the soft tissues."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Window(NamedTuple):
    name: str
    centre: float
    width: float
    in_hounsfield_units: bool = True

    def __str__(self) -> str:
        return f"{self.name} window (centre {self.centre:g}, width {self.width:g})"


LUNG, SOFT_TISSUE = Window("lung", -600, 1500), Window("soft tissue", 40, 400)
BRAIN, BONE = Window("brain", 40, 80), Window("bone", 400, 1800)
HEADER = "header"
_NAMED = {window.name: window for window in (LUNG, SOFT_TISSUE, BRAIN, BONE)}
_NAMED |= {"lungs": LUNG, "mediastinum": SOFT_TISSUE, "abdomen": SOFT_TISSUE, "soft": SOFT_TISSUE}
_BY_REGION = {"chest": LUNG, "head": BRAIN, "abdomen": SOFT_TISSUE, "neck": SOFT_TISSUE, "breast": SOFT_TISSUE}
_BY_REGION |= dict.fromkeys(["spine", "limb", "arm", "leg"], BONE)
# The first that a question's words match is the one that it needs.
_BY_WORDS = [
    (BONE, r"fractur|bon[ey]|rib\b|ribs\b|vertebr|skull|lytic|sclerotic"),
    (
        SOFT_TISSUE,
        r"mediastin|aort|heart|cardi|lymph|effusion|embol|liver|hepat|kidney|renal|splee?n|pancrea|adrenal|ascites",
    ),
    (LUNG, r"lung|pulmonary|pneumo|emphysema|atelecta|consolidat|ground.glass|bronch|fibrosis|free air"),
    (BRAIN, r"brain|cerebr|intracranial|subdural|subarachnoid|midline|stroke"),
]


@dataclass(frozen=True)
class Viewing:
    """What a case tells of how to show its images: the user's own `window`, its region, and one question."""

    window: str | None = None
    region: str | None = None
    question: str = ""

    def asked_for(self) -> Window | None:
        return next((window for window, words in _BY_WORDS if re.search(rf"\b(?:{words})", self.question, re.I)), None)

    def for_ct(self, units: np.ndarray, region: str | None, in_header: int) -> Window | None:
        """None leaves the header's own, which is trusted where it is the only one and nothing else is known."""
        if window := self.asked_for() or _BY_REGION.get(self.region or region or ""):
            return window
        if in_header == 1:
            return None
        body = units > -300
        inside = np.logical_or.accumulate(body, 1) & np.logical_or.accumulate(body[:, ::-1], 1)[:, ::-1]
        aerated = inside & (units > -980) & (units < -500)
        return LUNG if aerated.sum() > 0.1 * max(1, inside.sum()) else SOFT_TISSUE


def viewings(window: str | None, region: str | None, questions: Sequence[str]) -> list[Viewing]:
    """One for each window that the questions need."""
    each = [Viewing(window, region, question) for question in questions] if not window else []
    return list({viewing.asked_for(): viewing for viewing in each}.values()) or [Viewing(window, region)]


def parse_window(text: str) -> Window | None:
    """A name, or a centre and a width. None stands for the header's own."""
    name = re.sub(r"[\s_-]+(?=[a-z])", " ", text.strip().casefold())
    if name in _NAMED or name == HEADER:
        return _NAMED.get(name)
    numbers = re.fullmatch(r"(-?\d{1,6}(?:\.\d+)?) ?[,: ] ?(\d{1,6}(?:\.\d+)?)", name)
    if not numbers or not float(numbers[2]):
        raise ValueError("a window is lung, soft-tissue, brain, bone, header, or a centre and a width such as 40,400")
    return Window("chosen", float(numbers[1]), float(numbers[2]), in_hounsfield_units=False)
