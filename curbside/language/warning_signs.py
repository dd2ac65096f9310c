"""Where a sentence holds a warning sign's words and means them."""

import re
from collections.abc import Iterator

from curbside.language.assertion import Assertion, assess
from curbside.language.sentences import covered, words
from curbside.specialties import Specialty

_DENIAL = words(r"no|not|never|without|nor|nil|denies|\w+n['’]t")


def sightings(pattern: re.Pattern[str], sentence: str, specialty: Specialty) -> Iterator[Assertion]:
    """A sign counts if it is hedged or has since stopped, but not if it is denied, supposed or someone else's."""
    matches = list(pattern.finditer(sentence))
    harmless = covered(specialty.harmless.words, sentence) if matches else set()
    for match in matches:
        if harmless.issuperset(range(*match.span())) or _denied_within(match):
            continue
        said = assess(sentence, *match.span(), wary=True)
        if said.state in ("present", "resolved"):
            yield said


def _denied_within(match: re.Match[str]) -> bool:
    """In "does not heal" the negation is the sign. In "tongue is not swollen" any word would match in its place."""
    if not _DENIAL.search(match[0]) or re.search(r"\b(?:but|and|now)\b", match[0], re.I):
        return False
    text = match.string[max(0, match.start() - 20) : match.start()]
    return bool(match.re.fullmatch(text + _DENIAL.sub("quite", match[0]), len(text)))
