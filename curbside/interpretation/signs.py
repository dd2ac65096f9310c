"""The red flags and emergency signs in a history.

Rules read first. A second reader then compares what they left with examples, since no list of patterns holds every
wording. Doubt falls to the safe side: a false flag costs an abstention, and a missed one can reassure a sick patient.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from curbside.cases.results import Finding
from curbside.interpretation.nearest import Embed
from curbside.language.clauses import unexplained_clauses
from curbside.language.durations import durations
from curbside.language.layout import readings
from curbside.language.measurements import trends
from curbside.language.warning_signs import sightings
from curbside.specialties import Specialty

# Cosines of all-MiniLM-L6-v2. A clause must be this near an example, and this much nearer than to a harmless one.
_FLOOR, _MARGIN = 0.45, 0.01
# Short of these, the nearest example is too often of the wrong sign to name it or to call an emergency.
_SURE_FLOOR, _SURE_MARGIN = 0.52, 0.07
UNNAMED = "a possible warning sign"
LONG_AGO = re.compile(
    r"\b(?:years? ago|(?:19|20)\d\d|as a (?:child|baby|teenager)|in childhood|last year|once aged)\b", re.I
)


@dataclass
class Signs:
    """Each sign once, with the first sentence that shows it."""

    red_flags: list[Finding] = field(default_factory=list)
    emergencies: list[Finding] = field(default_factory=list)

    def add(self, name: str, quote: str, emergency: bool) -> None:
        found = self.emergencies if emergency else self.red_flags
        if all(sign.field != name for sign in found):
            found.append(Finding(field=name, value="yes", quote=quote))


def find_signs(specialty: Specialty, sentences: Sequence[str], embed: Embed | None = None) -> Signs:
    """`embed` gives unit vectors. It is called only if the rules found no emergency and left some clause unread."""
    quotes = {reading: sentence for sentence in sentences for reading in readings(sentence)}
    sentences = list(quotes)
    signs = Signs()
    _add_single(signs, specialty, sentences)
    for name, sentence in trends(sentences):
        if name in specialty.red_flags:
            signs.add(name, sentence, emergency=False)
    _add_combined(signs, specialty, sentences)
    if embed and specialty.sign_examples and not signs.emergencies:
        _add_similar(signs, specialty, sentences, embed)
    urgent = {sign.field for sign in signs.emergencies}
    signs.red_flags = [flag for flag in signs.red_flags if flag.field not in urgent]
    for sign in signs.red_flags + signs.emergencies:
        sign.quote = quotes[sign.quote]
    return signs


def _add_single(signs: Signs, specialty: Specialty, sentences: Sequence[str]) -> None:
    for sentence in sentences:
        for name, pattern in specialty.red_flags.items():
            if any(sightings(pattern, sentence, specialty)):
                signs.add(name, sentence, emergency=False)
        for name, pattern in specialty.emergency_signs.items():
            seen = list(sightings(pattern, sentence, specialty))
            if any(not said.earlier for said in seen):
                signs.add(name, sentence, emergency=True)
            elif seen and not LONG_AGO.search(sentence):  # An undated "history of collapse" may be recent.
                signs.add(name, sentence, emergency=False)


def _add_combined(signs: Signs, specialty: Specialty, sentences: Sequence[str]) -> None:
    """Signs that count only together. The quote is the sentence that shows the first of them."""
    quotes = {sign.field: sign.quote for sign in signs.red_flags + signs.emergencies}
    for sentence in sentences:
        for name, pattern in specialty.sign_parts.items():
            if name not in quotes and any(said.holds for said in sightings(pattern, sentence, specialty)):
                quotes[name] = sentence
    for sign in specialty.combined_signs:
        shown = [[quotes[name] for name in any_of if name in quotes] for any_of in sign.needs]
        if shown and all(shown):
            signs.add(sign.name, shown[0][0], sign.emergency)


def _add_similar(signs: Signs, specialty: Specialty, sentences: Sequence[str], embed: Embed) -> None:
    quotes: dict[str, str] = {}
    for sentence in sentences:
        for clause in unexplained_clauses(sentence, specialty):
            quotes.setdefault(clause, sentence)
    if not quotes:
        return
    names = [name for name, phrases in specialty.sign_examples.items() for _ in phrases]
    phrases = [phrase for phrases in specialty.sign_examples.values() for phrase in phrases]
    examples = embed(phrases + specialty.harmless.examples)
    if not _knows_meaning(examples[: len(names)], names):
        return
    urgent = {*specialty.emergency_signs, *(sign.name for sign in specialty.combined_signs if sign.emergency)}
    by_rule = {flag.quote for flag in signs.red_flags}
    for sentence, cosines in zip(quotes.values(), embed(list(quotes)) @ examples.T, strict=True):
        nearest = int(cosines[: len(names)].argmax())
        cosine, lead = cosines[nearest], cosines[nearest] - cosines[len(names) :].max(initial=0)
        if cosine < _FLOOR or lead < _MARGIN:
            continue
        if cosine >= _SURE_FLOOR and lead >= _SURE_MARGIN:
            # Likeness alone does not make an emergency of what the rules have named, or of what is long-standing.
            acute = sentence not in by_rule and all(duration.days < 14 for duration in durations(sentence))
            if names[nearest] not in urgent or acute:
                signs.add(names[nearest], sentence, emergency=names[nearest] in urgent)
            elif not signs.red_flags:
                signs.add(UNNAMED, sentence, emergency=False)
        elif not signs.red_flags:
            signs.add(UNNAMED, sentence, emergency=False)


def _knows_meaning(vectors: np.ndarray, names: list[str]) -> bool:
    """Whether examples of one sign lie together. If not, as with narrow or random vectors, a high cosine is chance."""
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -1)
    together = [name == names[row.argmax()] for name, row in zip(names, cosines, strict=True) if names.count(name) > 1]
    return sum(together) >= 0.1 * len(together)
