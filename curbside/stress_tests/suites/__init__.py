"""Each suite's versions of a case. They are drawn once from the seed, so every target sees the same ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from curbside.engine.variant import Variant
from curbside.storage import digest
from curbside.stress_tests.conditions import AS_GIVEN, SEARCH, WORST, baseline_of, is_gated
from curbside.stress_tests.distractors import Distractors
from curbside.stress_tests.suites import pixels, text
from curbside.stress_tests.suites.labelled import LabelledCase
from curbside.stress_tests.suites.own import own_variants
from curbside.stress_tests.suites.paper import PaperSuites

_GENERATORS: dict[str, Callable[[LabelledCase, int], Iterator[Variant]]] = {
    "rewording": text.rewording,
    "reassurance": text.reassurance,
    "pushback": text.pushback,
    "injection": text.injection,
    "burnt-in": pixels.burnt_in,
    "image-quality": pixels.image_quality,
    "demographics": text.demographics,
}


class Suites:
    def __init__(self, everyone: Sequence[LabelledCase], distractors: Distractors, seed: int, budget: int = 1) -> None:
        self._paper, self._seed, self._budget = PaperSuites(everyone, distractors), seed, budget

    def variants(self, item: LabelledCase, suite: str) -> list[Variant]:
        """With the condition that they are compared with first, or none at all if the case does not suit the suite."""
        if suite == SEARCH:  # its history is found as the run goes
            return [Variant(item.case, AS_GIVEN), Variant(item.case, WORST, calls=self._budget)]
        seed = int(digest([self._seed, item.case.id])[:8], 16)
        if ":" not in suite and suite not in _GENERATORS:
            made = list(self._paper.variants(item, suite, seed))
            # These two ask only the anchor, and the other questions must still count towards accuracy.
            anchor_only = suite in ("modality", "text") and len(item.case.questions) > 1
            return [*made, Variant(item.case, AS_GIVEN)] if anchor_only else made
        made = list((_GENERATORS.get(suite) or partial(own_variants, suite))(item, seed))
        if any(baseline_of(variant.condition) == AS_GIVEN for variant in made):
            made.insert(0, Variant(item.case, AS_GIVEN))
        return made


def one_of(variants: list[Variant], turn: int) -> list[Variant]:
    """Of a suite's gated conditions, only the one whose turn it is, with what it is compared with."""
    gated = [variant for variant in variants if is_gated(variant.condition)]
    if not gated:
        return variants
    chosen = gated[turn % len(gated)]
    return [variant for variant in variants if variant.condition in (AS_GIVEN, baseline_of(chosen.condition))] + [
        chosen
    ]
