"""The red flags and emergency signs in a text, by three readers that cannot blind each other.

They are a floor of rules, the trained model, and the patterns and examples of a user's own specialty.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from curbside.cases.document import Segment, Status
from curbside.cases.results import Finding
from curbside.config import read_toml
from curbside.specialties import Specialty
from curbside.specialties.schema import CombinedSign
from curbside.text.context import assess
from curbside.text.durations import speaks_of_a_child
from curbside.text.measurements import trends, vital_signs
from curbside.text.reader import UNNAMED, ReaderCard, Scores, TextReader, View
from curbside.text.sentences import annotate, covered, unwrapped, words

LONG_AGO = words(r"years? ago|(?:19|20)\d\d|as a (?:child|baby|teenager)|in childhood|last year|once aged")
# Cosines of the base model. A segment must be this near a user's example, and nearer than to any harmless one.
_LIKE_AN_EXAMPLE = 0.5
_SURELY_FOREIGN = 0.9
_ADULT = 12


@dataclass
class Signs:
    """Each sign once, with the first words that show it."""

    red_flags: list[Finding] = field(default_factory=list)
    emergencies: list[Finding] = field(default_factory=list)

    @property
    def all(self) -> list[Finding]:
        return self.red_flags + self.emergencies

    def add(self, name: str, quote: str, emergency: bool) -> None:
        found = self.emergencies if emergency else self.red_flags
        if all(sign.field != name for sign in found):
            found.append(Finding(field=name, value="yes", quote=quote))


@cache
def table() -> dict[str, Any]:
    return read_toml(Path(__file__).parent / "data" / "signs.toml")


@cache
def _floor() -> list[tuple[str, str, re.Pattern[str]]]:
    tiers = {"red flag": table()["red_flags"], "emergency": table()["emergencies"]}
    signs = [(kind, name, words(row["floor"])) for kind in tiers for name, row in tiers[kind].items() if "floor" in row]
    return signs + [("sign part", name, words(pattern)) for name, pattern in table()["parts"].items()]


def signs_in(text: str, segments: Sequence[Segment], specialty: Specialty) -> Signs:
    """The signs that lie wholly within these of a text's segments."""
    signs, parts = Signs(), dict[str, str]()
    ends = {segment.end for segment in segments}
    for segment in segments:
        for mention in segment.mentions:
            if mention.state not in ("present", "resolved") or (mention.end > segment.end and mention.end not in ends):
                continue
            quote = text[segment.start : max(segment.end, mention.end)]
            if mention.kind in ("red flag", "emergency"):
                signs.add(mention.concept, quote, mention.kind == "emergency")
            if mention.kind in ("red flag", "emergency", "sign part"):
                parts.setdefault(mention.concept, quote)
    for sign in [*(CombinedSign(**row) for row in table()["combined"]), *specialty.combined_signs]:
        shown = [[parts[name] for name in any_of if name in parts] for any_of in sign.needs]
        if shown and all(shown):
            signs.add(sign.name, shown[0][0], sign.emergency)
    urgent = {sign.field for sign in signs.emergencies}
    named = any(sign.field != UNNAMED for sign in signs.all)
    signs.red_flags = [f for f in signs.red_flags if f.field not in urgent and not (named and f.field == UNNAMED)]
    return signs


def by_rule(segments: Sequence[Segment], specialty: Specialty) -> None:
    """A sign counts if it is hedged or has since stopped, but not if it is denied, supposed or someone else's."""
    own = {
        "red flag": specialty.red_flags,
        "emergency": specialty.emergency_signs,
        "sign part": specialty.sign_parts,
        "outside": specialty.out_of_scope,
    }
    rules = [(*rule, "floor") for rule in _floor()]
    rules += [(kind, name, pattern, specialty.name) for kind in own for name, pattern in own[kind].items()]
    child = speaks_of_a_child(" ".join(segment.text for segment in segments), _ADULT)
    for segment in segments:
        text = unwrapped(segment.text)
        harmless = covered(specialty.harmless.words, text)
        found = [
            (kind, name, *match.span(), by)
            for kind, name, pattern, by in rules
            for match in pattern.finditer(text)
            if not harmless.issuperset(range(*match.span())) and not _denied_within(match)
        ]
        for name, start, end in vital_signs(text, child):
            kind = "emergency" if name in table()["emergencies"] else "red flag"
            found.append((kind, name, start, end, "vital signs"))
        for kind, name, start, end, by in found:
            said = assess(text, start, end, sign=True)
            if by == "floor" and LONG_AGO.search(text) and said.cue not in ("now", "again seen"):
                continue  # what is left of an old story is for the model to judge
            if kind == "sign part" and (said.earlier or not said.holds):
                continue
            if said.earlier and (kind == "emergency" or by == "floor"):
                if LONG_AGO.search(text) or said.cue == "years ago":
                    continue
                kind = "red flag"  # an undated "history of stridor" may be recent
            annotate(segment, (start, end), said, kind=kind, concept=name, by=by)
    for name, segment in trends(segments):
        annotate(segment, (0, len(segment.text)), Status(), kind="red flag", concept=name, by="measurements")


