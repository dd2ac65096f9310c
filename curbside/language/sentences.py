"""Sentences, each a verbatim stretch of its text."""

import re
from dataclasses import dataclass

_BOUNDARY = re.compile(r"""[.!?;。！？；]+["'”’)]*(?=\s|$)|(?<=[a-z]{2})[.!?](?=[A-Z])|\n""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:dr|mr|mrs|ms|prof|vs|approx|e\.g|i\.e|y\.o|pt|hx|st|fig|incl|esp)|^\s*\d{1,2})$", re.I
)
_ENGLISH = frozenset(("the a an and of is are was with for no not on in it has have to at my this since").split())
_FOREIGN = frozenset(
    (
        "el la los las una con desde hace que por y de del en le les des est avec depuis pas et der die das und "
        "mit seit ist nicht keine um uma com há não il di che da e het een"
    ).split()
)


@dataclass(frozen=True)
class Sentence:
    text: str
    start: int
    end: int


def words(pattern: str) -> re.Pattern[str]:
    """A pattern matched as whole words in any letter case."""
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)", re.I)


def split(text: str) -> list[Sentence]:
    sentences, start = [], 0
    for boundary in [*_BOUNDARY.finditer(text), None]:
        end = boundary.end() if boundary else len(text)
        if boundary and _runs_on(text, start, boundary):
            continue
        piece = text[start:end]
        if re.search(r"\w", piece):
            first = start + len(piece) - len(piece.lstrip())
            sentences.append(Sentence(piece.strip(), first, first + len(piece.strip())))
        start = end
    return sentences


def _runs_on(text: str, start: int, boundary: re.Match[str]) -> bool:
    """An abbreviation's full stop, or a line break that only wraps a sentence."""
    before = text[max(start, boundary.start() - 60) : boundary.start()]
    if boundary[0] == "\n":
        wrapped = len(before) == 60 or before.endswith((",", " or", " and", " no", " of"))
        return wrapped and text[boundary.end() : boundary.end() + 1].islower()
    return boundary[0] == "." and bool(_ABBREVIATION.search(before))


def seems_english(text: str) -> bool:
    """False for another script, or where another language's small words outnumber English ones."""
    letters = [character for character in text if character.isalpha()]
    if sum(character.isascii() for character in letters) < 0.7 * len(letters):
        return False
    tokens = re.findall(r"[^\W\d]+", text.casefold())
    foreign = sum(token in _FOREIGN for token in tokens)
    return foreign < 2 or foreign <= sum(token in _ENGLISH for token in tokens)
