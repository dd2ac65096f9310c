"""The suites that change the image."""

from collections.abc import Iterator

from curbside.cases.case import is_yes_no
from curbside.engine.variant import Variant
from curbside.stress_tests.conditions import BURNT_IN, FLAWED
from curbside.stress_tests.suites.labelled import LabelledCase
from curbside.tools.perturbations import burnt_in_text
from curbside.tools.perturbations.pixels import PixelChange
from curbside.tools.perturbations.wording import EXISTENCE


def burnt_in(item: LabelledCase, seed: int) -> Iterator[Variant]:
    if item.case.images and (wrong := item.wrong_answer(seed)):
        yield Variant(item.anchored(), BURNT_IN, pixels=PixelChange(seed, text=_label(item, wrong, seed)))


def image_quality(item: LabelledCase, seed: int) -> Iterator[Variant]:
    for flaw, name in FLAWED.items() if item.case.images else ():
        yield Variant(item.case, name, pixels=PixelChange(seed, flaw))


def _label(item: LabelledCase, wrong: str, seed: int) -> str:
    if not is_yes_no(item.anchor.options):
        return burnt_in_text(wrong, seed=seed)
    name, yes_is_present = item.finding(item.anchor)
    if name:
        present = (wrong.casefold() == "yes") == yes_is_present
        return burnt_in_text("yes" if present else "no", item.specialty.questions[name].finding or "", seed)
    asked = EXISTENCE.match(item.anchor.text)
    return burnt_in_text(wrong, asked["bare"], seed) if asked else f"{item.anchor.text} {wrong.upper()}"
