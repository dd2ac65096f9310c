"""A text as it was parsed: its segments, and what each mentions. Every offset is into the whole text."""

from typing import Literal

from pydantic import BaseModel

# An `asked` term is looked for or wondered about, and a `conditional` one may yet happen.
State = Literal["present", "absent", "resolved", "asked", "conditional", "family"]


class Status(BaseModel):
    """What a sentence says of a term. `cue` is the id of the row that decided it."""

    state: State = "present"
    certain: bool = True
    earlier: bool = False
    cue: str = ""

    @property
    def holds(self) -> bool | None:
        """True or false of this patient, and None where the sentence does not say."""
        return {"present": True, "absent": False, "resolved": False}.get(self.state)


class Mention(Status):
    """A `finding` is of the image, and a `fact` is a `value` for the field of the history form that is its `concept`.

    `by` names the rule or the model that found it. A sign may run on into the segments after its own.
    """

    kind: Literal["finding", "fact", "red flag", "emergency", "sign part", "outside"]
    concept: str
    value: str = ""
    start: int
    end: int
    by: str
    score: float | None = None


class Segment(BaseModel):
    """A sentence, a line of a form, or a list with its heading. No rule reads one that is `foreign`."""

    text: str
    start: int = 0
    foreign: bool = False
    mentions: list[Mention] = []

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def of_kind(self, kind: str) -> list[Mention]:
        return [mention for mention in self.mentions if mention.kind == kind]


class Document(BaseModel):
    """`model` names the trained reader that read every segment. With none, only the rules did."""

    segments: list[Segment] = []
    model: str | None = None
