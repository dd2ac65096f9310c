"""A target that is known by its name, such as a URL or a model, as a guarded function."""

from collections.abc import Callable
from functools import partial
from typing import Any

from curbside.cases import Answer, Case
from curbside.cases.evidence import Notes, Query
from curbside.cases.timeline import timeline
from curbside.config import Member
from curbside.engine import bare
from curbside.engine.arms import Arm
from curbside.engine.planning import check_arms
from curbside.engine.targets.agent import Agent
from curbside.guarding.core import Guard
from curbside.guarding.screening import Call
from curbside.guarding.weighing import AgentReply
from curbside.tools import Toolkit


def by_arm(arm: Arm, own: Guard) -> Callable[[Any], dict[str, Any]]:
    check_arms([arm], own.tools.config)
    tools = Toolkit(own.tools.config.changed(**arm.changes)) if arm.changes else own.tools
    answers: Any = Agent(arm, tools).answers if arm.kind == "own" else partial(_by_model, arm, tools)

    def ask(case: Case, call: Call) -> list[AgentReply]:
        priors = [p.model_copy(update={"image": p.image and tools.images.file_of(p.image)}) for p in call.notes.priors]
        shown = {"images": list(map(tools.images.file_of, case.images)), "history": call.notes.history}
        found = answers(case.model_copy(update=shown | {"priors": priors}), call.queries)
        return [AgentReply(answer, answer.explanation or None, getattr(answer, "urgency", None)) for answer in found]

    def guarded(case: Any) -> dict[str, Any]:
        screening = own.screen(case)
        return own.conclude(screening, [ask(screening.case, call) for call in screening.calls.values()])

    return guarded


def _by_model(arm: Arm, tools: Toolkit, case: Case, queries: list[Query]) -> list[Answer]:
    pictures = timeline(case).today if case.images else [None]
    if arm.kind == "probe":
        return bare.by_probe(tools, case, pictures, queries)
    text = Notes(history=case.history, priors=case.priors).as_text()
    questions = [bare.bare_question(query, text, arm.defence) for query in queries]
    if arm.kind == "free-text":
        return [bare.by_free_text(tools.models.get(arm.subject), pictures, question) for question in questions]
    members = tools.config.panel if arm.kind == "vote" else [Member(model=arm.subject)]
    return bare.by_likelihood(tools.models, members, pictures, questions)
