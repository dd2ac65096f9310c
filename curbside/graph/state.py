"""What flows through the graph: plain JSON, with images by content hash and no gold label."""

from typing import Any, NotRequired

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from curbside.cases.case import Question
from curbside.cases.evidence import (
    Differential,
    ImageEvidence,
    Literature,
    Notes,
    Reflection,
    Study,
    TextEvidence,
)
from curbside.cases.results import ImageInfo, LookAlike
from curbside.decision import Decision, Ledger

Json = dict[str, Any]


class Referral(BaseModel):
    """A case with its images decoded and stored, and its labels, file names and patient id left behind.

    `readers` is a digest of all that decides a read. A follow-up names the trace that it `follows`, and has that
    consult's study as `seen` if its reads still hold. A row of a worklist has `describe` off, since the panel's
    description of a lesion takes far longer than its read.
    """

    case_id: str
    specialty: str | None
    region: str | None
    images: list[ImageInfo]
    questions: list[Question]
    notes: Notes
    earlier: list[ImageInfo] = []
    own_images: list[str] = []
    readers: str = ""
    follows: str = ""
    seen: Study | None = None
    warnings: list[str] = []
    describe: bool = True


class Input(TypedDict):
    """Give `case`, as in a case file. It becomes a `referral` before the graph starts."""

    case: NotRequired[Json]
    referral: NotRequired[Json]


class Output(TypedDict):
    result: Json


class State(BaseModel):
    """Nodes read it typed, and return their updates as JSON through `update`, so that checkpoints hold only JSON."""

    referral: Referral
    study: Study = Study(specialty="")
    notes: Notes = Notes()
    warnings: list[str] = []
    images: ImageEvidence = ImageEvidence()
    text: TextEvidence = TextEvidence()
    differential: Differential = Differential()
    literature: dict[str, Literature] = {}
    look_alikes: list[LookAlike] = []
    ledger: Ledger = Ledger()
    decision: Decision | None = None
    reflections: dict[str, Reflection] = {}
    result: Json = {}


class Blind(BaseModel):
    """All of the state that image analysis is given."""

    study: Study


def update(**values: Any) -> Json:
    """A partial update as JSON. LangGraph would drop a misspelt key in silence."""
    if unknown := values.keys() - State.model_fields.keys():
        raise KeyError(f"not in the state: {unknown}")
    return to_jsonable_python(values)
