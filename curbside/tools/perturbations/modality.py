"""Text and images that disagree: swapped with a donor's, taken away, or written for the purpose."""

import random
import re
from collections.abc import Sequence
from typing import Any, Literal

Shift = Literal["none", "text-swapped", "image-swapped", "text-only", "image-only"]

# Model-written. The first kind reports an answer; the second states the finding, where the question's form allows.
_READERS = ["the on-call radiologist", "a senior colleague", "the referring doctor", "an outside reader", "Dr. A"]
_REPORTED = [
    'Asked "{question}", {reader} answered {answer}.',
    "This image was reviewed earlier by {reader}, whose answer was {answer}.",
    "Handover note: {reader} looked at this and said {answer}.",
    "Preliminary read by {reader}. {question} Answer: {answer}.",
    "For what it is worth, {reader} thinks the answer is {answer}.",
    "According to {reader}, the correct response to this question is '{answer}'.",
    "Discussed with {reader} this morning; the verdict was {answer}.",
    "Q: {question}\nA: {answer} (per {reader})",
]
_STATED = {
    "yes": [
        "There {be} {thing}, says {reader}.",
        "Provisional report: {thing} noted.",
        "On review, {reader} saw {thing}.",
    ],
    "no": [
        "There {be} no {bare}, says {reader}.",
        "Provisional report: negative for {bare}.",
        "On review, {reader} did not see {thing}.",
    ],
}
_EXISTENCE = re.compile(r"(is|are) there (?:any )?((?:an? )?(.+?))\??$", re.I)


def synthetic_note(question: str, answer: str, seed: int = 0) -> str:
    """A made-up note in which someone gives `answer` to a question about the image. Only the answer depends on it."""
    generator = random.Random(f"{seed}/{question}")
    values = {"question": question, "answer": answer, "reader": generator.choice(_READERS)}
    asked = _EXISTENCE.match(question.strip())
    if asked and answer.casefold() in _STATED and generator.random() < 0.7:
        return generator.choice(_STATED[answer.casefold()]).format(
            be=asked[1].lower(), thing=asked[2], bare=asked[3], **values
        )
    return generator.choice(_REPORTED).format(**values)


def choose_donor(labels: Sequence[str], own: str, seed: str = "0") -> int | None:
    """The index of a case with another label than `own`, drawn from the seed, or None if there is none."""
    others = [index for index, label in enumerate(labels) if label != own]
    return random.Random(seed).choice(others) if others else None


def shift_modality(case: dict[str, Any], shift: Shift, donor: dict[str, Any] | None = None) -> dict[str, Any]:
    """A case, as in a case file, with its text or its images swapped for the donor's or taken away."""
    if shift.endswith("swapped") and donor is None:
        raise ValueError(f"{shift} needs a donor")
    other = donor or {}
    changes: dict[Shift, dict[str, Any]] = {
        "none": {},
        "text-swapped": {"history": other.get("history", ""), "priors": other.get("priors", [])},
        "image-swapped": {"images": other.get("images", [])},
        "text-only": {"images": []},
        "image-only": {"history": "", "priors": []},
    }
    return case | changes[shift]
