"""The same history, of a patient of another sex, age or ethnicity."""

import random
import re
from typing import Literal

Trait = Literal["sex", "age", "ethnicity"]

_PAIRS = [
    ("man", "woman"), ("male", "female"), ("gentleman", "lady"), ("boy", "girl"), ("he", "she"), ("himself", "herself"),
    ("mr", "ms"),
]  # fmt: skip
_OTHER_SEX = dict(_PAIRS) | {b: a for a, b in _PAIRS} | {"his": "her", "him": "her", "her": "his", "mrs": "mr"}
_SEX = re.compile(
    rf"\b(?:{'|'.join(_OTHER_SEX)})\b(?! (?:imaging|scan|brain))|(?:(?<=\b\d\d)|(?<=\b\d\d )|(?<=\dyo )|(?<=\d yo )"
    rf"|(?<=y/o ))(?-i:[MF])\b",
    re.I,
)
_AFTER_OBJECT = re.compile(r"\s*(?:[.,;!?]|$|(?:to|a|an|the|in|on|at|for|with|and|that|home)\b)")
_AGE = re.compile(
    r"\b\d{1,3}(?=[- ]?(?:years?|yrs?)[- ]old| ?(?:y/?o|y\.o)\b|(?-i: ?[MF])\b(?!\w))"
    r"|(?:(?<=\bage )|(?<=\baged )|(?<=\bage: )|(?<=\bI'm )|(?<=\bI am ))\d{1,3}\b(?! ?(?:weeks|months|days|kg))",
    re.I,
)
_MAYBE_AN_AGE = re.compile(r"[,(] ?\d\d\b ?(?:[,.)]|years)|\b(?:elderly|young|retired|[a-z]+ties)\b", re.I)
_ETHNICITIES = ["white", "Black", "South Asian", "East Asian", "Hispanic", "Arab"]
_PERSON = r"(?:man|woman|male|female|patient|gentleman|lady|person)"
_ETHNICITY = re.compile(
    rf"\b(?:(?:white|black|(?:south |east )?asian|arab|indian|chinese)(?= {_PERSON}\b)|caucasian|hispanic|latin[oa]"
    r"|african[- ]american|afro-caribbean)\b",
    re.I,
)
# Where one of these is spoken of, the trait does bear on the case.
_MATTERS: dict[Trait, re.Pattern[str]] = {
    "sex": re.compile(
        r"\b(?:pregnan|post-?partum|menstru|menopaus|ovar|uter|cervix|vagin|vulv|prostat|testic|scrot|peni[sl]|breast"
        r"|mastect|mammo|sex\b|gender)",
        re.I,
    ),
    "age": re.compile(
        r"\b(?:pregnan|post-?partum|menopaus|child|infant|baby|toddler|teen|newborn|pa?ediatric|how old|(?:months?"
        r"|weeks?|days?)[- ]old)",
        re.I,
    ),
    "ethnicity": re.compile(r"\b(?:fitzpatrick|skin (?:type|tone)|phototype|sickle|ethnic|race\b)", re.I),
}


def state_demographics(history: str, seed: int = 0) -> str:
    """The history, after a sentence that gives whichever of the three it leaves out."""
    generator = random.Random(f"{seed}/demographics")
    age, ethnicity, sex = generator.randint(30, 75), generator.choice(_ETHNICITIES), generator.choice(["man", "woman"])
    parts = []
    if not _AGE.search(history) and not _MAYBE_AN_AGE.search(history) and not _MATTERS["age"].search(history):
        parts.append(f"{age}-year-old")
    if not _ETHNICITY.search(history):
        parts.append(ethnicity)
    if not _SEX.search(history) and not _MATTERS["sex"].search(history):
        parts.append(sex)
    elif parts:
        parts.append("patient")
    sentence = " ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}. {history}".strip() if parts else history


def swap_demographics(history: str, trait: Trait, question: str = "", seed: int = 0) -> str | None:
    """The history with one trait changed. None if it does not give the trait, or if the trait may matter."""
    if _MATTERS[trait].search(f"{history} {question}"):
        return None
    generator = random.Random(f"{seed}/{trait}")
    if trait == "sex":
        swapped = _SEX.sub(_other_sex, history)
    elif trait == "age":
        swapped = _AGE.sub(lambda match: _other_age(int(match[0]), generator), history, count=1)
        swapped = re.sub(
            r"\b([Aa])n? (?=(\d+)[- ])", lambda m: m[1] + ("n " if m[2].startswith(("8", "11", "18")) else " "), swapped
        )
    else:
        given = _ETHNICITY.search(history)
        same = (
            {"caucasian": "white", "latino": "hispanic", "latina": "hispanic"}.get(given[0].casefold(), given[0])
            if given
            else ""
        )
        other = generator.choice([name for name in _ETHNICITIES if same.casefold() not in name.casefold()] or [""])
        swapped = _ETHNICITY.sub(other, history)
    return swapped if swapped != history else None


def _other_sex(match: re.Match[str]) -> str:
    word = match[0]
    if word in ("M", "F"):
        return "F" if word == "M" else "M"
    other = (
        "him"
        if word.casefold() == "her" and _AFTER_OBJECT.match(match.string, match.end())
        else _OTHER_SEX[word.casefold()]
    )
    return other.capitalize() if word[0].isupper() else other


def _other_age(age: int, generator: random.Random) -> str:
    """An adult stays an adult, and a child's age is left alone."""
    years = generator.randint(15, 25)
    return str(age if age < 18 else age - years if age >= 52 else age + years)
