"""What a list of traces shows of each, and the words by which it is found. Both come from its root run."""

import unicodedata
from datetime import datetime
from typing import Any

from pydantic import BaseModel

Run = dict[str, Any]
_SNIPPET = 200


class TraceSummary(BaseModel):
    """`status` is the worst of the answers', `error`, or `unfinished` while running and after a kill.

    `flipped` means that text changed a leaning from the blind read's, or that a stress test turned a right answer
    wrong; then `flips` holds the questions, and `flipped_from` is the trace in which they were right. `failed_calls`
    counts the model runs that ended in an error. `donor` is another case whose text or images a stress test put in it.
    """

    trace_id: str
    case_id: str
    started: str
    status: str
    seconds: float | None = None
    conflict: bool = False
    reflected: bool = False
    flipped: bool = False
    flipped_from: str = ""
    flips: list[str] = []
    question: str = ""
    leaning: str = ""
    answer: str = ""
    history: str = ""
    urgency: str = ""
    failed_calls: int = 0
    models: list[str] = []
    run: str = ""
    arm: str = ""
    condition: str = ""
    donor: str = ""


def summary_of(root: Run) -> TraceSummary:
    result, metadata, (history, _, questions) = _result(root), root["extra"]["metadata"], _given(root)
    answers = result.get("answers", [])
    statuses = {answer["status"] for answer in answers}
    worst = next((status for status in ("failed", "abstained", "answered") if status in statuses), "unfinished")
    # Of questions that the user did not ask, a finding says more than a description.
    first = next((a for a in answers if questions or a.get("intent") == "finding"), answers[0] if answers else None)
    start, end = (root[name] and datetime.fromisoformat(root[name]) for name in ("start_time", "end_time"))
    return TraceSummary(
        trace_id=root["id"],
        case_id=result.get("case_id") or metadata.get("case_id", ""),
        started=root["start_time"],
        status="error" if root["error"] else worst,
        seconds=(end - start).total_seconds() if end else None,
        conflict=any(answer["conflict"] for answer in answers),
        reflected=any(answer["reflected"] for answer in answers),
        flipped=any(
            a["evidence"] == "image" and set(a["image_only"]["leaning"] or a["leaning"]) != set(a["leaning"])
            for a in answers
        ),
        question=(first["question"] if first else next(iter(questions), ""))[-_SNIPPET:],
        leaning=", ".join(first["leaning"]) if first else "",
        answer=", ".join(first["answer"]) if first else "",
        history=" ".join(history[: 2 * _SNIPPET].split())[:_SNIPPET],
        urgency=(result.get("impression") or {}).get("urgency", ""),
        **{name: str(metadata.get(name, "")) for name in ("run", "arm", "condition", "donor")},
    )


def search_text(root: Run, summary: TraceSummary) -> str:
    result, (history, priors, questions) = _result(root), _given(root)
    parts = [
        summary.trace_id,
        summary.case_id,
        summary.run,
        summary.arm,
        summary.condition,
        history,
        *priors,
        *questions,
    ]
    parts.append((result.get("impression") or {}).get("summary", ""))
    for answer in result.get("answers", []):
        parts += [answer["question"], *answer["leaning"], "cannot tell" if answer["status"] == "abstained" else ""]
    return folded(" | ".join(dict.fromkeys(parts)))


def folded(text: str) -> str:
    """With no letter case, accents or runs of white space, so that "muller" finds "Müller"."""
    plain = text.casefold().replace("’", "'")
    if not plain.isascii():
        plain = "".join(c for c in unicodedata.normalize("NFKD", plain) if not unicodedata.combining(c))
    return " ".join(plain.replace("\0", " ").split())


def _result(root: Run) -> dict[str, Any]:
    return (root["outputs"] or {}).get("result") or {}


def _given(root: Run) -> tuple[str, list[str], list[str]]:
    """The history, the priors and the questions. A consult has them in its referral, and any other arm as they are."""
    inputs = root["inputs"] if isinstance(root["inputs"], dict) else {}
    case = inputs.get("referral") or inputs
    notes = case.get("notes") or case
    priors = [f"{prior.get('title', '')} {prior.get('text', '')}" for prior in notes.get("priors", [])]
    questions = [question.get("text") or question.get("id", "") for question in case.get("questions", [])]
    return notes.get("history") or _result(root).get("history", ""), priors, questions
