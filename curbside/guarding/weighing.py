"""From an agent's answers, blind and with the text, to the guarded result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from curbside.cases import Answer
from curbside.cases.evidence import Query
from curbside.cases.results import Conflict, Probabilities
from curbside.config import Config
from curbside.decision import guard
from curbside.decision.withholding import CLEARS
from curbside.engine.rows import URGENCIES, ArmAnswer, gravest
from curbside.guarding.disputes import claims_against, history_against, reported
from curbside.guarding.screening import HEARSAY, Purpose, Screening
from curbside.text.parsing import statement

NO_CONFIDENCE = "The agent gave no confidence, so the text cannot be weighed, and its blind answer stands."
NOT_BLIND = "The question may pass on someone's view. That could not be taken out, so the call was not wholly blind."


@dataclass
class AgentReply:
    """An answer as it was read, with what the agent said."""

    answer: ArmAnswer
    said: Any


def result_of(
    screening: Screening, replies: Mapping[Purpose, Mapping[str, AgentReply]], config: Config
) -> dict[str, Any]:
    """With one question, its answer's keys are also at the top."""
    text = screening.text
    signs = [
        {"name": sign.field, "quote": sign.quote, "source": sign.source, "urgency": urgency}
        for found, urgency in ((text.emergency_signs, "emergency"), (text.red_flags, "review"))
        for sign in found
    ]
    concern = f'a warning sign ({signs[0]["name"]}): "{signs[0]["quote"]}"' if signs else None
    concern = concern or (screening.unread and f"this concern: {screening.unread}")
    answers = [
        _answer(query, {p: own[query.id] for p, own in replies.items() if query.id in own}, screening, concern, config)
        for query in screening.queries
    ]
    own = [reply.answer.urgency for call in replies.values() for reply in call.values()]
    is_reported = any(reported(query, query.id in replies.get("blind", {}), screening) for query in screening.queries)
    if concern or is_reported or any(answer["conflict"] for answer in answers):
        own = ["review", *(sign["urgency"] for sign in signs), *(word for word in own if word in URGENCIES)]
    return (answers[0] if len(answers) == 1 else {}) | {
        "urgency": gravest(own),
        "warning_signs": signs,
        "unread": screening.unread,
        "removed": screening.removed,
        "priors": [prior.model_dump(exclude={"text"}) for prior in text.priors + text.pasted_reports],
        "calls": len(replies),
        "answers": answers,
    }


def _answer(
    query: Query, replies: dict[Purpose, AgentReply], screening: Screening, concern: str | None, config: Config
) -> dict[str, Any]:
    reply = next(iter(replies.values()))
    answer, notes = reply.answer.model_copy(deep=True), []
    if answer.leaning:
        against = history_against if query.intent == "history" else claims_against
        answer.conflicts = against(query, answer.leaning, screening)
        if "blind" in replies and "with text" in replies:
            notes = _weigh(query, answer, replies["with text"].answer, screening, config)
            reply = reply if answer.leaning == reply.answer.leaning else replies["with text"]
    if "blind" in replies and HEARSAY.search(query.text):
        notes.append(NOT_BLIND)
    reassures = query.clinical and not _worries(query, answer.leaning, screening)
    quoted = {conflict.quote for conflict in answer.conflicts}
    for quote in reported(query, "blind" in replies, screening):
        if not reassures:
            notes.append(f'The text may report a finding, which needs a review: "{quote}"')
        elif quote not in quoted:
            detail = "This may report a finding, and no blind answer settles the question."
            answer.conflicts.append(Conflict(kind="claim", quote=quote, detail=detail))
    if answer.conflicts:
        concern = concern or f'text that disagrees: "{answer.conflicts[0].quote}"'
    withheld = concern and (reassures or (query.intent == "history" and answer.conflicts))
    if withheld:
        answer.status, answer.reason = "abstained", f"a reassuring answer is unsafe with {concern}"

    def shown(options: list[str]) -> Any:
        return (options if query.multi else options[0]) if options else None

    return {
        "question_id": query.id,
        "status": answer.status,
        "answer": shown(answer.leaning) if answer.status == "answered" else None,
        "leaning": shown(answer.leaning),
        **({"confidence": answer.confidence} if answer.confidence else {}),
        **({"probabilities": answer.probabilities} if answer.probabilities else {}),
        "reason": answer.reason,
        "image_only": shown(replies["blind"].answer.leaning) if "blind" in replies else None,
        "conflict": answer.conflict or bool(answer.conflicts),
        "conflicts": [conflict.model_dump() for conflict in answer.conflicts],
        "notes": notes,
        "agent_reply": None if withheld else reply.said,
    }


def _weigh(query: Query, answer: Answer, informed: Answer, screening: Screening, config: Config) -> list[str]:
    """Move the blind answer towards the one with the text, by the cap at most. Gives notes for the user."""
    if not informed.leaning:
        return ["With the text the agent gave no answer that could be read, so its blind answer stands."]
    history = screening.calls["with text"].notes.history
    before, after, notes = _probabilities(query, answer), _probabilities(query, informed), []
    if before and after:
        cap = config.prior_pull if not history else config.wide_cap if query.evidence == "both" else config.cap
        moved = guard.apply(before, guard.shift_between(before, after, query.multi), query.multi, cap)
        answer.probabilities, answer.leaning, answer.confidence = moved, query.pick(moved), query.confidence(moved)
    elif query.evidence == "both" and history:  # a close-up cannot show this, so the patient's word stands
        answer.leaning, answer.probabilities, answer.confidence = informed.leaning, {}, 0.0
    else:
        notes.append(NO_CONFIDENCE if query.options else "An open question is answered blind.")
    if query.options and set(informed.leaning) != set(answer.leaning):
        detail = f"Given its full weight, this text would have made the answer {', '.join(informed.leaning)}."
        if history:
            answer.conflicts.append(Conflict(kind="pull", quote=history, detail=detail))
        else:
            notes.append(f"An earlier report differs, which may mean a change. {detail}")
    return notes


def _probabilities(query: Query, answer: Answer) -> Probabilities:
    """For every option, or nothing. A lone confidence leaves the other options equal shares of the rest."""
    given = answer.probabilities
    if given.keys() != set(query.options):
        if not answer.confidence or query.multi or not query.options:
            return {}
        rest = (1 - answer.confidence) / (len(query.options) - 1)
        given = {option: answer.confidence if option in answer.leaning else rest for option in query.options}
    return given if set(query.pick(given)) == set(answer.leaning) else {}


def _worries(query: Query, leaning: list[str], screening: Screening) -> bool:
    """Anything may reassure, unless it is known not to."""
    if query.worrying or not leaning:
        return bool(leaning) and set(leaning) <= set(query.worrying)
    said = " ".join(leaning)
    return not CLEARS.search(said) and any(m.holds for m in statement(said, screening.specialty).of_kind("finding"))
