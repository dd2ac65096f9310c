"""Reading a stored run. A user's own agent may leave anything as a run's inputs and outputs."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

Run = dict[str, Any]


def time_of(stamp: str) -> datetime:
    """A run's start or end. One with no zone is in UTC."""
    moment = datetime.fromisoformat(stamp)
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def referral_of(run: Run) -> dict[str, Any]:
    return _part(run["inputs"], "referral")


def result_of(run: Run) -> dict[str, Any]:
    return _part(run["outputs"], "result")


def _part(side: Any, name: str) -> dict[str, Any]:
    return side[name] if isinstance(side, dict) and isinstance(side.get(name), dict) else {}


def given(root: Run) -> tuple[str, list[str], list[str]]:
    """The history, the priors and the questions. A consult has them in its referral, and any other arm as they are."""
    inputs = root["inputs"] if isinstance(root["inputs"], dict) else {}
    case = inputs.get("referral") or inputs
    notes = case.get("notes") or case
    priors = [f"{prior.get('title', '')} {prior.get('text', '')}" for prior in notes.get("priors", [])]
    questions = [question.get("text") or question.get("id", "") for question in case.get("questions", [])]
    return notes.get("history") or result_of(root).get("history", ""), priors, questions


def readable(value: Any) -> Any:
    """A model run's outputs with their JSON unpacked."""
    if isinstance(value, dict) and isinstance(value.get("generations"), list):
        with suppress(KeyError, TypeError):  # an own agent's step may use this key for something else
            replies = [_unpacked(item["text"]) for group in value["generations"] for item in group]
            return {"replies": replies, "llm_output": value.get("llm_output")}
    return value


def _unpacked(text: str) -> Any:
    """A reply that only starts as JSON stays as it came."""
    with suppress(ValueError, RecursionError):
        if text[:1] == "{":
            return json.loads(text)
    return text
