"""Filling a specialty's history form, with the sentence behind each value."""

import re
from collections.abc import Sequence
from functools import partial

from curbside.cases.document import Mention, Segment, Status
from curbside.cases.results import Finding
from curbside.specialties import FormField, Specialty
from curbside.text.context import assess
from curbside.text.durations import age, durations
from curbside.text.sentences import annotate, covered, unwrapped

DENIED = "no "
_PHRASE_ENDS = re.compile(r"[,;]| but | and ")


def mark_facts(segment: Segment, specialty: Specialty) -> None:
    """A time's `score` is its length in days."""
    text = unwrapped(segment.text)
    for name, field in specialty.history_form.items():
        mark = partial(annotate, segment, kind="fact", concept=name, by=f"history_form.{name}")
        if field.kind == "age":
            if (years := age(text)) is not None:
                mark((0, len(text)), Status(), value=str(years))
        elif field.kind == "duration":
            for time in durations(text):
                before = _PHRASE_ENDS.split(text[max(0, time.start - 200) : time.start])[-1]
                after = _PHRASE_ENDS.split(text[time.end : time.end + 200])[0]
                if not (field.ignore and field.ignore.search(f"{before} {after}")):
                    value = next((key for key, unit in field.values.items() if unit.fullmatch(time.unit)), time.unit)
                    mark((time.start, time.end), assess(text, time.start, time.end), value=value, score=time.days)
        else:
            ignored = covered(field.ignore, text)
            for value, pattern in ({"yes": field.words} if field.kind == "presence" else field.values).items():
                for match in pattern.finditer(text) if pattern else ():
                    if not ignored.issuperset(range(*match.span())):
                        mark(match.span(), assess(text, *match.span()), value=value)
            for match in field.denials.finditer(text) if field.denials and field.kind == "presence" else ():
                mark(match.span(), assess(text, match.start(), match.start() + len(match[0].split()[0])), value="no")


def fill(specialty: Specialty, segments: Sequence[Segment]) -> list[Finding]:
    """Presence fields hold "yes" or "no". Category fields hold each value named, a denied one as "no ..."."""
    return [found for name in specialty.history_form for found in fill_field(specialty, name, segments)]


def fill_field(specialty: Specialty, name: str, segments: Sequence[Segment]) -> list[Finding]:
    field = specialty.history_form[name]
    said = [(m, segment.text) for segment in segments for m in segment.of_kind("fact") if m.concept == name]
    if field.kind == "presence":
        ranked = [(rank, mention, quote) for mention, quote in said if (rank := _rank(field, mention))]
        best = [max(ranked, key=lambda entry: entry[0])] if ranked else []
        chosen = [("yes" if rank in (3, 4) else "no", mention.certain, quote) for rank, mention, quote in best]
    elif field.kind == "category":
        chosen = []
        for value in field.values:
            named = [
                (mention, quote) for mention, quote in said if mention.value == value and mention.holds is not None
            ]
            for mention, quote in sorted(named, key=lambda entry: not entry[0].holds)[:1]:
                chosen.append((value if mention.holds else DENIED + value, mention.certain, quote))
    else:  # The first age, and the longest time: a thing was first noticed before it got worse.
        own = sorted((entry for entry in said if entry[0].state != "family"), key=lambda entry: -(entry[0].score or 0))
        chosen = [(mention.value, True, quote) for mention, quote in own[:1]]
    return [Finding(field=name, value=value, quote=quote, certain=certain) for value, certain, quote in chosen]


def _rank(field: FormField, mention: Mention) -> int:
    """A symptom that has resolved is absent; otherwise one report of it outweighs a denial. 0 says nothing."""
    if mention.value == "no":
        return int(bool(mention.holds))
    holds = (mention.state == "family" or None) if field.family else mention.holds
    if holds is None:
        return 0
    return 5 if mention.state == "resolved" else 3 + mention.certain if holds else 2


def value_of(field: FormField, option: str) -> str | None:
    """The form value that a question's option stands for: "arm" is "upper extremities"."""
    values = field.values.items()
    exact = (value for value in field.values if value.casefold() == option.casefold())
    return next(exact, None) or next((value for value, pattern in values if pattern.search(option)), None)


def line_asked(question: str, specialty: Specialty) -> tuple[str, str | None] | None:
    """The field, and for a category the value, that the whole of a question such as "Does it bleed?" names."""
    asked = re.match(
        r"(?:does|did|do|has|have|is (?=s?he|the patient|it \w+(?:ful|y)\b))\s*(?:it|this|s?he|they|(?:the|this) "
        r"(?:patient|lesion|mole|spot|rash))(?: (?:ever|been|have|had|got|an?|any))* (.+?)\W*$",
        question.lower(),
    )
    if not asked or re.search(r"\b(?:no|not|non|never)\b|less\b", asked[1]):
        return None
    for name, field in specialty.history_form.items():
        if field.clinical and not field.family:
            if field.words and field.words.fullmatch(asked[1]):
                return name, None
            for value, pattern in field.values.items():
                if pattern.fullmatch(asked[1]):
                    return name, value
    return None
