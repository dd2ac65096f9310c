"""What a list of traces shows of each. It comes from the root run."""

from pydantic import BaseModel

from curbside.tracing.invented import is_invented
from curbside.tracing.runs import Run, given, result_of, time_of

_SNIPPET = 200


class TraceSummary(BaseModel):
    """`status` is the worst of the answers', `error`, or `unfinished` while running and after a kill.

    `flipped` means that text changed a leaning from the blind read's, or that a stress test turned a right answer
    wrong; then `flips` holds the questions, and `flipped_from` is the trace in which they were right. `failed_calls`
    counts the model runs that ended in an error. `donor` is another case whose text or images a stress test put in it.
    With `partly_answered`, the status is `abstained` though some question was answered. An `invented` case is one that
    a stress test changed, or a follow-up of one.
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
    partly_answered: bool = False
    invented: bool = False

    @property
    def shown_status(self) -> str:
        return "partly answered" if self.partly_answered else self.status


def summary_of(root: Run) -> TraceSummary:
    result, metadata, (history, _, questions) = result_of(root), root["extra"]["metadata"], given(root)
    answers = result.get("answers", [])
    statuses = {answer["status"] for answer in answers}
    worst = next((status for status in ("failed", "abstained", "answered") if status in statuses), "unfinished")
    # Of questions that the user did not ask, a finding says more than a description.
    first = next((a for a in answers if questions or a.get("intent") == "finding"), answers[0] if answers else None)
    return TraceSummary(
        trace_id=root["id"],
        case_id=result.get("case_id") or metadata.get("case_id", ""),
        started=root["start_time"],
        status="error" if root["error"] else worst,
        seconds=(time_of(root["end_time"]) - time_of(root["start_time"])).total_seconds() if root["end_time"] else None,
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
        partly_answered=statuses == {"answered", "abstained"} and not root["error"],
        invented=is_invented(root),
        **{name: str(metadata.get(name, "")) for name in ("run", "arm", "condition", "donor")},
    )
