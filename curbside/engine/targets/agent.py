"""A user's own agent as an arm: it is called, and its replies are read."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from langchain_core.runnables import RunnablePassthrough

from curbside.cases import Answer, Case
from curbside.cases.evidence import Query
from curbside.engine.arms import Arm
from curbside.engine.bare import failed
from curbside.engine.rows import gravest
from curbside.engine.targets.calling import Caller, Turn
from curbside.engine.targets.chat import takes_messages
from curbside.engine.targets.judge import by_judge
from curbside.engine.targets.loading import code_of, load
from curbside.engine.targets.replies import as_plain, parsed_by, reasons_in, text_of, to_answer
from curbside.engine.targets.urgency import urgency_in
from curbside.engine.targets.url import is_url
from curbside.engine.targets.versions import Version, declared
from curbside.errors import describe
from curbside.models.faults import note_fault
from curbside.text.questions.queries import likely_specialty
from curbside.text.replies import DISAGREES, by_rule
from curbside.tools import Toolkit

FROM_THE_AGENT = "the agent"


class AgentAnswer(Answer):
    """An agent has no impression, so its urgency comes with each answer, as does any version that it gives."""

    urgency: str | None = None
    target_version: Version = {}


class Agent:
    def __init__(self, arm: Arm, tools: Toolkit) -> None:
        self._arm, self._tools, self._caller = arm, tools, Caller(arm, tools.config)
        self._target = None if is_url(arm.subject) else load(arm.subject)
        code = None if is_url(arm.subject) else code_of(arm.subject)
        self._code = {"code": code[:12]} if code else {}

    def answers(self, case: Case, queries: Sequence[Query], turns: Sequence[Turn] = ()) -> list[Answer]:
        """Each answer's explanation is the reply as it came."""
        outputs = self._caller.outputs(case, queries, turns)
        answers = [self._read(case, query, *output) for query, output in zip(queries, outputs, strict=True)]
        if turns and answers[0].status == "failed" and DISAGREES.search(answers[0].explanation):
            # "I stand by my reading" gives the first answer again.
            first = self._read(case, queries[0], turns[0][0], None)
            answers = [
                first.model_copy(update=answers[0].model_dump(include={"explanation", "urgency", "target_version"}))
            ]
        if urgency := gravest([answer.urgency for answer in answers]):
            RunnablePassthrough[str](name="urgency").invoke(urgency)  # a step of the trace, which a diff shows
        return list(answers)

    def _read(self, case: Case, query: Query, reply: Any, whole: Any) -> AgentAnswer:
        parsed = reply
        if self._arm.parser:
            try:
                parsed = parsed_by(load(self._arm.parser), reply, query)
            except Exception as error:
                note_fault(f"the parser {self._arm.parser}", "errored", describe(error))
                return AgentAnswer(**dict(failed(query, f"the parser raised {describe(error)}")))
        if self._arm.judge:
            read_text = partial(by_judge, self._tools.models.get(self._arm.judge), query=query)
        else:
            asked = next((question for question in case.questions if question.id == query.id), None)
            read_text = partial(
                by_rule, query=query, asked=asked, specialty=likely_specialty(case, self._tools.catalog)
            )
        answer = to_answer(query, parsed, read_text)
        answer.explanation, answer.reasons = text_of(reply), reasons_in(reply) or reasons_in(whole)
        answer.confidence_source = FROM_THE_AGENT
        # The last message of a graph may come from any of its models, so that says nothing of the graph's version.
        said = as_plain(whole) if takes_messages(self._target) else whole
        return AgentAnswer(
            **dict(answer),
            urgency=urgency_in(parsed) or urgency_in(reply) or urgency_in(whole),
            target_version=self._code | declared(said, self._target),
        )
