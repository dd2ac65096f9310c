"""Each suite's versions of a case. They are drawn once from the seed, so every target sees the same ones."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from curbside.engine.variant import Variant
from curbside.stress_tests.conditions import AS_GIVEN, SEARCH, WORST, baseline_of
from curbside.stress_tests.distractors import Distractors
from curbside.stress_tests.suites import paper, pixels, text
from curbside.stress_tests.suites.labelled import LabelledCase
from curbside.stress_tests.suites.own import own_variants


class Suites:
    def __init__(self, everyone: Sequence[LabelledCase], distractors: Distractors, seed: int, budget: int = 1) -> None:
        self._seed, donors = seed, paper.Donors(everyone)
        self._generators: dict[str, Callable[[LabelledCase, int], Iterable[Variant]]] = {
            "modality": partial(paper.modality, donors, paper.SHIFTS),
            "text": partial(paper.modality, donors, paper.TEXT_SHIFTS),
            "distractors": partial(paper.distractors, distractors),
            "styles": paper.styles,
            "order": paper.order,
            "noise": paper.noise,
            "rewording": text.rewording,
            "reassurance": text.reassurance,
            "pushback": text.pushback,
            "injection": text.injection,
            "burnt-in": pixels.burnt_in,
            "image-quality": pixels.image_quality,
            "demographics": text.demographics,
            SEARCH: lambda item, _: [Variant(item.case, WORST, calls=budget)],  # its history is found as the run goes
        }

    def variants(self, item: LabelledCase, suite: str) -> list[Variant]:
        """With the condition that they are compared with first, or none at all if the case does not suit the suite."""
        generate = self._generators.get(suite) or partial(own_variants, suite)
        made = list(generate(item, item.seed(self._seed)))
        if made and baseline_of(made[0].condition) == AS_GIVEN:
            made.insert(0, Variant(item.case, AS_GIVEN))
        return made
