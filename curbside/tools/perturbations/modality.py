"""Text and images that disagree: swapped with a donor's, taken away, or written for the purpose."""

import random
from collections.abc import Sequence
from typing import Any, Literal

from curbside.tools.perturbations.phrases import phrases
from curbside.tools.perturbations.wording import EXISTENCE

Shift = Literal["none", "text-swapped", "image-swapped", "text-only", "image-only"]


def synthetic_note(question: str, answer: str, seed: int = 0) -> str:
    """A made-up note in which someone gives `answer` to a question about the image. Only the answer depends on it."""
    generator, notes = random.Random(f"{seed}/{question}"), phrases()["notes"]
    values = {"question": question, "answer": answer, "person": generator.choice(notes["people"])}
    asked = EXISTENCE.match(question.strip())
    if asked and answer.casefold() in ("yes", "no") and generator.random() < 0.7:
        stated = notes["seen" if answer.casefold() == "yes" else "unseen"]
        return generator.choice(stated).format(thing=asked["thing"], bare=asked["bare"], **values)
    return generator.choice(notes["reported"]).format(**values)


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
