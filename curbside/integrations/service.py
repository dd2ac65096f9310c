"""The guarded consult as another agent calls it. The LangChain tools and the MCP server both wrap this."""

from collections.abc import Callable, Sequence
from contextvars import Context
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import Field
from typing_extensions import TypedDict

from curbside.cases import Result
from curbside.cases.results import Conclusion, Urgency
from curbside.config import ConfigLike
from curbside.errors import InputError
from curbside.graph import Consultant
from curbside.integrations.files import AllowedFiles
from curbside.reports import NOTICE, wording

Images = Annotated[
    list[str], Field(min_length=1, description="One patient's images: paths of files or DICOM studies, or data: URLs.")
]
Questions = Annotated[list[str], Field(description="Questions in plain words. With none, the usual ones are asked.")]
History = Annotated[str, Field(description="The patient's history or a draft report, word for word.")]
Priors = Annotated[list[str], Field(description="The texts of earlier reports.")]
Specialty = Annotated[
    str, Field(description="dermatology or radiology. Leave it empty to have it told from the image.")
]
_ARM = "tool"
_ABSTENTION = 'An abstention is not a "no", and not a reassurance. Pass on the urgency and the next step as they are.'


class ImpressionReply(TypedDict):
    conclusion: Conclusion | None
    priority: float | None
    summary: str
    urgency: Urgency
    next_step: str
    ask: list[str]


class ConsultReply(TypedDict):
    impression: ImpressionReply
    answers: list[dict[str, str]]
    findings: list[dict[str, str]]
    not_ruled_out: str
    differential: str
    disagreements: list[dict[str, str]]
    unchecked: str
    warnings: list[str]
    limits: list[str]
    trace_id: str


class SearchReply(TypedDict):
    passages: list[dict[str, str | int | None]]


class ConsultService:
    """Its methods' signatures and docstrings are what the calling model reads."""

    def __init__(self, config: ConfigLike = None, folders: Sequence[Path | str] = ()) -> None:
        self.files, self._consultant = AllowedFiles(folders), Consultant(config)
        self.config = self._consultant.config
        self.methods: list[Callable[..., Any]] = [self.consult, self.follow_up, self.search_knowledge]

    def consult(
        self,
        images: Images,
        questions: Questions = [],  # noqa: B006  # never changed, and a schema shows it better than None
        history: History = "",
        priors: Priors = [],  # noqa: B006
        specialty: Specialty = "",
    ) -> ConsultReply:
        """Get a second opinion on a skin photo or a radiology image: an impression, its urgency, and answers.

        The images are read without the text, so a history cannot talk it out of what they show.
        """
        case = {"images": [self.files.image(image) for image in images], "questions": questions}
        case_with_text = case | {"history": history, "priors": priors, "specialty": specialty or None}
        # In its caller's context, the consult would be taken for a part of the caller's own graph and trace.
        return brief(Context().run(self._consultant.consult, case_with_text, labels={"arm": _ARM}))

    def follow_up(
        self,
        trace_id: Annotated[str, Field(description="The trace_id that the consult gave.")],
        question: Annotated[str, Field(description="One more question, in plain words.")],
    ) -> ConsultReply:
        """Ask more of a finished consult. Its images are not read again."""
        consultant, traces = self._consultant, self._consultant.graph.traces
        # Any other trace is of a patient whom the user has not shown to this caller.
        if not traces.holds(trace_id) or traces.summary(trace_id).arm != _ARM:
            raise InputError("No such consult. Give the whole trace_id that the consult tool returned.")
        referral = consultant.admit_follow_up(trace_id, question)
        return brief(Context().run(consultant.consult, referral, labels={"arm": _ARM}))

    def search_knowledge(
        self,
        query: Annotated[str, Field(description="A condition, a sign or a question.")],
        count: Annotated[int, Field(ge=1, le=20, description="The most passages to return.")] = 5,
    ) -> SearchReply:
        """Search the medical knowledge base. Gives passages with their sources, or none if nothing is relevant."""
        hits = self._consultant.tools.knowledge.search(query, count)
        return {"passages": [hit.model_dump(include={"title", "text", "source", "page", "licence"}) for hit in hits]}


def without_nulls(arguments: dict[str, Any]) -> dict[str, Any]:
    """Models often write null for an argument that they mean to leave out."""
    return {name: value for name, value in arguments.items() if value is not None}


def raising_as(theirs: type[Exception], ours: type[Exception], method: Callable[..., Any]) -> Callable[..., Any]:
    """A framework shows the calling model only the errors of its own class."""

    @wraps(method)
    def run(**arguments: Any) -> Any:
        try:
            return method(**arguments)
        except ours as error:
            raise theirs(str(error)) from None

    return run


def brief(result: Result) -> ConsultReply:
    """The impression first. It holds no leaning, since a model would pass that on as the answer."""
    assert result.impression
    return {
        "impression": cast(ImpressionReply, result.impression.model_dump(include=set(ImpressionReply.__annotations__))),
        "answers": [
            {
                "question": answer.question,
                "status": answer.status,
                "answer": wording.verdict(answer),
                "certainty": wording.certainty(answer),
                "reason": wording.why(answer, result),
                "reasoner": wording.reasons(answer),
            }
            for answer in result.answers
        ],
        "findings": [{"name": row.name, "read": row.read, "chance": row.chance} for row in wording.findings(result)],
        "not_ruled_out": wording.withheld(result),
        "differential": wording.differential(result),
        "disagreements": [{"quote": quote, "image": said} for quote, said in wording.disagreements(result)],
        "unchecked": wording.unchecked(result),
        "warnings": result.warnings,
        "limits": [_ABSTENTION, *wording.limits(result), NOTICE],
        "trace_id": result.trace_id,
    }
