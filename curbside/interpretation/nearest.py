"""A second reading of a question that no rule understood: the example questions nearest to it in meaning."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from curbside.config import read_toml
from curbside.specialties import Specialty

Embed = Callable[[Sequence[str]], np.ndarray]
# Taking a question for management costs only its answer, so less likeness is enough for that.
_LIKENESS = {"management": 0.4}
_LIKENESS_OTHERWISE = 0.55
_LIKE_A_REVERSAL = 0.58


@cache
def _general() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("examples.toml"))


def nearest(text: str, specialty: Specialty, region: str | None, embed: Embed) -> str:
    """An intent, or the id of one of the specialty's questions."""
    examples = [
        (kind, text)
        for table in (_general()["intents"], specialty.question_examples)
        for kind in table
        for text in table[kind]
    ]
    examples += [("other", t.text) for t in specialty.questions.values() if not t.finding and t.intent != "diagnosis"]
    likeness = embed([example for _, example in examples]) @ embed([text])[0]
    kind = examples[int(likeness.argmax())][0]
    if kind in specialty.questions and region and not specialty.questions[kind].applies_to(region):
        return "other"
    return kind if likeness.max() >= _LIKENESS.get(kind, _LIKENESS_OTHERWISE) else "other"


def might_reverse(words: Sequence[str], embed: Embed) -> bool:
    """Whether any of these words is near in meaning to one that denies, doubts or dismisses."""
    return bool((embed(_general()["reversing"]) @ embed(words).T).max() >= _LIKE_A_REVERSAL)
