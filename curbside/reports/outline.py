"""What a trace opens with, the same in the terminal, in a report and on a page: questions, answers and reasons."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from curbside.cases.results import Impression, Result
from curbside.reports import wording
from curbside.reports.result_outline import AnswerOutline
from curbside.tracing.invented import is_invented
from curbside.tracing.runs import Run, given, readable, referral_of, result_of, time_of

_IMAGE_KEYS = ("images", "earlier", "prior_images")


@dataclass(frozen=True)
class Answered:
    question: str
    verdict: str
    reasons: list[str]
    certainty: str = ""
    level: wording.Level = "open"
    conflict: bool = False


@dataclass(frozen=True)
class Outline:
    """`steps` are what an agent other than the graph did and returned, each with its name and its text."""

    root: Run
    name: str
    invented: bool
    images: list[str]
    history: str
    priors: list[str]
    impression: Impression | None
    answers: list[Answered]
    error: str
    steps: list[tuple[str, str]]


def outline(runs: Sequence[Run]) -> Outline:
    root, (history, priors, questions) = runs[0], given(runs[0])
    about = root["extra"]["metadata"]
    result = Result.model_validate(result_of(root) or {"case_id": ""})
    inputs = root["inputs"] if isinstance(root["inputs"], dict) else {}
    case = referral_of(root) or result.model_dump(include={"images", "prior_images"})
    images = [each.get("original") or each["id"] for key in _IMAGE_KEYS for each in case.get(key, [])]
    shown, folded = wording.answers(result)
    answers = [_answered(AnswerOutline(answer, result)) for answer in shown + folded]
    names = [about.get("case_id") != "case" and about.get("case_id"), about.get("arm"), about.get("condition")]
    return Outline(
        root=root,
        name=", ".join(map(str, filter(None, names))) or "consult",
        invented=is_invented(root),
        images=images or inputs.get("images", []),
        history=history,
        priors=[prior.strip() for prior in priors],
        impression=result.impression,
        answers=answers or [Answered(question, "No result", []) for question in questions],
        error=error_of(root).strip(),
        steps=_steps(runs) if "images" in inputs else [],
    )


def error_of(run: Run) -> str:
    return (run["error"] or "").partition("Traceback")[0]


def seconds(run: Run) -> float | None:
    """None for one that is unfinished."""
    if not run["end_time"]:
        return None
    return (time_of(run["end_time"]) - time_of(run["start_time"])).total_seconds()


def tokens(run: Run) -> int:
    details = _model_details(run).get("token_usage")
    counts = [details.get(name) for name in ("prompt_tokens", "completion_tokens")] if isinstance(details, dict) else []
    return sum(count for count in counts if isinstance(count, int))


def computed(run: Run) -> str:
    """Only Curbside's own models say what came from the cache."""
    details = _model_details(run)
    return f", {details['computed']} computed, {details['cached']} cached" if "cached" in details else ""


def _model_details(run: Run) -> dict[str, Any]:
    details = (run["outputs"] or {}).get("llm_output") if run["run_type"] == "llm" else None
    return details if isinstance(details, dict) else {}


def _answered(card: AnswerOutline) -> Answered:
    answer = card.answer
    rest = answer.explanation.removeprefix(f"Abstained: {(answer.reason or '').rstrip('.')}").lstrip(". ")
    reasons = [card.why, card.reasons, rest, *(f"It disagrees with “{each.quote}”" for each in answer.conflicts)]
    if answer.status != "answered" and answer.leaning:
        reasons.append(f"Its leaning: {', '.join(answer.leaning)}. A leaning is no answer: do not act on it.")
    reasons = [reason for reason in dict.fromkeys(reasons) if reason and reason != card.verdict]
    return Answered(answer.question, card.verdict, reasons, card.certainty, card.level, answer.conflict)


def _steps(runs: Sequence[Run]) -> list[tuple[str, str]]:
    """The reply comes first, and each step is named by the ones that it lies under."""
    names: dict[str, str] = {}
    parents, steps = {run["parent_run_id"] for run in runs}, []
    for run in runs[1:]:
        names[run["id"]] = " > ".join(filter(None, [names.get(run["parent_run_id"]), run["name"]]))
        output = readable(run["outputs"] or {})
        if output.keys() == {"replies", "llm_output"}:
            output = output["replies"][0] if len(output["replies"]) == 1 else output["replies"]
        elif output.keys() == {"output"}:
            output = output["output"]
        if isinstance(output, dict) and run["id"] in parents:  # they follow one by one
            output = {key: value for key, value in output.items() if key != "steps" or not isinstance(value, list)}
        if names[run["id"]].startswith("reply > "):  # the agent listed it, so its input is worth reading
            output = run["inputs"] | (run["outputs"] or {})
        lines = [_as_text(output), error_of(run)]
        steps.append((names[run["id"]], "\n".join(filter(None, lines))))
    return sorted(steps, key=lambda step: step[0] != "reply")


def _as_text(value: Any) -> str:
    """A record has a line for each field, and a conversation for each message, so that prose reads as prose."""
    if isinstance(value, dict) and value.keys() >= {"type", "content", "additional_kwargs"}:  # LangChain's message
        rest = {key: item for key, item in value.items() if item and key not in ("type", "content", "id")}
        return _as_text({value["type"]: value["content"]} | rest)
    if isinstance(value, dict) and value.keys() == {"messages"} and isinstance(value["messages"], list):
        return "\n".join(map(_as_text, value["messages"]))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_plain(item)}" for key, item in value.items())
    return _plain(value)


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
