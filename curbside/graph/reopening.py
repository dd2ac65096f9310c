"""A finished consult's case, with further questions or other notes, and with the reads that were made for it."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from curbside.cases import Question
from curbside.errors import InputError, invalid
from curbside.graph.intake import apart
from curbside.graph.state import Referral, State
from curbside.language.sentences import joined
from curbside.tools import Toolkit
from curbside.tracing import TraceStore


def reopened(tools: Toolkit, traces: TraceStore, trace: str) -> tuple[Referral, State]:
    """The referral that would repeat a consult, and that consult's last state."""
    runs = traces.runs(trace)
    report = next((run for run in runs if run["name"] == "report" and run["outputs"]), None)
    if not report:
        raise InputError("This trace is not of a finished consult.")
    state = State.model_validate(report["inputs"])
    if not all(tools.images.path(image.id).exists() for image in state.referral.images):
        raise InputError("This consult's images are no longer stored. Consult again from their files.")
    referral = state.referral.model_copy(
        deep=True, update={"follows": runs[0]["id"], "readers": tools.identity(), "seen": None}
    )
    if state.referral.readers == referral.readers:
        reads = {name: read for name, read in state.images.reads.items() if all(v.outcome == "ok" for v in read.votes)}
        known = state.images.model_copy(update={"reads": reads})
        referral.seen = state.study.model_copy(update={"known": known, "queries": [], "subjects": []})
    return referral, state


def with_questions(tools: Toolkit, referral: Referral, given: Sequence[Any]) -> Referral:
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
    questions, lines = apart(asked, tools.config.guard)
    earlier = [question for question in referral.questions if all(question.id != new.id for new in questions)]
    notes = referral.notes.model_copy(update={"history": joined([referral.notes.history, *lines])})
    return referral.model_copy(update={"questions": questions + earlier, "notes": notes})
