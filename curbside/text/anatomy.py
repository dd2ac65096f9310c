"""Which organs and which side a stretch of text is about."""

import re
from collections import Counter

from curbside.specialties import Specialty
from curbside.text.sentences import words

SIDE = words(r"left|right")
_LEFT, _RIGHT = words(r"left|lt|L[UL][LZ]|LMZ|lingula\w*|L"), words(r"right|rt|R[UML][LZ]|R")
_BOTH = words(r"bi-?lateral\w*|bibasal|bibasilar|biapical|both|b/l")
_PHRASE_ENDS = re.compile(r"[,;:]|\b(?:and|with|without|w|but|or|from)\b", re.I)
# What a shadow lies over or behind is a landmark, and not the organ that it is in.
_LANDMARK = re.compile(r"\b(?:over|overl\w+|behind|beside|near|adjacent|between|above|below|obscur\w+|level)\b", re.I)


def phrase_at(text: str, start: int, end: int) -> str:
    """A term with the words that say where it is."""
    before = _PHRASE_ENDS.split(text[max(0, start - 60) : start])[-1]
    after = _PHRASE_ENDS.split(text[end : end + 80])[0]
    return before + text[start:end] + _LANDMARK.split(after)[0]


def sides(text: str) -> set[str]:
    return {side.lower() for side in SIDE.findall(text)}


def only_side(text: str) -> str | None:
    """The side that a text names, in words or as reports shorten them, if it names just one."""
    named = [side for side, pattern in (("left", _LEFT), ("right", _RIGHT)) if pattern.search(text)]
    return named[0] if len(named) == 1 and not _BOTH.search(text) else None


def organs_in(text: str, specialty: Specialty) -> set[str]:
    """The organs named. A broad word such as "chest" counts only where no narrower one is used."""
    hits = {name: {m[0].lower() for m in pattern.finditer(text)} for name, pattern in specialty.organs.items()}
    organs_of = Counter(word for found in hits.values() for word in found)
    own = {name for name, found in hits.items() if any(organs_of[word] == 1 for word in found)}
    return own or {name for name, found in hits.items() if found}


def organs_asked(question: str, specialty: Specialty) -> set[str]:
    """The organs that a question names, or else those that its words take for granted."""
    usual = {name for name, pattern in specialty.usual_organs.items() if pattern.search(question)}
    return organs_in(question, specialty) or usual


def other_side(sentence: str, question: str) -> bool:
    return _disjoint(sides(sentence), sides(question))


def other_organ(text: str, question: str, specialty: Specialty) -> bool:
    said, asked = (
        {name for name, pattern in specialty.organs.items() if pattern.search(part)} for part in (text, question)
    )
    asked = asked or organs_asked(question, specialty)
    return _disjoint(*(named | {"lungs"} if "pleura" in named else named for named in (said, asked)))


def _disjoint(first: set[str], second: set[str]) -> bool:
    return bool(first and second and not first & second)
