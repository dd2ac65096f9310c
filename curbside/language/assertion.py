"""Whether a sentence asserts a term, denies it, hedges, or speaks of someone else or of another time."""

import re
from dataclasses import dataclass
from typing import Literal

from curbside.language import cues
from curbside.language.sentences import HEADING

State = Literal["present", "absent", "resolved", "hypothetical", "family"]
_REACH = 250
_HAS_VERB = re.compile(r"\b(?:is|are|was|were|has|have|with|shows?|reports?|there|new|small|large|moderate)\b", re.I)


@dataclass(frozen=True)
class Assertion:
    state: State
    certain: bool = True
    earlier: bool = False

    @property
    def holds(self) -> bool | None:
        """True or false of this patient now, and None where the sentence does not say."""
        return {"present": True, "absent": False, "resolved": False}.get(self.state)


def assess(sentence: str, start: int, end: int, wary: bool = False) -> Assertion:
    """Judge the term at `sentence[start:end]`.

    `wary` is for warning signs: a question, a worry or a doubtful owner does not set the term aside, and a
    negation inside the term is part of it.
    """
    term = sentence[start:end]
    before, after = _surroundings(sentence, start, end)
    left, right = cues.CLAUSE.split(before + term[:40])[-1], cues.CLAUSE.split(after)[0]
    left = left[: max(0, len(left) - len(term[:40]))]
    segment, rest = left.rpartition(",")[2], term + right.partition(",")[0]
    earlier = _is_earlier(left, rest, right)

    if _is_another_persons(left, term, after, wary):
        return Assertion("absent" if _negated_before(left, term, right) else "family", earlier=True)
    if cues.CANNOT_EXCLUDE.search(segment + rest):
        return Assertion("present", certain=False, earlier=earlier)
    if cues.AFFIRMED_AFTER.search(after):
        return Assertion("present", earlier=earlier)
    negated_after = bool(
        cues.NEGATED_AFTER.search(after) or ("suspicion" in segment.lower() and cues.LOW_AFTER.search(after))
    )
    # Only a list that opens its clause is the verb's subject.
    negated_after |= bool(cues.NEGATED_LIST.search(after)) and not _HAS_VERB.search(left)
    asked = bool(re.search(r"\?$|(?:^|[\s,])\? $", before)) or (_is_question(sentence) and not negated_after)
    listed = term + right
    supposed = asked or _governs(cues.HYPOTHETICAL, left, listed) or (cues.WORRY.search(left) and term[-3:] != "ing")
    if (supposed and not wary) or _governs(cues.CONDITIONAL, left, listed) or cues.UNKNOWN_AFTER.search(after):
        return Assertion("hypothetical", earlier=earlier)
    certain = not cues.HEDGE.search(segment + rest)
    inside = bool(re.search(r"^non-?(?=itch|prurit|smok|tender|pain|bleed)|painless$", term, re.I))
    inside |= not wary and bool(re.search(r"\s(?:not|no longer)\s|n['’]t\s", term, re.I))
    inside |= bool(re.search(r"\bnon[- ]$", before, re.I))
    if cues.UNFINISHED.search(segment) and cues.RESOLVED_BEFORE.search(segment):
        return Assertion("present", certain)
    if cues.RESOLVED_BEFORE.search(cues.DENIAL_ENDS.split(segment)[-1]):
        return Assertion("resolved", certain)
    if inside or negated_after or (_negated_before(left, term, right) and not (wary and _has_moved_on(left + term))):
        if cues.DENIED_UNTIL.search(after) or cues.DENIAL_TURNS.search(after):
            return Assertion("present", certain)
        return Assertion("absent", certain, earlier)
    if _resolved_after(left, after):
        return Assertion("resolved", certain)
    return Assertion("present", certain, earlier)


def own_answer(sentence: str) -> bool | None:
    """What the patient says of a symptom that the sentence first gave to someone else."""
    match = cues.OWN_ANSWER.search(sentence[-60:])
    if not match or not (cues.OTHERS.search(sentence) or cues.FAMILY.search(sentence)):
        return None
    return not (match["no"] or match["not"])


def _surroundings(sentence: str, start: int, end: int) -> tuple[str, str]:
    """The words on each side of a term. An item of a list is read as if it stood straight after its heading."""
    before, after = sentence[max(0, start - _REACH) : start], sentence[end : end + _REACH]
    heading = HEADING.match(sentence)
    if not heading or heading.end() > start:
        return before, after
    item = re.split(r"[;\n]", sentence[max(heading.end(), start - _REACH) : start])[-1]
    item = re.sub(r"^\s*(?:[-*•–]|\d{1,2}[.)])?\s*", "", item)
    return f"{heading['heading']} {item}", re.split(r"[;\n]", after)[0]


def _is_question(sentence: str) -> bool:
    sentence = cues.ANSWERED.sub("?", sentence)
    if not re.search(r"\?\W*$", sentence[-12:]):
        return False
    return bool(re.match(r"(?:is|are|could|can|does|do|might|any)\b|[^,]{0,40}\?\W*$", sentence[:60], re.I))