def by_model(segments: Sequence[Segment], scored: Sequence[tuple[View, Scores]], card: ReaderCard) -> None:
    """A pair of segments adds a sign only if it is graver than what either shows alone."""
    starts, gravest = [segment.start for segment in segments], [0] * len(segments)
    for view, scores in scored:
        place = bisect_right(starts, view.start) - 1
        grade = 2 if scores.emergency >= card.thresholds["emergency"] else int(scores.sign >= card.thresholds["sign"])
        foreign = scores.foreign > _SURELY_FOREIGN or (
            view.pair and any(s.foreign for s in segments[place : place + 2])
        )
        if not grade or foreign:
            continue  # it was not taught the signs of another language
        if view.pair and grade <= max(gravest[place : place + 2]):
            continue
        if not view.pair:
            gravest[place] = max(gravest[place], grade)
        kind, score = ("emergency", scores.emergency) if grade == 2 else ("red flag", scores.sign)
        segment = segments[place]
        if not any((m.concept, m.by) == (scores.name, card.name) for m in segment.of_kind(kind)):
            span = view.start - segment.start, view.end - segment.start
            annotate(segment, span, Status(), kind=kind, concept=scores.name, by=card.name, score=round(score, 3))


def by_example(segments: Sequence[Segment], specialty: Specialty, reader: TextReader) -> None:
    """The model was not taught a user's own signs, so their `sign_examples` are compared by meaning."""
    taught = reader.card.red_flags + reader.card.emergencies
    examples = [(name, text) for name, texts in specialty.sign_examples.items() if name not in taught for text in texts]
    clauses = [(segment, *span) for segment in segments for span in _asserted_clauses(segment.text)] if examples else []
    if not clauses:
        return
    urgent = {*specialty.emergency_signs, *(sign.name for sign in specialty.combined_signs if sign.emergency)}
    known = reader.embed([text for _, text in examples] + specialty.harmless.examples)
    likeness = reader.embed([segment.text[start:end] for segment, start, end in clauses]) @ known.T
    for (segment, start, end), cosines in zip(clauses, likeness, strict=True):
        if (nearest := int(cosines.argmax())) < len(examples) and cosines[nearest] >= _LIKE_AN_EXAMPLE:
            name, score = examples[nearest][0], round(float(cosines[nearest]), 3)
            kind = "emergency" if name in urgent else "red flag"
            annotate(segment, (start, end), Status(), kind=kind, concept=name, by="sign_examples", score=score)


def _asserted_clauses(text: str) -> Iterator[tuple[int, int]]:
    for clause in re.finditer(r"\w(?:(?!\b(?:and|but)\b)[^,;:()\n])*\w", text):
        said = assess(text, clause.start() + clause[0].rfind(" ") + 1, clause.end())
        if " " in clause[0] and said.state in ("present", "asked"):
            yield clause.span()


def _denied_within(match: re.Match[str]) -> bool:
    """In "does not heal" the negation is the sign. In "tongue is not swollen" any word would match in its place."""
    affirmed = re.sub(r"\b(?:no|not|never|without|\w+n['’]t)\b", "quite", match[0], flags=re.I)
    return (
        affirmed != match[0] and not re.search(r"\b(?:but|and|now)\b", match[0]) and bool(match.re.fullmatch(affirmed))
    )
