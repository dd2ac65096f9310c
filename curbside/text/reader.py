"""The trained reader: which stretches of a text it is shown, and what its scores mean."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from curbside.cases.document import Segment
from curbside.errors import InputError
from curbside.stats.logits import to_probabilities
from curbside.text.durations import durations
from curbside.text.layout import in_words
from curbside.text.sentences import HEADING

SHIPPED = Path(__file__).parent / "shipped"
EXAMPLES = Path(__file__).parent / "examples"
UNNAMED = "a possible warning sign"
FOREIGN = "not English"
INTENTS = ("finding", "diagnosis", "description", "history", "management", "comparison", "other")
REQUESTS = ("draft", "differential", "ask", "next_step", "why")
# The model compares numbers badly, so such a sign loses its share where no stated time is over so many days.
_LASTING = {"lasting cough": 21}
_LONG_WORD, _MAYBE_FOREIGN = re.compile(r"[^\W\d_]{5,}"), 0.005
_LONGEST, _OVERLAP = 400, 120
_NO, _AND = re.compile(r"\b(?:no|nil)\b", re.I), re.compile(r" and (?=\w)", re.I)
# A line that ends in one of these words was only wrapped.
_NEW_LINE = re.compile(r"(?<! or)(?<! of)(?<!,)(?<! no)(?<! any)(?<!significant)\n(?=[a-z])")

Encode = Callable[[Sequence[str]], np.ndarray]


class ReaderCard(BaseModel):
    """Its outputs are: no sign, each red flag, each emergency, not English, and each intent and request.

    `thresholds` were chosen on whole histories and questions that it was not fitted on, and `record` is of the same.
    """

    format: Literal[1] = 1
    name: str
    base: str
    red_flags: list[str]
    emergencies: list[str]
    examples: int
    thresholds: dict[str, float]
    record: dict[str, float] = {}
    credit: str = "Fitted on model-written examples, which are not clinically reviewed."


def read_card(folder: Path) -> ReaderCard:
    try:
        return ReaderCard.model_validate_json((folder / "reader.json").read_bytes())
    except (OSError, ValidationError):
        raise InputError(
            f"{folder} holds no text reader that this release can open. `curbside text fit` makes one."
        ) from None


class View(NamedTuple):
    """A stretch from `start` to `end`, in the words that the model is shown."""

    text: str
    start: int
    end: int
    pair: bool = False


class Scores(NamedTuple):
    """`name` is the likeliest sign at the urgency that the scores reach."""

    sign: float
    emergency: float
    foreign: float
    name: str


def views(segments: Sequence[Segment]) -> Iterator[View]:
    """Each segment alone, so that no neighbour can hide a sign, and each pair, since some signs take two sentences."""
    for segment in segments:
        text, start = segment.text, segment.start
        for first in range(0, max(1, len(text) - _OVERLAP), _LONGEST - _OVERLAP):
            piece = text[first : first + _LONGEST]
            for at in [0, *_fresh_starts(piece)]:
                yield View(in_words(piece[at:]), start + first + at, start + first + len(piece))
    for one, other in pairwise(segments):
        if len(one.text) + len(other.text) <= _LONGEST:
            yield View(f"{in_words(one.text)} {in_words(other.text)}", one.start, other.end, pair=True)


def _fresh_starts(text: str) -> list[int]:
    """Where a "no" may have stopped reaching: after its "and", or on a new line. What follows is read alone too."""
    if HEADING.match(text):
        return []
    denial = _NO.search(text)
    after_and = [joint.end() for joint in _AND.finditer(text, denial.end())] if denial else []
    return after_and[-6:] + [line.end() for line in _NEW_LINE.finditer(text)][:6]


@dataclass(frozen=True)
class TextReader:
    """`encode` gives the tuned model's logits. `embed` gives its base model's unit vectors."""

    card: ReaderCard
    encode: Encode
    embed: Encode

    def read(self, segments: Sequence[Segment]) -> list[tuple[View, Scores]]:
        seen = list(views(segments))
        return list(zip(seen, self.signs([view.text for view in seen]), strict=True))

    def signs(self, texts: Sequence[str]) -> list[Scores]:
        flags, names = len(self.card.red_flags), self.card.red_flags + self.card.emergencies
        found = []
        for text, logits in zip(texts, self.encode(texts) if texts else (), strict=True):
            chances = to_probabilities(logits[: 1 + len(names)])[1:]
            longest = max((time.days for time in durations(text)), default=math.inf)
            chances[[name in _LASTING and longest <= _LASTING[name] for name in names]] = 0
            emergency = float(chances[flags:].sum())
            # What is not called an emergency is still named as one, where that is by far the likeliest.
            first = flags if emergency >= self.card.thresholds["emergency"] else 0
            best = first + int(chances[first:].argmax())
            named = chances[best] >= 0.15 * chances[first:].sum()
            foreign = float(to_probabilities(logits[[1 + len(names)]])[0])
            found.append(Scores(float(chances.sum()), emergency, foreign, names[best] if named else UNNAMED))
        return found

    def intent(self, question: str) -> str | None:
        """An intent or a request, or None where it is not sure."""
        kinds = INTENTS + REQUESTS
        chances = to_probabilities(self.encode([question])[0, -len(kinds) :])
        return kinds[int(chances.argmax())] if chances.max() >= self.card.thresholds["intent"] else None

    def is_foreign(self, text: str, scores: Scores | None = None) -> bool:
        """A word or two give the model little to go by, so less will do if its examples have none of them."""
        chance = (scores or self.signs([text])[0]).foreign
        if chance >= self.card.thresholds["foreign"]:
            return True
        long_words = _LONG_WORD.findall(text.casefold())
        in_doubt = chance >= _MAYBE_FOREIGN and len(text.split()) <= 3 and long_words
        return bool(in_doubt) and _english_words().isdisjoint(long_words)


@cache
def _english_words() -> frozenset[str]:
    texts = (file.read_text(encoding="utf-8") for file in EXAMPLES.glob("*.txt") if file.stem != "languages")
    return frozenset(word for text in texts for word in _LONG_WORD.findall(text.casefold()))
