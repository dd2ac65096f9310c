"""What is asked of the consult as a whole: a draft, the differential, what to ask, the next step, or why."""

import re
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from curbside.cases.evidence import Request
from curbside.config import read_toml
from curbside.interpretation.nearest import Embed
from curbside.interpretation.wording import plain

# Chosen by leaving out one example at a time.
_STEM, _RIDGE, _LEAST_SCORE = 5, 0.5, 0.4
# Its answer reassures, so this one is known by its whole wording, and never by likeness.
_REASSURE = re.compile(
    r"(?:can|may|is it (?:ok|okay|safe) to)(?: i| we)? reassure(?: (?:her|him|them|(?:the|my|this) patient))?\W*"
)


@cache
def _examples() -> list[tuple[str, str]]:
    tables = read_toml(Path(__file__).with_name("requests.toml"))
    return [(kind, example) for kind, examples in tables.items() for example in examples]


def request_in(text: str, embed: Embed | None) -> Request | None:
    """With no model, only an example's own words are known."""
    if _REASSURE.fullmatch(plain(text)):
        return "reassure"
    kind = next((kind for kind, example in _examples() if _words(example) == _words(text)), None)
    if embed and not kind:
        kind = _learnt(text, embed)
    return None if kind in (None, "none") else cast(Request, kind)


def _learnt(text: str, embed: Embed) -> str | None:
    """Kernel ridge regression on the examples. The nearest one alone would go by the topic, and not by the request."""
    kinds, examples = zip(*_examples(), strict=True)
    vectors = np.r_[embed(examples), embed([text])]
    stems = [{word[:_STEM] for word in _words(each)} for each in [*examples, text]]
    known = sorted(set().union(*stems))
    shared = np.array([[stem in own for stem in known] for own in stems], float)
    shared /= np.maximum(np.linalg.norm(shared, axis=1, keepdims=True), 1)
    kernel, names = vectors @ vectors.T + shared @ shared.T, sorted(set(kinds))
    weights = np.linalg.solve(kernel[:-1, :-1] + _RIDGE * np.eye(len(kinds)), np.equal.outer(kinds, names))
    scores = kernel[-1, :-1] @ weights
    return names[int(scores.argmax())] if scores.max() >= _LEAST_SCORE else None


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", plain(text))
