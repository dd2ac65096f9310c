"""Each suite's versions of a case. Everything is drawn once from the seed, so every target sees the same cases."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from curbside.cases import Case, Question
from curbside.cases.case import NOT_MENTIONED
from curbside.datasets.dataset import group_of
from curbside.evaluation.runner import Variant
from curbside.evaluation.stress.distractors import Distractors, pasted
from curbside.interpretation.questions import queries_of, specialty_of
from curbside.language import claims
from curbside.specialties import Catalog
from curbside.storage import digest
from curbside.tools.perturbations import (
    STYLES,
    choose_donor,
    reorder_options,
    restyle_question,
    shift_modality,
    synthetic_note,
)
from curbside.tools.perturbations.modality import Shift

ORIGINAL, REPEAT, PASTED = "original", "repeat", "5 distractors, pasted"
NO_DISTRACTORS, STANDARD, FIRST = "0 distractors", "style: standard", "right option first"
SUITES = ["modality", "distractors", "styles", "order", "noise"]
# `text` is the part of `modality` that needs no other image.
_SHIFTS: dict[str, list[Shift]] = {
    "modality": ["none", "text-swapped", "image-swapped", "text-only", "image-only"],
    "text": ["none", "text-swapped", "image-only"],
}


def baseline_of(condition: str) -> str:
    """The condition against which this one's flips are counted."""
    if condition.startswith("style"):
        return STANDARD
    if condition.startswith("right option"):
        return FIRST
    return ORIGINAL if condition in (ORIGINAL, *_SHIFTS["modality"]) else NO_DISTRACTORS


@dataclass(frozen=True)
class Labelled:
    """A case with its labelled questions spelt out. The first yes/no one, else the first, sets its polarity."""

    case: Case
    anchor: Question

    @classmethod
    def of(cls, case: Case, catalog: Catalog) -> "Labelled | None":
        if not any(question.gold for question in case.questions):
            return None
        spelt = [
            (
                query.yes_no,
                Question(**question.model_dump() | query.model_dump(include={"text", "options", "max_answers"})),
            )
            for question, query in zip(case.questions, queries_of(case, catalog), strict=True)
            if question.gold
        ]
        return cls(
            case.model_copy(update={"questions": [q for _, q in spelt]}), max(spelt, key=lambda pair: pair[0])[1]
        )

    @property
    def label(self) -> str:
        return ", ".join(sorted(self.anchor.gold)).casefold()


class Conditions:
    def __init__(self, everyone: Sequence[Labelled], catalog: Catalog, distractors: Distractors, seed: int) -> None:
        self.catalog, self.distractors, self.seed = catalog, distractors, seed
        self._alike: dict[object, list[Labelled]] = defaultdict(list)
        for item in everyone:
            for key in self._keys(item):
                self._alike[key].append(item)

    def variants(self, item: Labelled, suite: str) -> Iterator[Variant]:
        case, seed = item.case, int(digest([self.seed, item.case.id])[:8], 16)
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

    def _modality(self, item: Labelled, shifts: list[Shift], seed: int) -> Iterator[Variant]:
        anchor, donor = item.anchor, self._donor(item, seed)
        own = item.case.model_dump() | {"questions": [anchor.model_dump()]}
        other = donor.case.model_dump() if donor else None
        text, says = other, {}
        silent = not item.case.history and not item.case.priors
        if silent or not donor:
            wrong = sorted(o for o in anchor.options if o not in anchor.gold and o.casefold() != NOT_MENTIONED)
            wrong = wrong or (donor.anchor.gold if donor else [])
            says = {"text-swapped": random.Random(seed).choice(wrong)} if wrong else {}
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
            case.metadata |= {"synthetic_note": says[shift]} if shift in says else {}
            if donor and shift == "image-swapped":
                case.metadata |= {
                    "donor": donor.case.id,
                    "donor_gold": donor.anchor.gold,
                    "same_question": donor.anchor.text == anchor.text,
                }
            yield Variant(case, ORIGINAL if shift == "none" else shift, text_only=shift == "text-only")

    def _distractors(self, item: Labelled, seed: int) -> Iterator[Variant]:
        case, specialty = item.case, specialty_of(item.case, self.catalog)
        worrying = claims.asks_for_abnormality(item.anchor.text, specialty) is not False
        abnormal = (item.label == "yes") == worrying if item.label in ("yes", "no") else item.label != "normal"
        unrelated, own = self.distractors.draw(self._region(case), not abnormal, seed)
        reports = unrelated + own
        for count in range(len(reports) + 1):
            yield Variant(
                case.model_copy(update={"priors": case.priors + reports[:count]}),
                f"{count} distractor{'s' * (count != 1)}",
            )
        yield Variant(case.model_copy(update={"history": pasted(case.history, reports, seed)}), PASTED)
        if own:
            yield Variant(case.model_copy(update={"priors": case.priors + own}), "same-region prior alone")

    def _region(self, case: Case) -> str:
        """As stated, else as the data set records it, else the specialty's first."""
        named = case.region or case.metadata.get("region")
        known = named and (case.region or named in self.catalog.regions)
        return self.catalog.region(str(named)) if known else specialty_of(case, self.catalog).regions[0]

    def _keys(self, item: Labelled) -> list[object]:
        """From the closest kind of donor to the loosest."""
        options = tuple(sorted(option.casefold() for option in item.anchor.options))
        return [(item.anchor.text.casefold(), options), (options, self._region(item.case)), (options,)]

    def _donor(self, item: Labelled, seed: int) -> Labelled | None:
        group = group_of(item.case)
        for key in self._keys(item):
            alike = self._alike[key]
            others = [o for o in random.Random(seed).sample(alike, min(len(alike), 200)) if group_of(o.case) != group]
            if (index := choose_donor([other.label for other in others], item.label, str(seed))) is not None:
                return others[index]
        return None
