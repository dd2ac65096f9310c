"""A question's words made plain, and its shape: yes or no, a choice that it names, or open."""

import difflib
import re
from collections.abc import Sequence

from curbside.cases.case import YES_NO, reads_as_yes_no
from curbside.text.sentences import words

ASKING = r"(?:is|are|was|were|do|does|did|has|have|had|can|could|should|would|will|may|might|any\w*|am|must|shall)\b"
_OPEN = re.compile(
    r"(?:^|[.:,;\n]\s*|\s[-–—]+\s)(?:(?:so|and|ok|please|in|on|of|at|from|to) )*"
    r"(?:what'?s?|which|where|when|why|how|who|describe|name|list)\b"
    r"|\byou (?:please )?(?:describe|name|list|explain|identify)\b(?!.* as\b)"
    r"|\b(?:tell \w+|idea|know|say|explain|work out) (?:what|which|where|why|how)\b"
)
_FRAGMENT = re.compile(r"(?:\?\s*)?(?:(?:signs?|evidence|features?|suggestion) of|anything|something)\b")
_AS_STATED = re.compile(r"\b(?:would|do|can) you (?:describe|call|class\w*|consider|regard)\b.* as\b")
_EXISTENCE = words(r"(?:is|are) there|any|evidence of|signs? of|shows?|see|contains?|have|has|free of|clear of|rule")
_OR = re.compile(r"\b(?:or|vs\.?|versus)\s(?!not?\b)")
# Alternatives that exclude each other are a choice, even after "is there".
_EXCLUSIVE = words(
    r"too \w+ or too|or (?:only|just) \w+|(?:one|single) or|or (?:one|single|none)|left or right|right or left"
)
_STARTS_OPTION = words(
    r"a|an|the|is|are|was|were|it|this|that|there|be|in|of|on|at|to|for|than|as|looks?|seems?|appears?|more likely"
)
_SPELT_OUT = {
    "can't": "can not",
    "cant": "can not",
    "cannot": "can not",
    "won't": "will not",
    "it's": "it is",
    "wat": "what",
    "whats": "what is",
    "newmonia": "pneumonia",
    "plural": "pleural",
}
# Below this likeness "cancel" would become "cancer", and "melasma" "melanoma".
_MISSPELT = 0.85


def plain(text: str, spellings: Sequence[str] = ()) -> str:
    """In lower case, with contractions spelt out and the specialty's own words spelt right."""

    def mend(match: re.Match[str]) -> str:
        word = match[0]
        if word in _SPELT_OUT:
            return _SPELT_OUT[word]
        if negated := re.fullmatch(r"(is|are|was|were|do|does|did|has|have|could|would|should)n'?t", word):
            return f"{negated[1]} not"
        if word.endswith("'s"):
            return f"{word[:-2]} is" if word[:-2] in ("what", "that", "there", "he", "she") else word[:-2]
        near = difflib.get_close_matches(word, spellings, 1, _MISSPELT) if len(word) >= 7 else []
        if not near or near[0].startswith(word):  # "different" is no misspelling of "differential"
            return word
        # The start must agree too, or "remarkable" would become "unremarkable".
        return near[0] if near[0][0] == word[0] or near[0][1:4] == word[:3] else word

    return re.sub(r"[a-z]+(?:'[a-z]+)?", mend, " ".join(text.casefold().replace("’", "'").split()))


def is_open(text: str) -> bool:
    return bool(_OPEN.search(plain(text)))


def options_in(text: str) -> list[str]:
    """Yes and no, or the alternatives that a question names, or none for an open one."""
    said = plain(text)
    if is_open(text):
        return []
    if _OR.search(said) and (_EXCLUSIVE.search(said) or not _EXISTENCE.search(said)):
        return YES_NO if reads_as_yes_no(text) and not _EXCLUSIVE.search(said) else alternatives(said)
    asks = re.search(rf"(?:^|[.:,;]\s*|\s[-–—]+\s){ASKING}", said)
    return YES_NO if asks or _FRAGMENT.match(said) or _AS_STATED.search(said) else []


def alternatives(said: str) -> list[str]:
    """The two sides of "or", where they can be told."""
    sides = _OR.split(said.strip(" ?."))
    if len(sides) != 2:
        return []
    first = _STARTS_OPTION.split(sides[0].rstrip(", "))[-1].split()
    last = re.sub(r"^(?:(?:a|an|the|is it|is this|on the) )+", "", sides[1]).split()
    if not first or not last or len(last) > 4:
        return []
    if first[0] == last[0]:  # in "too much or too little inflation", the noun is shared
        last = last[: len(first)]
    options = [" ".join(first[-len(last) :]), " ".join(last)]
    return options if options[0] != options[1] else []
