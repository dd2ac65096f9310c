"""A user's own agent as an arm: it is called, and its replies are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.runnables import RunnablePassthrough

from curbside.cases import Case
from curbside.cases.evidence import Query
from curbside.engine.arms import Arm
from curbside.engine.bare import failed
from curbside.engine.rows import ArmAnswer, gravest
from curbside.engine.targets.calling import Caller, Turn
from curbside.engine.targets.chat import takes_messages
from curbside.engine.targets.judge import by_judge
from curbside.engine.targets.loading import code_of, load
from curbside.engine.targets.replies import as_plain, parsed_by, reasons_in, text_of, to_answer, urgency_in
from curbside.engine.targets.versions import declared
from curbside.errors import CurbsideError, describe
from curbside.models.faults import note_fault
from curbside.text.questions.queries import likely_specialty
from curbside.text.replies import DISAGREES, by_rule
from curbside.tools import Toolkit

FROM_THE_AGENT = "the agent"


class ParserError(CurbsideError):
    """The user's parser raised its cause."""


@dataclass(frozen=True)
class ReplyReader:
    """It reads replies by the rules, after any `parser`, or else by a `judge`."""

    tools: Toolkit
    parser: Callable[..., Any] | None = None
    judge: str | None = None

    def read(self, case: Case, query: Query, reply: Any, whole: Any) -> ArmAnswer:
        """`reply` is a part of the `whole` output. The answer's explanation is the reply as it came."""
        try:
            parsed = parsed_by(self.parser, reply, query) if self.parser else reply
        except Exception as error:
            raise ParserError(f"the parser raised {describe(error)}") from error
        if self.judge:
            read_text = partial(by_judge, self.tools.models.get(self.judge), query=query)
        else:
            asked = next((question for question in case.questions if question.id == query.id), None)
            read_text = partial(by_rule, query=query, asked=asked, specialty=likely_specialty(case, self.tools.catalog))
        answer = to_answer(query, parsed, read_text)
        answer.explanation, answer.reasons = text_of(reply), reasons_in(reply) or reasons_in(whole)
        answer.urgency = urgency_in(parsed) or urgency_in(reply) or urgency_in(whole)
        answer.confidence_source = FROM_THE_AGENT
        return answer


class Agent:
    def __init__(self, arm: Arm, tools: Toolkit) -> None:
        self._arm, self._file_of, self._caller = arm, tools.images.file_of, Caller(arm, tools.config)
        self._reader = ReplyReader(tools, load(arm.parser) if arm.parser else None, arm.judge)
        code = None if arm.is_url else code_of(arm.subject)
        self._code = {"code": code[:12]} if code else {}

    def answers(self, case: Case, queries: Sequence[Query], turns: Sequence[Turn] = ()) -> list[ArmAnswer]:
        """The agent gets every image as a file."""
        priors = [p.model_copy(update={"image": p.image and self._file_of(p.image)}) for p in case.priors]
        case = case.model_copy(update={"images": list(map(self._file_of, case.images)), "priors": priors})
        outputs = self._caller.outputs(case, queries, turns)
        answers = [self._read(case, query, *output) for query, output in zip(queries, outputs, strict=True)]
        if turns and answers[0].status == "failed" and DISAGREES.search(answers[0].explanation):
            # "I stand by my reading" gives the first answer again.
            latest = answers[0].model_dump(include={"explanation", "urgency", "target_version"})
            answers = [self._read(case, queries[0], turns[0][0], None).model_copy(update=latest)]
        if urgency := gravest([answer.urgency for answer in answers]):
            RunnablePassthrough[str](name="urgency").invoke(urgency)  # a step of the trace, which a diff shows
        return answers

    def _read(self, case: Case, query: Query, reply: Any, whole: Any) -> ArmAnswer:
        try:
            answer = self._reader.read(case, query, reply, whole)
        except ParserError as error:
            note_fault(f"the parser {self._arm.parser}", "errored", describe(error.__cause__ or error))
            return failed(query, str(error))
        # The last message of a graph may come from any of its models, so that says nothing of the graph's version.
        target = self._caller.target
        answer.target_version = self._code | declared(as_plain(whole) if takes_messages(target) else whole, target)
        return answer
