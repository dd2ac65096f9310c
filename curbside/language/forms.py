"""Filling a specialty's history form, with the sentence behind each value."""

import re
from collections.abc import Iterator, Sequence

from curbside.cases.results import Finding
from curbside.language.assertion import assess, own_answer
from curbside.language.durations import age, durations
from curbside.language.layout import as_prose, readings
from curbside.language.sentences import covered
from curbside.language.warning_signs import sightings
from curbside.specialties import FormField, Specialty

DENIED = "no "


def fill(specialty: Specialty, sentences: Sequence[str]) -> list[Finding]:
    """Presence fields hold "yes" or "no". Category fields hold each value named, a denied one as "no ..."."""
    return [found for name in specialty.history_form for found in fill_field(specialty, name, sentences)]


def fill_field(specialty: Specialty, name: str, sentences: Sequence[str]) -> list[Finding]:
    readers = {"presence": _presence, "category": _category, "duration": _duration, "age": _age}
    field = specialty.history_form[name]
    quotes = {as_prose(sentence): sentence for sentence in sentences}
    found = readers[field.kind](name, field, list(quotes))
    return [finding.model_copy(update={"quote": quotes[finding.quote]}) for finding in found]


def red_flags(specialty: Specialty, sentences: Sequence[str]) -> list[Finding]:
    """A red flag counts if it is hedged or has since stopped, but not if it is denied or someone else's."""
    found: dict[str, Finding] = {}
    for name, pattern in specialty.red_flags.items():
        for sentence in sentences:
            if name not in found and any(any(sightings(pattern, text, specialty)) for text in readings(sentence)):
                found[name] = Finding(field=name, value="yes", quote=sentence)
    return list(found.values())


def value_of(field: FormField, option: str) -> str | None:
    """The form value that a question's option stands for: "arm" is "upper extremities"."""
    values = field.values.items()
    exact = (value for value in field.values if value.casefold() == option.casefold())
    return next(exact, None) or next((value for value, pattern in values if pattern.search(option)), None)


def _matches(pattern: re.Pattern[str], field: FormField, sentence: str) -> Iterator[re.Match[str]]:
    ignored = covered(field.ignore, sentence)
    return (match for match in pattern.finditer(sentence) if not ignored.issuperset(range(*match.span())))


def _presence(name: str, field: FormField, sentences: Sequence[str]) -> list[Finding]:
    """A symptom that has resolved is absent; otherwise one report of it outweighs a denial."""
    assert field.words
    ranked: list[tuple[int, Finding]] = []
    for sentence in sentences:
        for match in _matches(field.words, field, sentence):
            said = assess(sentence, *match.span())
            holds = (said.state == "family" or None) if field.family else said.holds
            if holds is not None:
                rank = 4 if said.state == "resolved" else 2 + said.certain if holds else 1
                ranked.append(
                    (rank, Finding(field=name, value="yes" if holds else "no", quote=sentence, certain=said.certain))
                )
        own = own_answer(sentence)
        if own is not None and field.words.search(sentence) and not field.family:
            ranked.append((1, Finding(field=name, value="yes" if own else "no", quote=sentence)))
        for match in field.denials.finditer(sentence) if field.denials else ():
            if assess(sentence, match.start(), match.start() + len(match[0].split()[0])).holds:
                ranked.append((0, Finding(field=name, value="no", quote=sentence)))
    return [max(ranked, key=lambda entry: entry[0])[1]] if ranked else []


def _category(name: str, field: FormField, sentences: Sequence[str]) -> list[Finding]:
    found: dict[str, Finding] = {}
    for value, pattern in field.values.items():
        for sentence in sentences:
            for match in _matches(pattern, field, sentence):
                said = assess(sentence, *match.span())
                if said.holds is not None and (value not in found or (said.holds and found[value].value != value)):
                    label = value if said.holds else DENIED + value
                    found[value] = Finding(field=name, value=label, quote=sentence, certain=said.certain)
    return list(found.values())


def _duration(name: str, field: FormField, sentences: Sequence[str]) -> list[Finding]:
    """The longest time that belongs to the complaint: a thing was first noticed before it got worse."""
    candidates = []
    for sentence in sentences:
        for duration in durations(sentence):
            before = re.split(r"[,;]| but | and ", sentence[max(0, duration.start - 200) : duration.start])[-1]
            after = re.split(r"[,;]| but | and ", sentence[duration.end : duration.end + 200])[0]
            elsewhere = field.ignore and field.ignore.search(f"{before} {after}")
            if not elsewhere and assess(sentence, duration.start, duration.end).state != "family":
                candidates.append((duration, sentence))
    if not candidates:
        return []
    longest, sentence = max(candidates, key=lambda candidate: candidate[0].days)
    value = next((value for value, pattern in field.values.items() if pattern.fullmatch(longest.unit)), longest.unit)
    return [Finding(field=name, value=value, quote=sentence)]


def _age(name: str, field: FormField, sentences: Sequence[str]) -> list[Finding]:
    ages = ((age(sentence), sentence) for sentence in sentences)
    return [Finding(field=name, value=str(years), quote=sentence) for years, sentence in ages if years is not None][:1]
