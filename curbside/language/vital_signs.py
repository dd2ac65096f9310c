"""Measurements as charts and dictation give them, put as the patterns for warning signs expect them."""

import re

_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ONES = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_IN_WORDS = re.compile(
    rf"\b(?P<hundred>(?:one|a) hundred(?: and)? |one )?(?P<tens>{'|'.join(_TENS)})"
    rf"(?:[ -](?P<ones>{'|'.join(_ONES)}))?\b",
    re.I | re.ASCII,
)
_UNIT_FIRST = re.compile(
    r" ?[(\[](%|(?:breaths|beats)? ?(?:/|per )min|bpm|mmhg|°? ?[cf]|kg|lbs?|mm|cm)[)\]] ?:? *(\d[\d./]*\d|\d)", re.I
)


def plain_numbers(sentence: str) -> str:
    """Both "SpO2 (%): eighty four" and "SpO2 (%) 84" become "SpO2: 84 %"."""
    return _UNIT_FIRST.sub(r": \2 \1", _IN_WORDS.sub(_digits, sentence))


def _digits(number: re.Match[str]) -> str:
    ones = _ONES.index(number["ones"].lower()) + 1 if number["ones"] else 0
    return str(100 * bool(number["hundred"]) + 10 * (_TENS.index(number["tens"].lower()) + 2) + ones)
