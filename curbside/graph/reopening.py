"""Running a stored trace again: its case with further questions and the reads that it has, or one agent alone."""

import re
from collections.abc import Sequence
from typing import Any

from langgraph.runtime import Runtime
from pydantic import ValidationError

from curbside.cases import Answer, Question, Result
from curbside.config import ConfigLike, load_config
from curbside.errors import InputError, invalid
from curbside.graph.intake import bare_questions
from curbside.graph.nodes import AGENTS
from curbside.graph.state import Blind, Context, Json, Referral, State
from curbside.text.questions.splitting import has_question
from curbside.text.sentences import joined
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.tracing.privacy import no_upload


def reopened(tools: Toolkit, traces: TraceStore, trace: str) -> tuple[Referral, State]:
    """The referral that would repeat a consult, and that consult's last state."""
    runs = traces.runs(trace)
    report = next((run for run in runs if run["name"] == "report" and run["outputs"]), None)
    if not report or "referral" not in report["inputs"]:  # a user's own agent may call a step that too
        raise InputError("This trace is not of a finished consult.")
    state = State.model_validate(report["inputs"] | report["outputs"])
    if not all(tools.images.path(image.id).exists() for image in state.referral.images):
        raise InputError("This consult's images are no longer stored. Consult again from their files.")
    changes = {"follows": runs[0]["id"], "readers": tools.identity(), "seen": None, "remarks": state.ledger.remarks}
    referral = state.referral.model_copy(deep=True, update=changes)
    if state.referral.readers == referral.readers:
        reads = {name: read for name, read in state.images.reads.items() if all(v.outcome == "ok" for v in read.votes)}
        known = state.images.model_copy(update={"reads": reads})
        referral.seen = state.study.model_copy(update={"known": known, "queries": [], "subjects": []})
    return referral, state


def with_questions(tools: Toolkit, referral: Referral, given: Sequence[Any], state: State) -> Referral:
    """The new questions come first. The user's earlier ones stay, since they may have told of a warning sign."""
    known = referral.seen.known if referral.seen else None
    taken = {question.id for question in referral.questions} | set(known.reads if known else ())
    free = (f"q{number}" for number in range(1, 1000) if f"q{number}" not in taken)
    try:
        asked = [Question.model_validate(question) for question in given]
    except ValidationError as error:
        raise invalid("The follow-up question", error) from None
    if not asked or len(asked) + len(referral.questions) > 200:
        raise InputError("Give at least one question. A consult may have 200 in all.")
    # An id with no text names one of the specialty's questions. Any other id must be new, or it would get an old read.
    asked = [
        q if q.id and (not q.text or q.id not in taken) else q.model_copy(update={"id": next(free)}) for q in asked
    ]
    questions, lines = bare_questions(asked, tools.config.guard, follow_up=True)
    earlier = [question for question in referral.questions if all(question.id != new.id for new in questions)]
    lines += [question.text for question in questions if _tells(tools, question.text, state.study.specialty)]
    history = joined([referral.notes.history, *lines])
    notes = referral.notes.model_copy(update={"history": history, "earlier": _retold(state)})
    return referral.model_copy(update={"questions": questions + earlier, "notes": notes})


def _tells(tools: Toolkit, text: str, specialty: str) -> bool:
    """Whether a text that is no question also tells of the patient, as "Explain why he is breathless." does."""
    if has_question(text):
        return False
    return bool(tools.signs_in(text, specialty).all or re.search(r"\b(?:s?he|patient (?:has|is|was))\b", text, re.I))


def _retold(state: State) -> str:
    result = Result.model_validate(state.result)
    brief = result.impression  # the first release stored none
    lines = [f"Summary: {brief.summary}", f"Next step: {brief.next_step}"] if brief else []
    return "\n".join(lines + [f"Question: {a.question}\nAnswer: {_shown(a)}" for a in result.answers])


def _shown(answer: Answer) -> str:
    """A leaning that was withheld was not shown, so it is left out."""
    parts = [", ".join(answer.answer) or "Not answered", answer.read, answer.reason, answer.safety_net]
    return ". ".join(part.rstrip(".") for part in parts if part) + "."


def replay(trace: str, node: str, prompt: str = "", config: ConfigLike = None) -> tuple[Json, Json]:
    """What an agent returned in a trace, and what it returns now for the same input. The trace is left as it is."""
    settings = load_config(config)
    runs = TraceStore(settings.home).runs(trace)
    ran = {run["name"]: run for run in runs if run["parent_run_id"] == runs[0]["id"] and run["name"] in AGENTS}
    if node not in ran:
        raise InputError(f"This trace has no agent {node!r} to replay. It has: {', '.join(ran) or 'none'}.")
    if prompt:
        settings = settings.changed(prompts=settings.prompts | {node: prompt})
        if not any(settings.writer(agent) for agent in settings.prompts if agent == node):
            raise InputError(f"No model writes for {node}, so none would read the prompt. Set a reasoner.")
        if node == "reasoning" and "re_analysis" in ran and "ledger" not in ran[node]["outputs"]:
            node = "re_analysis"  # a disputed read's synthesis waited for the second look
    state = (Blind if node == "image_analysis" else State).model_validate(ran[node]["inputs"])
    with no_upload():
        return ran[node]["outputs"] or {}, AGENTS[node](state, Runtime(context=Context(tools=Toolkit(settings))))
