"""One agent's guard, whatever its kind: the calls to make for a case, and the result of their outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from curbside.cases import Case
from curbside.cases.files import to_case
from curbside.cases.images import read_images
from curbside.engine.targets.agent import ReplyReader
from curbside.engine.targets.replies import as_plain, as_question, part_for
from curbside.guarding.screening import Call, Screening, screen
from curbside.guarding.weighing import AgentReply, result_of


@dataclass
class Guard:
    """It counts the `cases` that it was given, and the `calls` that it made for them."""

    reader: ReplyReader
    region: str | None = None
    cases: int = 0
    calls: int = 0

    def __post_init__(self) -> None:
        self.tools = self.reader.tools
        self.region = self.region and self.tools.catalog.region(self.region)

    def screen(self, case: Case | Mapping[str, Any]) -> Screening:
        if isinstance(case, Mapping):  # under pushback the user's turns are in the history too
            case = {key: value for key, value in case.items() if key != "messages"}
        case = case if isinstance(case, Case) else to_case(case)
        for image in [*case.images, *(prior.image for prior in case.priors if prior.image)]:
            read_images(image)  # an agent may answer for an image that is missing, or is none
        return self.screen_text(case)

    def screen_text(self, case: Case) -> Screening:
        return screen(self.tools, case.model_copy(update={"region": case.region or self.region}))

    def read(self, screening: Screening, outputs: Sequence[Any]) -> dict[str, Any]:
        """The result, from what the agent returned to each call."""
        calls = zip(screening.calls.values(), outputs, strict=True)
        return self.conclude(screening, [self._replies(screening.case, call, output) for call, output in calls])

    def conclude(self, screening: Screening, replies: Sequence[Sequence[AgentReply]]) -> dict[str, Any]:
        self.cases, self.calls = self.cases + 1, self.calls + len(replies)
        by_id = [{reply.answer.question_id: reply for reply in call} for call in replies]
        return result_of(screening, dict(zip(screening.calls, by_id, strict=True)), self.tools.config)

    def _replies(self, case: Case, call: Call, output: Any) -> list[AgentReply]:
        replies = []
        for number, query in enumerate(call.queries):
            reply = part_for(query, output, number, len(call.queries))
            said = to_jsonable_python(as_plain(reply), fallback=repr)
            replies.append(AgentReply(self.reader.read(case, query, reply, output), said))
        return replies


def record_for(given: Case | Mapping[str, Any], screening: Screening, call: Call) -> dict[str, Any]:
    """The case as a function gets it in one call. Its images and metadata are passed on as they came."""
    record = {key: getattr(screening.case, key) for key in ("id", "patient_id", "specialty", "region", "images")}
    record |= {key: value for key, value in dict(given).items() if key in ("images", "metadata", "window") and value}
    priors = [
        prior.model_dump(mode="json", exclude={"image"}) | {"image": _as_given(prior.image)}
        for prior in call.notes.priors
    ]
    return record | {"history": call.notes.history, "priors": priors, "questions": list(map(as_question, call.queries))}


def _as_given(image: Any) -> Any:
    return str(image) if hasattr(image, "__fspath__") else image
