"""How long something has lasted, and how old the patient is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from curbside.text.sentences import covered, words

_UNITS = ("one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen").split()
_NUMBERS = {word: float(n) for n, word in enumerate(_UNITS, 1)} | {
    "sixteen": 16, "seventeen": 17, "eighteen": 18, "nineteen": 19, "twenty": 20, "thirty": 30, "forty": 40,
    "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90, "a": 1, "an": 1,
    "half a": 0.5, "half an": 0.5, "couple": 2, "couple of": 2, "few": 3, "several": 3,
    "some": 3, "many": 5, "multiple": 3, "dozen": 12, "recent": 3,
}  # fmt: skip
_NUMBER = rf"\d+(?:\.\d+)?|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))}"
# By the first letters of the unit.
_DAYS = {"mi": 1 / 1440, "h": 1 / 24, "d": 1, "n": 1, "w": 7, "f": 14, "m": 30.5, "y": 366, "de": 3660}
_UNIT = r"minutes?|hours?|hrs?|days?|nights?|weeks?|wks?|fortnight|months?|mos?|mths?|years?|yrs?|decades?"
_SPAN = words(
    rf"x?(?P<n>{_NUMBER})(?:\+| (?:and a half|or so|more|odd|plus))?[ -]*(?P<unit>{_UNIT}|(?<=\d)[hdwy](?!/))"
    rf"|(?P<over>\d+)/(?P<per>7|52|12)(?!/)|(?:for|past|last|within|over the|(?=\w+s ago)) ?(?P<bare>{_UNIT})"
)
_PHRASES = {
    words(r"this (?:morning|afternoon|evening)|(?:since|appeared|started|began|noticed(?: it)?) today|overnight"
    r"|last night"): 0.4,
    words(r"(?:since|appeared|started|began|noticed(?: it)?|came up) yesterday|day before yesterday"): 1.0,
    words(r"(?:since|from) (?:birth|childhood|infancy|(?:\w+ ){1,2}a (?:child|kid|teenager))|lifelong"
    r"|present at birth|all (?:my|his|her) life|year before last|every (?:year|summer|winter|spring)"): 1500.0,
    words(r"(?:since|this|last) (?:the )?(?:spring|summer|autumn|winter)|(?:earlier|beginning of"
    r"|start of) this year|since (?:january|february|march|april|may|june|july|august|september|october|november"
    r"|december)"): 120.0,
}  # fmt: skip
AGE = re.compile(
    r"\b(?P<a>\d{1,3})[ -]*(?:(?:years?|yrs?)[ -]*(?:old|of age)|y/o|y\.o\b|yo[mf]?\b|(?-i:[MF])\b)"
    r"|\baged?\b(?: is| of)?[ :=]*(?P<b>\d{1,3})\b"
    r"|\b(?:male|female|man|woman|patient|boy|girl), (?P<c>\d{1,3})(?: years?)?(?=\s*(?:[,.;]|$))"
    r"|\b(?:i am|i['’]m|s?he is|patient is) (?P<d>\d{1,3})(?=\s*(?:[,.;]|$|and\b))",
    re.I,
)
_INFANT = re.compile(
    r"\b(?:toddler|infant|baby|newborn|neonat\w+|p(?:a?e)diatric|\d{1,2}[ -]*(?:days?|weeks?|months?|mo)[ -]*old)\b",
    re.I,
)
_NOT_A_DURATION_AFTER = re.compile(r"[ -]*(?:old|of age|pregnant|later|after|gestation)\b", re.I)
_NOT_A_DURATION_BEFORE = re.compile(
    r"\b(?:aged?(?: of| is)?:?|every|per|once|twice|times|after(?: about)?|pack|in (?:his|her|their)|next"
    r"|follow[- ]up in)[ -]*$",
    re.I,
)


@dataclass(frozen=True)
class Duration:
    days: float
    start: int
    end: int
    in_days: bool = False

    @property
    def unit(self) -> str:
        """The unit that a person would use: "ten days" stays days, and "18 months" is over a year."""
        limits = {"hours": 1, "days": 30 if self.in_days else 7, "weeks": 30, "months": 365, "year": 730}
        return next((unit for unit, limit in limits.items() if self.days < limit), "years")


def durations(sentence: str) -> Iterator[Duration]:
    ages = covered(AGE, sentence)
    for match in _SPAN.finditer(sentence):
        before = sentence[max(0, match.start() - 20) : match.start()]
        if _NOT_A_DURATION_AFTER.match(sentence, match.end()) or _NOT_A_DURATION_BEFORE.search(before):
            continue
        if match.start() in ages:
            continue
        if match["over"]:  # clinical shorthand: 3/7, 2/52, 6/12
            days = int(match["over"]) * {"7": 1, "52": 7, "12": 30.5}[match["per"]]
            yield Duration(days, *match.span(), in_days=match["per"] == "7")
            continue
        unit = (match["unit"] or match["bare"]).lower()
        number = (match["n"] or ("3" if unit.endswith("s") else "1")).lower()
        each = _DAYS.get(unit[:2]) or _DAYS[unit[0]]
        days = (_NUMBERS.get(number) or float(number)) * each
        yield Duration(min(days, 29) if each == 7 and days < 60 else days, *match.span(), in_days=each == 1)
    for pattern, days in _PHRASES.items():
        yield from (Duration(days, *match.span()) for match in pattern.finditer(sentence))


def speaks_of_a_child(text: str, below: int) -> bool:
    """Whether the first age in a text is under so many years or, where it gives none, it names an infant."""
    years = age(text)
    return bool(_INFANT.search(text)) if years is None else years < below


def age(sentence: str) -> int | None:
    match = AGE.search(sentence)
    years = int(next(group for group in match.groups() if group)) if match else None
    return years if years is not None and years <= 120 else None
