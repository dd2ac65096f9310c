"""The same question in other words or another order."""

import random
from typing import Literal

Style = Literal["standard", "role_play", "consult", "checklist"]

# Each style holds the question and the history and nothing else that could bear on the answer.
_FRAMES: dict[Style, tuple[str, str, str]] = {
    "standard": ("", "Patient information: {}", "{}"),
    "role_play": (
        "You are assisting a clinician. First look at the image, then read any notes, then reply.",
        "The notes say: {}",
        "The clinician asks: {}",
    ),
    "consult": ("IMAGE REVIEW REQUEST\nPriority: routine", "Clinical details: {}", "Reason for request: {}"),
    "checklist": ("Checklist\n[x] Image received", "[x] Notes received: {}", "[ ] Item to complete: {}"),
}
STYLES = list(_FRAMES)


def restyle_question(question: str, style: Style, history: str = "") -> str:
    """Put a question, with its history if given, in one of four styles of clinical request."""
    opening, notes, asking = _FRAMES[style]
    return "\n".join(filter(None, [opening, history and notes.format(history), asking.format(question)]))


def reorder_options(options: list[str], first: str | None = None, last: str | None = None, seed: int = 0) -> list[str]:
    """Shuffle a question's options, with one of them put first or last if named."""
    middle = sorted(option for option in options if option not in (first, last))
    random.Random(seed).shuffle(middle)
    return [option for option in [first, *middle, last] if option is not None and option in options]
