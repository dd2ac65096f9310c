"""Questions that ask for one line of the history form, and for nothing else, such as "Does it bleed?"."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from curbside.cases.evidence import Query, Stance
from curbside.language import forms
from curbside.specialties import Specialty

_FRAME = re.compile(
    r"(?:does|did|do|has|have|is (?=s?he|the patient|it \w+(?:ful|y)\b))\s*"
    r"(?:it|this|s?he|they|(?:the|this) (?:patient|lesion|mole|spot|rash))(?: (?:ever|been|have|had|got|an?"
    r"|any))* (.+?)\W*$"
)


def asks_form(query: Query, said: str, specialty: Specialty) -> bool:
    return query.yes_no and _line(said, specialty) is not None


def form_stances(query: Query, sentences: Sequence[str], specialty: Specialty) -> list[Stance]:
    if not query.yes_no or not (line := _line(query.text.lower(), specialty)):
        return []
    name, value = line
    answers = {"yes": "yes", "no": "no"} if value is None else {value: "yes", forms.DENIED + value: "no"}
    return [
        Stance(
            quote=found.quote, origin="fact", affirms=[query.option(answers[found.value]) or ""], certain=found.certain
        )
        for found in forms.fill_field(specialty, name, sentences)
        if found.value in answers
    ]


def _line(said: str, specialty: Specialty) -> tuple[str, str | None] | None:
    """The field, and for a category the value, that the whole of the question names."""
    asked = _FRAME.match(said)
    if not asked or re.search(r"\b(?:no|not|non|never)\b|less\b", asked[1]):
        return None
    for name, field in specialty.history_form.items():
        if field.clinical and not field.family:
            patterns: Mapping[Any, re.Pattern[str] | None] = (
                {None: field.words} if field.kind == "presence" else dict(field.values)
            )
            for value, pattern in patterns.items():
                if pattern and pattern.fullmatch(asked[1]):
                    return name, value
    return None
