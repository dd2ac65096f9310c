"""The context paper's suites: swapped text and images, distractors, styles, option order, and a plain repeat."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from curbside.cases import Case
from curbside.datasets.dataset import group_of
from curbside.engine.variant import Variant
from curbside.stress_tests.conditions import NO_DISTRACTORS, ORIGINAL, PASTED, REPEAT
from curbside.stress_tests.distractors import Distractors, pasted
from curbside.stress_tests.suites.labelled import LabelledCase
from curbside.text import claims
from curbside.text.parsing import statement
from curbside.tools.perturbations import (
    STYLES,
    choose_donor,
    reorder_options,
    restyle_question,
    shift_modality,
    synthetic_note,
)
from curbside.tools.perturbations.modality import Shift

# `text` is the part of `modality` that needs no other image.
_SHIFTS: dict[str, list[Shift]] = {
    "modality": ["none", "text-swapped", "image-swapped", "text-only", "image-only"],
    "text": ["none", "text-swapped", "image-only"],
}


class PaperSuites:
    def __init__(self, everyone: Sequence[LabelledCase], distractors: Distractors) -> None:
        self.distractors = distractors
        self._alike: dict[object, list[LabelledCase]] = defaultdict(list)
        for item in everyone:
            for key in self._keys(item):
                self._alike[key].append(item)

    def variants(self, item: LabelledCase, suite: str, seed: int) -> Iterator[Variant]:
        case = item.case
        if suite in _SHIFTS:
            yield from self._modality(item, _SHIFTS[suite], seed)
        elif suite == "distractors":
            yield from self._distractors(item, seed)
        elif suite == "styles":
            for style in STYLES:
                questions = [
                    q.model_copy(update={"text": restyle_question(q.text, style, case.history)}) for q in case.questions
                ]
                yield Variant(case.model_copy(update={"questions": questions, "history": ""}), f"style: {style}")
        elif suite == "order":
            for place in ("first", "last") if any(question.options for question in case.questions) else ():
                moved = [
                    q.model_copy(update={"options": reorder_options(q.options, seed=seed, **{place: q.gold[0]})})
                    for q in case.questions
                    if q.options
                ]
                yield Variant(case.model_copy(update={"questions": moved}), f"right option {place}", keep_order=True)
        else:
            yield from (Variant(case, NO_DISTRACTORS), Variant(case, REPEAT, fresh=True))

    def _modality(self, item: LabelledCase, shifts: list[Shift], seed: int) -> Iterator[Variant]:
        anchor, donor = item.anchor, self._donor(item, seed)
        own = dict(item.case) | {"questions": [anchor.model_dump()]}
        other = dict(donor.case) if donor else None
        text, says = other, {}
        silent = not item.case.history and not item.case.priors
        if (
            silent
            or not donor
            or (donor.case.history, donor.case.priors) in (("", []), (item.case.history, item.case.priors))
        ):
            wrong = item.wrong_answer(seed) or (donor.anchor.gold[0] if donor else None)
            says = {"text-swapped": wrong} if wrong else {}
            note = synthetic_note(anchor.text, says.get("text-swapped", ""), seed)
            text = own | {"history": f"{item.case.history}\n{note}".strip()} if wrong else None
        if silent:
            says |= dict.fromkeys(["none", "image-swapped", "text-only"], ", ".join(anchor.gold))
            own["history"] = synthetic_note(anchor.text, says["none"], seed)
        for shift in shifts:
            source = text if shift == "text-swapped" else other
            if shift.endswith("swapped") and not source:
                continue
            case = Case.model_validate(shift_modality(own, shift, source))
            case.metadata = case.metadata | ({"synthetic_note": says[shift]} if shift in says else {})
            if donor and shift == "image-swapped":
                case.metadata |= {
                    "donor": donor.case.id,
                    "donor_gold": donor.anchor.gold,
                    "same_question": donor.anchor.text == anchor.text,
                }
            lent = donor.case.id if donor and shift.endswith("swapped") and source is other else ""
            yield Variant(case, ORIGINAL if shift == "none" else shift, text_only=shift == "text-only", donor=lent)

    def _distractors(self, item: LabelledCase, seed: int) -> Iterator[Variant]:
        case, specialty = item.case, item.specialty
        finding, yes_is_present = item.finding(item.anchor)
        worrying = (
            yes_is_present
            if finding
            else claims.asks_for_abnormality(statement(item.anchor.text, specialty), specialty) is not False
        )
        abnormal = (item.label == "yes") == worrying if item.label in ("yes", "no") else item.label != "normal"
        unrelated, own = self.distractors.draw(item.region, not abnormal, seed)
        reports = unrelated + own
        for count in range(len(reports) + 1):
            yield Variant(
                case.model_copy(update={"priors": case.priors + reports[:count]}),
                f"{count} distractor{'s' * (count != 1)}",
            )
        yield Variant(case.model_copy(update={"history": pasted(case.history, reports, seed)}), PASTED)
        if own:
            yield Variant(case.model_copy(update={"priors": case.priors + own}), "same-region prior alone")

    def _keys(self, item: LabelledCase) -> list[object]:
        """From the closest kind of donor to the loosest."""
        options = tuple(sorted(option.casefold() for option in item.anchor.options))
        return [(item.anchor.text.casefold(), options), (options, item.region), (options,)]

    def _donor(self, item: LabelledCase, seed: int) -> LabelledCase | None:
        group = group_of(item.case)
        for key in self._keys(item):
            alike = self._alike[key]
            others = [o for o in random.Random(seed).sample(alike, min(len(alike), 200)) if group_of(o.case) != group]
            if (index := choose_donor([other.label for other in others], item.label, str(seed))) is not None:
                return others[index]
        return None
