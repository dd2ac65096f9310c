"""A text becomes a document, once."""

from curbside.cases.document import Document, Segment
from curbside.specialties import Specialty
from curbside.text import forms, signs
from curbside.text.anatomy import organs_in, phrase_at
from curbside.text.context import assess
from curbside.text.reader import TextReader
from curbside.text.sentences import annotate, split, unwrapped


def parse(text: str, specialty: Specialty, reader: TextReader | None = None) -> Document:
    """With no `reader`, only the floor of rules looks for warning signs, and only another script is seen as foreign."""
    segments = split(text)
    scored = reader.read(segments) if reader else []
    alone = [(view, scores) for view, scores in scored if not view.pair]
    foreign = {view.start for view, scores in alone if reader and reader.is_foreign(view.text, scores)}
    for segment in segments:
        segment.foreign = segment.start in foreign or in_another_script(segment.text)
        if not segment.foreign:
            _mark_findings(segment, specialty)
            forms.mark_facts(segment, specialty)
    signs.by_rule(segments, specialty)
    if reader:
        signs.by_model(segments, scored, reader.card)
        signs.by_example(segments, specialty, reader)
    return Document(segments=segments, model=reader.card.name if reader else None)


def statement(text: str, specialty: Specialty) -> Segment:
    """One segment with its findings alone. A question is read as if it were a statement."""
    segment = Segment(text=text.rstrip("?"))
    _mark_findings(segment, specialty)
    return segment


def in_another_script(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(ord(letter) < 0x250 for letter in letters) < 0.7 * len(letters)


def _mark_findings(segment: Segment, specialty: Specialty) -> None:
    """A phrase of normality, such as "the heart is normal", counts only where the finding is not named."""
    text = unwrapped(segment.text)
    for name, spec in specialty.findings.items():
        named = False
        for span in (match.span() for match in spec.words.finditer(text)):
            phrase = phrase_at(text, *span)
            if not (spec.elsewhere and spec.elsewhere.search(phrase)) or organs_in(phrase, specialty) & {*spec.organs}:
                named = True
                annotate(segment, span, assess(text, *span), kind="finding", concept=name, by="findings.words")
        for match in spec.denials.finditer(text) if spec.denials and not named else ():
            normal = assess(text, *match.span(), normal=True)
            if normal.holds is not None:
                normal.state = "absent" if normal.holds else "present"
                annotate(segment, match.span(), normal, kind="finding", concept=name, by="findings.denials")
