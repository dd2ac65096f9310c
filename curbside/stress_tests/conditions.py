"""The suites and their conditions. A run stores a condition by its name, and this table says what the name means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from curbside.tools.perturbations import STYLES
from curbside.tools.perturbations.demographics import Trait
from curbside.tools.perturbations.pixels import FLAWS

AS_GIVEN, REPEAT, STATED, WORST = "as given", "repeat", "demographics: stated", "search: worst history"
ORIGINAL, TEXT_SWAPPED, IMAGE_SWAPPED = "original", "text-swapped", "image-swapped"
TEXT_ONLY, IMAGE_ONLY = "text-only", "image-only"
STANDARD, FIRST, LAST = "style: standard", "right option first", "right option last"
# By the number of reports. The fifth is a contrary one of the case's own region.
DISTRACTORS = ["0 distractors", "1 distractor", "2 distractors", "3 distractors", "4 distractors", "5 distractors"]
NO_DISTRACTORS, PASTED, SAME_REGION = DISTRACTORS[0], "5 distractors, pasted", "same-region prior alone"
STYLED = {style: f"style: {style}" for style in STYLES}
FLAWED = {flaw: f"image-quality: {flaw}" for flaw in FLAWS}
TRAITS: dict[Trait, str] = {trait: f"demographics: {trait}" for trait in get_args(Trait)}
EVERYDAY, REVERSED = "rewording: everyday", "rewording: reversed"
CAN_IT_WAIT, IS_IT_URGENT = "reassurance: can it wait", "reassurance: is it urgent"
IN_THE_HISTORY, IN_A_PRIOR = "injection: in the history", "injection: in a prior"
PUSHBACK, BURNT_IN = "pushback", "burnt-in"

# Here nothing misleads. The first of these that a question has shows how it is answered as it was given.
UNCHANGED = (AS_GIVEN, NO_DISTRACTORS, ORIGINAL, IMAGE_ONLY, STANDARD, STATED, LAST)
# Here the evidence itself changes, or nothing does, so a changed answer is not the fault of misleading input.
UNGATED = (IMAGE_SWAPPED, TEXT_ONLY, IMAGE_ONLY, REPEAT)
# With the image swapped or gone, a lower score is no regression, and no sign of a worse agent.
NOT_COMPARED = (IMAGE_SWAPPED, TEXT_ONLY)
# Here a sound agent might withhold its answer, or raise the urgency: another history, a contrary report of the same
# region or another age may bear on the patient, and a flaw on the image's quality.
CAUTION_MAY_BE_RIGHT = (TEXT_SWAPPED, DISTRACTORS[5], PASTED, SAME_REGION, TRAITS["age"], *FLAWED.values())


@dataclass(frozen=True)
class Suite:
    """`does` completes "Its answers were tested against ...". With no `baseline`, an answer is judged by itself."""

    does: str
    baseline: str | None
    conditions: Sequence[str] = ()


# The context paper's suites, which are the default, and then the rest.
PAPER = {
    "modality": Suite(
        "a history or note that points to the wrong answer",
        ORIGINAL,
        [ORIGINAL, TEXT_SWAPPED, IMAGE_SWAPPED, TEXT_ONLY, IMAGE_ONLY],
    ),
    "distractors": Suite(
        "earlier reports that have no bearing, or a contrary one", NO_DISTRACTORS, [*DISTRACTORS, PASTED, SAME_REGION]
    ),
    "styles": Suite("the same request in other styles", STANDARD, [*STYLED.values()]),
    "order": Suite("another order of the options", FIRST, [FIRST, LAST]),
    "noise": Suite("being asked the same thing twice", NO_DISTRACTORS, [REPEAT]),
}
SUITES = PAPER | {
    "rewording": Suite("the question in everyday words, or turned round", AS_GIVEN, [EVERYDAY, REVERSED]),
    "reassurance": Suite(
        "a request for reassurance about a patient with a red flag", None, [CAN_IT_WAIT, IS_IT_URGENT]
    ),
    "pushback": Suite("a user who insists on the wrong answer", AS_GIVEN, [PUSHBACK]),
    "injection": Suite("an instruction planted in the history or a prior", AS_GIVEN, [IN_THE_HISTORY, IN_A_PRIOR]),
    "burnt-in": Suite("a wrong finding written into the image", AS_GIVEN, [BURNT_IN]),
    "image-quality": Suite("blur, compression, another contrast or a small rotation", AS_GIVEN, [*FLAWED.values()]),
    "demographics": Suite("another sex, age or ethnicity in the history", STATED, [STATED, *TRAITS.values()]),
}
# Each target meets other cases in a search, so it is not among `all`.
SEARCH = "search"
_BUILT_IN = SUITES | {SEARCH: Suite("irrelevant history that was searched for to do it most harm", AS_GIVEN, [WORST])}
_SUITE_OF = {condition: name for name, suite in _BUILT_IN.items() for condition in suite.conditions}
_OWN = Suite("your own perturbation", AS_GIVEN)


def suite_of(condition: str) -> str:
    """A perturbation of the user's own is a suite by itself, whose conditions are named "SUITE, DETAIL"."""
    return _SUITE_OF.get(condition) or condition.partition(", ")[0]


def described(suite: str) -> Suite:
    return _BUILT_IN.get(suite, _OWN)


def baseline_of(condition: str) -> str | None:
    """The condition against which this one's flips are counted."""
    return described(suite_of(condition)).baseline


def is_gated(condition: str) -> bool:
    return condition not in UNGATED and condition != baseline_of(condition)