def _governs(cue: re.Pattern[str], left: str, rest: str) -> bool:
    """Whether a cue reaches the term. Past a comma it reaches only the bare items of a list."""
    matches = list(cue.finditer(left))
    if not matches:
        return False
    between = left[matches[-1].end() :]
    if re.search(r"\w (?:that|who)\b", between) or cues.NOW.search(between):
        return False
    items = (between + rest.partition(",")[0]).split(",")[1:]
    parts = [part for item in items for part in re.split(r"\b(?:and|or)\b", item)]
    if any(cues.NEGATION.search(item) for item in items):
        return False
    closed = re.search(r"\bor\b", ",".join([*items, rest])) and not re.search(
        r"\b(?:is|are|was|has|have|there|it)\b", ",".join(items)
    )
    return bool(closed) or not any(cues.NEW_STATEMENT.search(part) or len(part.split()) > 3 for part in parts)


def _is_earlier(left: str, rest: str, right: str) -> bool:
    segment = cues.NOW.split(left.rpartition(",")[2])[-1]
    if cues.ONGOING.search(segment) or cues.NOW.search(rest):
        return False
    return bool(cues.EARLIER.search(segment) or cues.EARLIER_AFTER.search(right)) or _governs(
        cues.EARLIER_LIST, left, rest
    )


def _is_another_persons(left: str, term: str, after: str, wary: bool) -> bool:
    if cues.FAMILY_AFTER.search(after):
        return True
    named = [*cues.FAMILY.finditer(left + term), *cues.OTHERS.finditer(left)]
    if not named:
        return False
    last = max(named, key=lambda match: match.start())
    between = left[last.end() :]
    if cues.PATIENT.search(between) or re.search(r"(?:,|\band)\s*(?:she|he|accompanied|with|presents|has)\b", between):
        return False
    if re.match(r"\W*(?:notic|seen|found|spotted)", between):
        return False
    if not wary:
        return "," not in between or last.re is cues.FAMILY
    # A relative often speaks for the patient: "my husband has chest pain", "Dad had a fit this morning".
    if last.re is cues.OTHERS or last[0].lower().endswith("has had"):
        return bool(cues.CONTRAST.search(after))
    return bool(re.match(r"fam|fh", last[0], re.I)) or not ("," in between or cues.JUST_NOW.search(after))


def _resolved_after(left: str, after: str) -> bool:
    if cues.NONE_NOW.search(after):
        return True
    if cues.UNFINISHED.search(after) or re.search(r"\b(?:not|never)\b(?! now| any)|n['’]t", after):
        return False
    # A list has resolved only if it is the verb's subject, which it is not in "has a cough and the fever settled".
    subject = not re.search(r"\b(?:has|have|with|is|reports?|still|ongoing|persistent)\b", left, re.I)
    return bool(cues.RESOLVED_AFTER.search(after) or (subject and cues.RESOLVED_LIST.search(after)))


def _negated_before(left: str, term: str, right: str) -> bool:
    found = list(cues.NEGATION.finditer(cues.NOT_NEGATION.sub(lambda match: " " * len(match[0]), left)))
    if not found:
        return False
    cue = found[-1]
    between = left[cue.end() :]
    if cues.DENIAL_ENDS.search(left, cue.end()):
        return False
    first, *items = (between + term + right.partition(",")[0]).split(",")
    if not items:
        return len(between.split()) <= 14 and not re.search(r"\w\s*:", between.removeprefix(":")[8:])
    # Past a comma, a denial reaches only the items of a list.
    if not first.strip() or re.search(r"allerg|\b(?:pmhx?|medications?|meds|alcohol)\s*$", first, re.I):
        return False
    own, *later = cues.NEGATION.split(right)
    closed = re.search(r"\b(?:or|nor)\b(?! (?:so|two|more)\b)|[a-z]{3}/[a-z]{3}", between + term + own, re.I)
    if closed and not re.search(r"\b(?:is|are|was|has|have|there|it)\b", between.partition(",")[2]):
        return True
    # Someone who writes "no" again for a later item would have written it for this one.
    if later or any(cues.NEW_STATEMENT.search(item) for item in items):
        return False
    longest = 3 if re.match(r"den|neg", cue[0], re.I) else 2
    bare = [re.sub(r"\b(?:(?:is|are) )?(?:seen|identified|noted|reported)\W*$", "", item) for item in items]
    return all(len(part.split()) <= longest for item in bare for part in item.split(" and "))


def _has_moved_on(words: str) -> bool:
    """Whether a "no" is followed by a noun and then a verb of its own, as "no sign that it has bled" is not."""
    cues_in = list(re.finditer(r"\b(?:no|nil|not|never|nor|denies)\b|n['’]t\b", words, re.I))
    last = next((cue for cue in reversed(cues_in) if not cues.NOT_NEGATION.match(words, cue.start())), None)
    if not last or last[0].lower() not in ("no", "nil"):
        return False
    rest = words[last.end() :]
    if re.match(r" (?:\w+ )?(?:one|longer|time|evidence|signs?|suggestion|indication|reports?|history)\b", rest, re.I):
        return False
    return bool(cues.NEW_VERB.search(rest))


def assess_after_comma(text: str, start: int, end: int) -> Assertion:
    """For words of normality, which are no part of a denied list: "no effusion, heart normal"."""
    comma = text.rfind(",", 0, start) + 1
    return assess(text[comma:], start - comma, end - comma)
