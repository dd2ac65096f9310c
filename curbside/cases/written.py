"""What a reasoner has written, as the ledger keeps it."""

from typing import Literal

from pydantic import BaseModel

from curbside.cases.results import Citation, Urgency

# What an answer comes to, in the reasoner's own judgement. It is asked for since no list of words knows every finding.
Meaning = Literal["", "reports an abnormality", "denies one finding", "clears the patient", "neither"]
# The same of advice: whether it asks for more care or caution than the question proposes, or for less.
Direction = Literal["", "more care", "less care", "neither"]


class BlindFinding(BaseModel):
    """A finding in the reasoner's own words, seen with no text.

    `finding` is the id of the specialty's question that it answers, if any. `closer` says that only a zoom showed it.
    One that is `only_answered` was a "yes" to that question, and was not in the reasoner's list.
    """

    name: str
    where: str = ""
    probability: float | None = None
    critical: bool = False
    harmless: bool = False
    finding: str | None = None
    image: int = 0
    box: list[float] = []
    closer: bool = False
    only_answered: bool = False


class Suggestion(BaseModel):
    """One line of a reasoner's differential."""

    name: str
    why: str = ""
    harmless: bool = False


class Look(BaseModel):
    """A reasoner's blind read. It is `whole` if every image was read, and `trusted` unless its record has failed."""

    findings: list[BlindFinding] = []
    differential: list[Suggestion] = []
    cannot_assess: list[str] = []
    searches: list[str] = []
    whole: bool = True
    trusted: bool = True


class Synthesis(BaseModel):
    """`covers` names the blind findings that it says that it has taken into account."""

    summary: str = ""
    urgency: Urgency | None = None
    next_step: str = ""
    differential: list[Suggestion] = []
    draft: str = ""
    ask: list[str] = []
    covers: list[str] = []
    citations: list[Citation] = []
    trusted: bool = True


class SecondLook(BaseModel):
    """Whether one reader's read of one finding held, when it was tried again in the ways that `how` gives."""

    finding: str
    reader: str
    how: str
    held: bool
