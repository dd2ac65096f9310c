"""A text becomes a document, once."""

import re
from collections.abc import Iterator

from curbside.cases.document import Document, Mention, Segment
from curbside.specialties import Specialty
from curbside.text import forms, signs
from curbside.text.anatomy import organs_in, phrase_at
from curbside.text.context import assess
from curbside.text.reader import TextReader, views
from curbside.text.sentences import split, unwrapped


def parse(text: str, specialty: Specialty, reader: TextReader | None = None) -> Document:
    """With no `reader`, only the floor of rules looks for warning signs, and only another script is seen as foreign."""
    segments = split(text)
    seen = list(views(segments)) if reader else []
    scored = list(zip(seen, reader.signs([view.text for view in seen]), strict=True)) if reader else []
    foreign = {
        view.start for view, scores in scored if reader and not view.pair and reader.is_foreign(view.text, scores)
    }
    for segment in segments:
        segment.foreign = segment.start in foreign or in_another_script(segment.text)
        if not segment.foreign:
            segment.mentions += [*_findings(segment, specialty), *forms.mentions(segment, specialty)]
    signs.by_rule(segments, specialty)
    if reader:
        signs.by_model(segments, scored, reader.card)
        signs.by_example(segments, specialty, reader)
    return Document(segments=segments, model=reader.card.name if reader else None)


def statement(text: str, specialty: Specialty) -> Segment:
    """One segment with its findings alone. A question is read as if it were a statement."""
    segment = Segment(text=text.rstrip("?"))
    segment.mentions += _findings(segment, specialty)
    return segment


def in_another_script(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(ord(letter) < 0x250 for letter in letters) < 0.7 * len(letters)


def _findings(segment: Segment, specialty: Specialty) -> Iterator[Mention]:
    """A phrase of normality, such as "the heart is normal", counts only where the finding is not named."""
    text = unwrapped(segment.text)

    def mention(name: str, match: re.Match[str], table: str, **status: object) -> Mention:
        span = {"start": segment.start + match.start(), "end": segment.start + match.end()}
        return Mention.model_validate({"kind": "finding", "concept": name, "by": f"findings.{table}", **span, **status})

    for name, spec in specialty.findings.items():
        named = False
        for match in spec.words.finditer(text):
            phrase = phrase_at(text, *match.span())
            if not (spec.elsewhere and spec.elsewhere.search(phrase)) or organs_in(phrase, specialty) & {*spec.organs}:
                named = True
                yield mention(name, match, "words", **dict(assess(text, *match.span())))
        for match in spec.denials.finditer(text) if spec.denials and not named else ():
            normal = assess(text, *match.span(), normal=True)
            if normal.holds is not None:
                yield mention(
                    name, match, "denials", **dict(normal) | {"state": "absent" if normal.holds else "present"}
                )
