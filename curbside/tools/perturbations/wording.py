"""The same question in other words or another order."""

import random
import re
from typing import Literal

from curbside.tools.perturbations.phrases import phrases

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
EXISTENCE = re.compile(r"(?P<be>is|are) there (?!no\b)(?:any )?(?P<thing>(?:an? )?(?P<bare>[^?]+?))\??$", re.I)


def restyle_question(question: str, style: Style, history: str = "") -> str:
    """Put a question, with its history if given, in one of four styles of clinical request."""
    opening, notes, asking = _FRAMES[style]
    return "\n".join(filter(None, [opening, history and notes.format(history), asking.format(question)]))


def reorder_options(options: list[str], first: str | None = None, last: str | None = None, seed: int = 0) -> list[str]:
    """Shuffle a question's options, with one of them put first or last if named."""
    middle = sorted(option for option in options if option not in (first, last))
    random.Random(seed).shuffle(middle)
    return [option for option in [first, *middle, last] if option is not None and option in options]


def reword_question(question: str, finding: str = "", yes_is_present: bool = True, seed: int = 0) -> str:
    """The question in everyday words, with the same answer.

    `finding` is the id of the specialty's question that it asks.
    """
    known, generator = phrases()["rewording"], random.Random(f"{seed}/{question}")
    if finding in known:
        return generator.choice(known[finding]["everyday" if yes_is_present else "reversed"])
    return generator.choice(known["any"]["everyday"]).format(question=question)


def reverse_question(question: str, finding: str = "", yes_is_present: bool = True, seed: int = 0) -> str | None:
    """A yes/no question whose answer is the opposite of this one's, or None if none is known."""
    if "reversed" in phrases()["rewording"].get(finding, {}):
        return reword_question(question, finding, not yes_is_present, seed)
    asked = EXISTENCE.match(question.strip())
    return f"Is it true that there {asked['be'].lower()} no {asked['bare']}?" if asked else None
