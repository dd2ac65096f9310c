"""Whether a sentence asserts a term, denies it, hedges, or speaks of someone else or of another time.

The cues are rows of data/context.toml. This is the engine that says how far each one reaches.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

from curbside.cases.document import Status
from curbside.config import read_toml
from curbside.text.layout import entries
from curbside.text.sentences import HEADING

_STATES = ("present", "absent", "resolved", "asked", "conditional")
_NEAR = 250
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|there|it|shows?|reports?)\b", re.I)
_VERB_PHRASE = re.compile(r"\w+(?:ing|s) \w")
_PLURAL = re.compile(r"\b(?:are|were|have|both|all)\b", re.I)
_OR = re.compile(r"\b(?:or|nor)\b(?! (?:so|two|more)\b)|[a-z]{3}/[a-z]{3}", re.I)
_QUESTION = re.compile(r"(?:(?:is|are|could|can|does|do|might|any)\b.*|[^,]{0,40})\?\W*", re.I | re.S)


@dataclass(frozen=True)
class CueRule:
    id: str
    pattern: re.Pattern[str]
    category: str = ""
    direction: Literal["forward", "backward", "inside", "turn"] = "forward"
    reach: int = 8
    lists: Literal["bare", "all", "none"] = "bare"
    ends: tuple[str, ...] = ()
    firm: bool = False
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cue:
    row: CueRule
    start: int
    end: int


@cache
def _table() -> dict[str, Any]:
    table = read_toml(Path(__file__).parent / "data" / "context.toml")
    things, goes_on = ("|".join(table[name].split()) for name in ("things", "goes_on"))
    joint = re.compile(rf",|(?<=\w\w)/|\b(?:and|n?or)\b|\b(?:{things})(?= +(?!(?:{goes_on})\b))", re.I)
    return table | {"bare": frozenset(table["bare"].split()), "joint": joint}


@cache
def rows() -> list[CueRule]:
    found = []
    for row in map(dict, _table()["cue"]):
        parts = [rf"(?<!\w)(?:{words})(?!\w)" for words in row.pop("words", [])]
        parts += [raw] if isinstance(raw := row.pop("pattern", []), str) else raw
        pattern = "|".join(parts).replace("{relative}", _table()["terms"]["relative"])
        found.append(CueRule(pattern=re.compile(pattern, re.I), **row))
    return found


@lru_cache(maxsize=256)
def cues_in(sentence: str) -> list[Cue]:
    """Of two that overlap, the longer counts. One that stands inside a term overlaps nothing."""
    curly = sentence.replace("'", "’")
    found = [Cue(row, *match.span()) for row in rows() for match in row.pattern.finditer(curly)]
    kept, taken = [], set[int]()
    for cue in sorted(found, key=lambda cue: (cue.start - cue.end, cue.row.direction == "forward")):
        if cue.row.direction == "inside":
            kept.append(cue)
        elif taken.isdisjoint(span := range(cue.start, cue.end)):
            kept.append(cue)
            taken.update(span)
    return sorted(kept, key=lambda cue: cue.start)


def assess(sentence: str, start: int, end: int, sign: bool = False, normal: bool = False) -> Status:
    """Judge the term at `sentence[start:end]`.

    A `sign` is set aside only by a firm cue, and denied only in a listed shape. A negation inside it is part of it.
    Words that call something `normal` are no part of a denied list, as in "no effusion, heart normal".
    """
    for entry in entries(sentence):
        if entry.start <= start < entry.end and entry.state:
            return Status(state=entry.state, cue=entry.layout)
    # A term is judged by its neighbourhood, so that time grows linearly with a text that has no full stop.
    first = max(0, start // _NEAR - 2) * _NEAR
    said = _Term(sentence[first : first + 5 * _NEAR], start - first, end - first, sign).status()
    if normal and said.holds is False and (comma := sentence.rfind(",", 0, start) + 1):
        return assess(sentence[comma:], start - comma, end - comma)
    return said


def asserts(sentence: str, term: re.Pattern[str]) -> bool:
    return any(assess(sentence, *match.span()).holds for match in term.finditer(sentence))


class _Term:
    def __init__(self, text: str, start: int, end: int, sign: bool) -> None:
        self.text, self.start, self.end, self.sign, self.cues = text, start, end, sign, cues_in(text)
        self.before = [cue for cue in reversed(self.cues) if cue.end <= start]
        self.after = [cue for cue in self.cues if cue.start >= end]

    def status(self) -> Status:
        current = self._any("current")
        earlier = None if current else self._any("earlier")
        family = self._any("family")
        if family and self.sign and (current or not family.row.firm):
            family = None
        ahead = self._forward(_STATES)
        supposed = self._forward(("conditional",))
        hedge = self._any("hedged") or self._within("hedged")
        cue = self._turn() or self._inside() or supposed or self._backward(_STATES) or ahead
        if cue and (cue.row.direction == "turn" or (cue.row.category == "resolved" and not family)):
            earlier = family = None
        elif family and not (cue and cue.row.category == "absent"):
            return Status(state="family", earlier=True, cue=family.row.id)
        if cue and self.sign and not cue.row.firm:
            cue = None
        if not cue and not self.sign and _QUESTION.fullmatch(self.text):
            return Status(state="asked", earlier=bool(earlier), cue="question")
        decided = cue or hedge or earlier or current
        state: Any = cue.row.category if cue else "present"
        return Status(
            state=state, certain=not hedge, earlier=bool(earlier or family), cue=decided.row.id if decided else ""
        )

    def _any(self, category: str) -> Cue | None:
        return self._forward((category,)) or self._backward((category,))

    def _within(self, category: str) -> Cue | None:
        """As "not" is in "the heart is not enlarged"."""
        inner = (cue for cue in self.cues if self.start + (category == "absent") <= cue.start and cue.end <= self.end)
        return next((cue for cue in inner if cue.row.category == category), None)

    def _inside(self) -> Cue | None:
        affixes = (cue for cue in self.cues if cue.row.direction == "inside" and self.start <= cue.start < self.end)
        affixes = (cue for cue in affixes if " " not in self.text[self.start : cue.start])
        return next(affixes, None) or (None if self.sign else self._within("absent"))

    def _turn(self) -> Cue | None:
        for cue in self.after:
            if cue.row.direction == "turn":
                return cue if len(self.text[self.end : cue.start].split()) <= cue.row.reach else None
            if cue.row.category == "absent":
                break
        return None

    def _nearest(self, cues: list[Cue], categories: tuple[str, ...], direction: str) -> Cue | None:
        """The nearest cue of these categories, unless something between ends it."""
        ended: set[str] = set()
        for cue in cues:
            category = cue.row.category
            if category in categories and cue.row.direction == direction:
                return None if category in ended else cue
            ended.update(cue.row.ends)
            if category in _STATES and (direction == "backward" or cue.row.direction == "backward"):
                ended.update(_STATES)  # another term has had its verdict
        return None

    def _forward(self, categories: tuple[str, ...]) -> Cue | None:
        before, heading = self.before, HEADING.match(self.text)
        if heading and heading.end() <= self.start:  # each item is read as if it stood straight after its heading
            item = max(heading.end(), *(self.text.rfind(mark, 0, self.start) + 1 for mark in ";\n"))
            before = [cue for cue in before if cue.start > item + 2 or cue.start == item or cue.end <= heading.end()]
        cue = self._nearest(before, categories, "forward")
        if not cue or (heading and cue.end <= heading.end() <= self.start):
            return cue
        return cue if self._reaches(cue) else None

    def _reaches(self, cue: Cue) -> bool:
        """Past its first item, a cue reaches a list that "or" closes, and otherwise only items that are bare."""
        between = self.text[cue.end : self.start]
        *items, lead = _table()["joint"].split(between)
        strict = self.sign and cue.row.category == "absent"
        if not items:
            return _is_bare(lead) if strict else len(lead.split()) <= cue.row.reach and ":" not in lead[8:]
        if cue.row.lists == "none":
            return False
        if cue.row.lists == "all" and ("," not in between or cue.row.category != "hedged"):
            return cue.row.category != "hedged" or not re.search(r"\band\b", between, re.I)
        if between.lstrip().startswith(",") or (_VERB.search(" ".join([*items[1:], lead])) and not _is_bare(lead)):
            return False
        stop = next((c for c in self.after if c.row.category in _STATES or cue.row.category in c.row.ends), None)
        rest = self.text[self.end : stop.start if stop else None]
        joined_by_and = re.search(r"\band\b", between, re.I)
        if not joined_by_and and _OR.search(between.rpartition(",")[2] + self.text[self.start : self.end] + rest):
            return _is_bare(lead) or not strict
        # Someone who writes "no" again for another item would have written it for this one.
        repeated = bool(stop and stop.row.category == "absent" and stop.row.direction == "forward" and "," in between)
        repeated = repeated or any(c.row is cue.row and cue.start - 40 < c.start < cue.start for c in self.before)
        tail = _table()["joint"].split(rest)[0]
        if repeated or _VERB.search(f"{lead} {tail}" if len(items) == 1 else lead) or not _is_bare(f"{lead} {tail}"):
            return False
        if joined_by_and and _VERB_PHRASE.match(self.text, self.start, self.end):
            return False
        if strict and cue.row.id != "denies" and (joined_by_and or len(items) + rest.count(",") < 2):
            return False
        return all(len(item.split()) <= 4 for item in items[1:])

    def _backward(self, categories: tuple[str, ...]) -> Cue | None:
        cue = self._nearest(self.after, categories, "backward")
        if not cue:
            return None
        between = self.text[self.end : cue.start]
        items = re.split(r",|\b(?:and|or)\b", between)
        if len(items) == 1 or (_OR.search(between) and "," not in between):
            own_verb = cue.row.category != "current" and re.search(r"\b(?:is|are)\b", between, re.I)
            return cue if len(between.split()) <= cue.row.reach and not own_verb else None
        # A list is the verb's subject only if it opens its clause.
        opening = self.text[self.before[0].end if self.before else 0 : self.start]
        listed = cue.row.lists != "none" and _PLURAL.search(self.text[cue.start : cue.end]) and items[-1].strip()
        closed = re.search(r"\b(?:and|or)\b", between, re.I) and not _VERB.search(opening + between)
        return cue if listed and closed and all(len(item.split()) <= 3 for item in items) else None


def _is_bare(text: str) -> bool:
    return _table()["bare"].issuperset(re.findall(r"[^\W\d_]+", text.casefold()))
