"""What flows through the graph: plain JSON, with images by content hash and no gold label."""

import operator
from typing import Annotated, Any, NotRequired

from langgraph.channels import BinaryOperatorAggregate
from pydantic import BaseModel, InstanceOf
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from curbside.cases.case import Question
from curbside.cases.evidence import Differential, ImageEvidence, Literature, Notes, Reflection, Study, TextEvidence
from curbside.cases.results import ImageInfo, LookAlike
from curbside.decision import Decision, Ledger, Remark
from curbside.tools import Toolkit

Json = dict[str, Any]


class Context(BaseModel):
    """The runtime context: the settings, as `tools.config`, and the tools that they make."""

    tools: SkipJsonSchema[InstanceOf[Toolkit]]


class Referral(BaseModel):
    """A case with its images decoded and stored, and its labels, file names and patient id left behind.

    `readers` is a digest of all that decides a read. A follow-up names the trace that it `follows`, and has that
    consult's study as `seen` if its reads still hold. A row of a worklist has `describe` off, since the panel's
    description of a lesion takes far longer than its read. `remarks` are those of the consult that it follows.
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
    remarks: list[Remark] = []


class Input(TypedDict):
    """Give `case`, as in a case file. It becomes a `referral` before the graph starts."""

    case: NotRequired[Json]
    referral: NotRequired[Json]


class Output(TypedDict):
    result: Json


def add_to_ledger(old: Any, new: Any) -> Json:
    """Entries and remarks are added. Any other field that is given replaces the old one."""
    old, new = to_jsonable_python([old, new])
    remarks = old.get("remarks", [])
    remarks = remarks + [remark for remark in new.get("remarks", []) if remark not in remarks]
    return old | new | {"entries": old.get("entries", {}) | new.get("entries", {}), "remarks": remarks}


class State(BaseModel):
    """Nodes read it typed, and return their updates as JSON through `update`, so that checkpoints hold only JSON."""

    referral: Referral
    study: Study = Study(specialty="")
    notes: Notes = Notes()
    asked_clinician: bool = False
    warnings: Annotated[list[str], operator.add] = []
    # The warnings that the settings must answer for, each with its model and its cause.
    errors: Annotated[dict[str, tuple[str, str]], operator.or_] = {}
    images: ImageEvidence = ImageEvidence()
    text: TextEvidence = TextEvidence()
    differential: Differential = Differential()
    literature: dict[str, Literature] = {}
    look_alikes: list[LookAlike] = []
    ledger: Annotated[Ledger, BinaryOperatorAggregate(dict, add_to_ledger)] = Ledger()  # it starts as JSON too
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


def overwrite(value: Any) -> Json:
    """LangGraph's `Overwrite` as JSON. The value replaces the old one, and no reducer sees it."""
    return {"__overwrite__": value}


def cleared(state: State, remarks: list[Remark]) -> Json:
    """An update that forgets all that was concluded from the notes, but for remarks that raised the urgency."""
    ledger = overwrite({"remarks": [remark for remark in remarks if remark.urgency != "routine"]})
    values = update(differential={}, literature={}, look_alikes=[], ledger=ledger, decision=None, reflections={})
    return values | {"result": {}} if state.result else values
