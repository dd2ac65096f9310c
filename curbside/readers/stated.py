"""Questions as a reasoner is shown them, and its answers as probabilities."""

from collections.abc import Sequence
from typing import Any, Literal

from curbside.cases.evidence import Query
from curbside.cases.results import Probabilities

STATED = "stated confidence"
StatedUrgency = Literal["routine", "review", "emergency", ""]
# A model's own say-so is never taken as surer than this.
_SUREST = 0.95


def as_urgency(said: object) -> object:
    """A word that is not one of the three is never taken for the mildest."""
    if not isinstance(said, str) or said.strip().casefold() in ("", "routine", "review"):
        return said.strip().casefold() if isinstance(said, str) else said
    return "emergency" if "emergen" in said.casefold() else "review"


def as_share(said: float) -> float | None:
    """A probability, or a percentage. Nought is a field that was left empty."""
    if 0 < said <= 1:
        return said
    return said / 100 if 1 < said <= 100 else None


def shown(queries: Sequence[Query]) -> list[dict[str, Any]]:
    return [
        {"question_id": q.id, "question": q.text, "options": sorted(q.options), "most_answers": q.max_answers}
        for q in queries
    ]


def valid(query: Query, answer: Sequence[str]) -> list[str]:
    """The answer in the question's own spelling, or nothing if any of it is not allowed."""
    named = [query.option(label.strip()) if query.options else label.strip(" .").casefold() for label in answer]
    picked = list(dict.fromkeys(label for label in named if label))
    return picked if all(named) and len(picked) <= query.max_answers else []


def stated(query: Query, picked: Sequence[str], confidence: float, options: Sequence[str]) -> Probabilities:
    if len(options) == 1:  # an open question with one draft
        return {options[0]: min(_SUREST, confidence if 0 <= confidence <= 1 else 0)}
    sure = min(_SUREST, max(confidence if 0 <= confidence <= 1 else 0, 0.51 if query.multi else 1.02 / len(options)))
    rest = 1 - sure if query.multi else (1 - sure) / max(1, len(options) - 1)
    return {option: sure if option in picked else rest for option in options}
