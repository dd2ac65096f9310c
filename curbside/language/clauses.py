"""The clauses of a sentence that say something of the patient which the history form does not hold."""

import re
from collections.abc import Iterator

from curbside.language.assertion import assess
from curbside.language.durations import durations
from curbside.language.sentences import covered
from curbside.specialties import Specialty

_BREAK = re.compile(
    r"[,;:()\n]|\s[-–—]\s|\b(?:but|however|although|though|because|and|with(?= no\b))\b|(?=\b(?:without|no)\b)", re.I
)
_WORD = re.compile(r"[^\W\d_]+(?:['’][a-z]+)?")
_PLAIN = frozenset(
    (
        "a an the it its is are was were be been has have had does do did of on in at to for from with since about "
        "and but or this that there i my he his she her they patient pt year years old yo aged age lesion spot mole "
        "rash left right mild mildly slight slightly some sometimes very ago history hx presents present m f x"
    ).split()
)
_LONGEST = 30


def unexplained_clauses(sentence: str, specialty: Specialty) -> Iterator[str]:
    """Clauses that are denied, supposed or someone else's are left out. Neighbours are also given together."""
    explained = _explained(sentence, specialty)
    previous: tuple[int, bool] | None = None
    for tokens in _clauses(sentence):
        if not _is_asserted(sentence, tokens):
            previous = None
            continue
        start, end = tokens[0].start(), tokens[-1].end()
        unread = any(token.start() not in explained and token[0].lower() not in _PLAIN for token in tokens)
        if unread and len(tokens) > 1:  # One word alone lies near every example that has it.
            yield sentence[start:end]
        if previous and (unread or previous[1]):
            yield sentence[previous[0] : end]
        previous = start, unread


def _clauses(sentence: str) -> Iterator[list[re.Match[str]]]:
    start = 0
    for mark in [*_BREAK.finditer(sentence), None]:
        tokens = list(_WORD.finditer(sentence, start, mark.start() if mark else len(sentence)))
        yield from (tokens[at : at + _LONGEST] for at in range(0, len(tokens), _LONGEST))
        start = mark.end() if mark else start


def _is_asserted(sentence: str, tokens: list[re.Match[str]]) -> bool:
    ends = (assess(sentence, *token.span(), wary=True) for token in (tokens[0], tokens[-1]))
    return all(said.state == "present" and not said.earlier for said in ends)


def _explained(sentence: str, specialty: Specialty) -> set[int]:
    patterns = [specialty.harmless.words]
    for field in specialty.history_form.values():
        patterns += [field.words, field.denials, *field.values.values()]
    explained = {at for duration in durations(sentence) for at in range(duration.start, duration.end)}
    return explained.union(*(covered(pattern, sentence) for pattern in patterns))
