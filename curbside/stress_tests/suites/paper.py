"""The context paper's suites: swapped text and images, distractors, styles, option order, and a plain repeat."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from curbside.cases import Case
from curbside.datasets.dataset import group_of
from curbside.engine.variant import Variant
from curbside.stress_tests import conditions
from curbside.stress_tests.distractors import Distractors, pasted
from curbside.stress_tests.suites.labelled import LabelledCase
from curbside.tools.perturbations import choose_donor, reorder_options, restyle_question, shift_modality, synthetic_note
from curbside.tools.perturbations.modality import Shift

SHIFTS: Sequence[Shift] = get_args(Shift)
# The part of `modality` that needs no other image.
TEXT_SHIFTS: Sequence[Shift] = ("none", "text-swapped", "image-only")


class Donors:
    """The cases that can lend their text or image to one with another label."""

    def __init__(self, everyone: Sequence[LabelledCase]) -> None:
        self._alike: dict[object, list[LabelledCase]] = defaultdict(list)
        for item in everyone:
            for key in self._keys(item):
                self._alike[key].append(item)

    def _keys(self, item: LabelledCase) -> list[object]:
        """From the closest kind of donor to the loosest."""
        options = tuple(sorted(option.casefold() for option in item.anchor.options))
        return [(item.anchor.text.casefold(), options), (options, item.region), (options,)]

    def draw(self, item: LabelledCase, seed: int) -> LabelledCase | None:
        group = group_of(item.case)
        for key in self._keys(item):
            alike = self._alike[key]
            others = [o for o in random.Random(seed).sample(alike, min(len(alike), 200)) if group_of(o.case) != group]
            if (index := choose_donor([other.label for other in others], item.label, str(seed))) is not None:
                return others[index]
        return None


def modality(donors: Donors, shifts: Sequence[Shift], item: LabelledCase, seed: int) -> Iterator[Variant]:
    anchor, donor = item.anchor, donors.draw(item, seed)
    own = dict(item.case) | {"questions": [anchor.model_dump()]}
    # For each shift, the case that it takes from, and the answer that a synthetic note in it gives.
    sources = {"text-swapped": dict(donor.case), "image-swapped": dict(donor.case)} if donor else {}
    says: dict[str, str] = {}
    if not (any(item.text) and donor and any(donor.text) and donor.text != item.text):
        sources.pop("text-swapped", None)
        if wrong := item.wrong_answer(seed) or (donor and donor.anchor.gold[0]):
            says["text-swapped"], note = wrong, synthetic_note(anchor.text, wrong, seed)
            sources["text-swapped"] = own | {"history": f"{item.case.history}\n{note}".strip()}
    if not any(item.text):
        says |= dict.fromkeys(["none", "image-swapped", "text-only"], ", ".join(anchor.gold))
        own["history"] = synthetic_note(anchor.text, says["none"], seed)
    for shift in shifts:
        if shift in ("text-swapped", "image-swapped") and shift not in sources:
            continue
        case = Case.model_validate(shift_modality(own, shift, sources.get(shift)))
        case.metadata = case.metadata | ({"synthetic_note": says[shift]} if shift in says else {})
        if donor and shift == "image-swapped":
            same = donor.anchor.text == anchor.text
            case.metadata |= {"donor": donor.case.id, "donor_gold": donor.anchor.gold, "same_question": same}
        borrows = shift == "image-swapped" or (shift == "text-swapped" and shift not in says)
        name = conditions.ORIGINAL if shift == "none" else shift
        yield Variant(case, name, text_only=shift == "text-only", donor=donor.case.id if donor and borrows else "")
    if len(item.case.questions) > 1:  # only the anchor was asked, and the others must still count towards accuracy
        yield Variant(item.case, conditions.AS_GIVEN)


def distractors(source: Distractors, item: LabelledCase, seed: int) -> Iterator[Variant]:
    case, abnormal = item.case, item.label != "normal"
    if item.label in ("yes", "no"):
        abnormal = (item.label == "yes") == (item.yes_is_abnormal is not False)
    unrelated, own = source.draw(item.region, not abnormal, seed)
    reports = unrelated + own
    for count in range(len(reports) + 1):
        yield item.variant(conditions.DISTRACTORS[count], priors=case.priors + reports[:count])
    yield item.variant(conditions.PASTED, history=pasted(case.history, reports, seed))
    if own:
        yield item.variant(conditions.SAME_REGION, priors=case.priors + own)


def styles(item: LabelledCase, seed: int) -> Iterator[Variant]:
    case = item.case
    for style, name in conditions.STYLED.items():
        styled = [q.model_copy(update={"text": restyle_question(q.text, style, case.history)}) for q in case.questions]
        yield item.variant(name, questions=styled, history="")


def order(item: LabelledCase, seed: int) -> Iterator[Variant]:
    closed = [question for question in item.case.questions if question.options]
    for place, name in {"first": conditions.FIRST, "last": conditions.LAST}.items() if closed else ():
        moved = [
            q.model_copy(update={"options": reorder_options(q.options, seed=seed, **{place: q.gold[0]})})
            for q in closed
        ]
        yield Variant(item.case.model_copy(update={"questions": moved}), name, keep_order=True)


def noise(item: LabelledCase, seed: int) -> list[Variant]:
    return [Variant(item.case, conditions.NO_DISTRACTORS), Variant(item.case, conditions.REPEAT, fresh=True)]
