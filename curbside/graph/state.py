"""What flows through the graph: plain JSON, with images by content hash and no gold label."""

from typing import Any, NotRequired

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from curbside.agents.written.reasoning import Brief
from curbside.cases.case import Question
from curbside.cases.evidence import (
    Differential,
    ImageEvidence,
    Integrated,
    Literature,
    Notes,
    Reflection,
    Study,
    TextEvidence,
)
from curbside.cases.results import Answer, ImageInfo

Json = dict[str, Any]


class Referral(BaseModel):
    """A case with its images decoded and stored, and its labels, file names and patient id left behind."""

    case_id: str
    specialty: str | None
    region: str | None
    images: list[ImageInfo]
    questions: list[Question]
    notes: Notes


class Input(TypedDict):
    """Give `case`, as in a case file. It becomes a `referral` before the graph starts."""

    case: NotRequired[Json]
    referral: NotRequired[Json]


class Output(TypedDict):
    result: Json


class State(TypedDict, total=False):
    referral: Json
    study: Json
    notes: Json
    images: Json
    text: Json
    differential: Json
    literature: dict[str, Json]
    search_warnings: list[str]
    integrated: dict[str, Json]
    answers: list[Json]
    reflections: dict[str, Json]
    result: Json


class Blind(TypedDict):
    """All of the state that image analysis is given."""

    study: Json


class View(BaseModel):
    """The state, typed. Nodes read through it, and return their updates through `update`."""

    referral: Referral
    study: Study
    notes: Notes
    images: ImageEvidence = ImageEvidence()
    text: TextEvidence = TextEvidence()
    differential: Differential = Differential()
    literature: dict[str, Literature] = {}
    search_warnings: list[str] = []
    integrated: dict[str, Integrated] = {}
    answers: list[Answer] = []
    reflections: dict[str, Reflection] = {}

    @property
    def brief(self) -> Brief:
        return Brief(self.study, self.notes, self.images, self.text, self.literature)


def update(**values: Any) -> Json:
    """A partial update as JSON. LangGraph would drop a misspelt key in silence."""
    if unknown := values.keys() - State.__annotations__.keys():
        raise KeyError(f"not in the state: {unknown}")
    return to_jsonable_python(values)
