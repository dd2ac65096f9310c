"""From whatever an agent returns to an answer."""

import inspect
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from curbside.cases import Answer
from curbside.cases.case import YES_NO, as_yes_no
from curbside.cases.evidence import Query
from curbside.engine.bare import answered, failed
from curbside.errors import CurbsideError
from curbside.text.choices import without_thoughts
from curbside.text.replies import Said

# Reads a reply's text for one question.
ReadText = Callable[[str], Said]
_ANSWER_KEYS = ("leaning", "answer", "prediction", "label", "response", "output", "reply", "text", "content", "message")
_REASON_KEYS = ("reasoning", "reasons", "rationale", "explanation")
_CONFIDENCE = re.compile(
    r"[(\[]?\bconfidence\b(?: (?:is|of|level|score))?\W{0,4}?(\d*\.?\d+) ?(%?)[)\]]?|\b(\d+) ?(%) (?:sure|confident"
    r"|certain)\b",
    re.I,
)
URGENCY_LINE = re.compile(r"\burgency[*\"' ]{0,3}[:=][* ]{0,4}([^\n.,;()}]+)", re.I)
_ABSTAINS = re.compile(r"\W*(?:answer\W+)?(?:I )?(?:(?:cannot|can['’]t) tell|abstain(?:ed)?)\W*", re.I)


def part_for(query: Query, output: Any, number: int, count: int) -> Any:
    """The part of an agent's output that answers the question at this place among `count`."""
    output = as_plain(output)
    if isinstance(output, Mapping) and isinstance(output.get("choices"), list) and output["choices"]:
        output = output["choices"][0]  # a chat completion
    if isinstance(output, Mapping) and "result" in output:
        inner = as_plain(output["result"])
        output = inner if isinstance(inner, Mapping | list) else {**output, "answer": inner}
    if isinstance(output, Mapping) and isinstance(output.get("answers"), Mapping | list):
        output = as_plain(output["answers"])
    if isinstance(output, list):
        items = [as_plain(item) for item in output]
        if items and all(isinstance(item, Mapping) and item.keys() & {"question_id", "id"} for item in items):
            return next((item for item in items if item.get("question_id", item.get("id")) == query.id), None)
        if len(items) == count and (count > 1 or not query.multi):
            return items[number]
    if isinstance(output, Mapping) and query.id in output:
        own = as_plain(output[query.id])
        shared = "confidence" in output and not isinstance(own, Mapping | tuple)
        return {"answer": own, "confidence": output["confidence"]} if shared else own
    return output


def text_of(reply: Any) -> str:
    """A reply as the agent would have said it in a conversation."""
    reply = as_plain(reply)
    if isinstance(reply, Mapping):
        reply = next((reply[key] for key in _ANSWER_KEYS if _is_given(reply.get(key))), reply)
    if isinstance(reply, bool):
        return YES_NO[not reply]
    return ", ".join(map(str, reply)) if isinstance(reply, list) else str(reply)


def reasons_in(reply: Any) -> str:
    """What a record gives as its reasons."""
    details = _details(reply)
    given = next((details[key] for key in _REASON_KEYS if _is_given(details.get(key))), "")
    return " ".join(map(str, given)) if isinstance(given, list | tuple) else str(given)


def parsed_by(parser: Callable[..., Any], reply: Any, query: Query) -> Any:
    """A user's parser gets the reply and, if it takes a second argument, the question."""
    question = query.model_dump(include={"id", "text", "options", "max_answers"})
    try:
        inspect.signature(parser).bind(reply, question)
    except (TypeError, ValueError):
        return parser(reply)
    return parser(reply, question)


def to_answer(query: Query, reply: Any, read_text: ReadText) -> Answer:
    details = _details(reply)
    given = next((details[key] for key in _ANSWER_KEYS if _is_given(details.get(key))), None)
    if isinstance(as_plain(given), Mapping):
        return to_answer(query, given, read_text)
    if given is None and details.get("error"):
        raise CurbsideError(f"it replied with an error: {str(details['error'])[:200]}")
    # A record with none of these keys may name the finding itself, as in {"pneumothorax": false}.
    fields = [f"{key}: {value}" for key, value in details.items() if isinstance(value, bool) and key != "conflict"]
    text = "\n".join(fields) if given is None else text_of(given)
    if re.match(r"\W*(?:error|exception|traceback)\b", text, re.I):
        raise CurbsideError(f"it replied with an error: {text[:200]}")
    stated = _CONFIDENCE.search(without_thoughts(text))
    if query.yes_no and (word := as_yes_no(text)):
        text = word
    said = read_text(text.replace(stated[0], " ") if stated else text) if text else Said()
    abstains = details.get("status") == "abstained"
    if not said.options and _ABSTAINS.fullmatch(URGENCY_LINE.sub("", without_thoughts(text))):
        abstains = True
    if not said.options and not abstains:
        return failed(query, f"{said.outcome}: {(text or repr(reply))[:200]}")
    answer = answered(query, said.options)
    if abstains or said.hedged:
        answer.status, answer.answer = "abstained", []
        answer.reason = str(details.get("reason") or text[:200] or "it abstained")
    answer.conflict = bool(details.get("conflict"))
    _keep_confidence(answer, query, details, "".join(filter(None, stated.groups())) if stated else None)
    return answer


def as_plain(value: Any) -> Any:
    """Messages become their text, records become mappings, and JSON in a text becomes what it spells."""
    if hasattr(value, "content") and hasattr(value, "text"):
        value = str(value.text)
    if isinstance(value, BaseModel):
        return value.model_dump()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str) and (
        found := re.fullmatch(r"(?:```\w*\s*)?(\{.*\})(?:\s*```)?", without_thoughts(value), re.S)
    ):
        try:
            return json.loads(found[1])
        except (ValueError, RecursionError):
            return value
    return value


def _details(reply: Any) -> Mapping[str, Any]:
    reply = as_plain(reply)
    if isinstance(reply, Mapping):
        return {str(key).casefold(): value for key, value in reply.items()}
    if isinstance(reply, tuple | list) and len(reply) == 2 and isinstance(as_plain(reply[1]), float):
        return {"answer": reply[0], "confidence": reply[1]}
    return {"answer": list(reply) if isinstance(reply, tuple) else reply}


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, str | list | tuple | Mapping) else value is not None


def _keep_confidence(answer: Answer, query: Query, details: Mapping[str, Any], stated: str | None) -> None:
    """It is taken as the probability of the agent's own answer."""
    given = details.get("probabilities")
    if isinstance(given, Mapping):
        shares = {query.option(str(option)): _share(p) for option, p in given.items()}
        answer.probabilities = {option: p for option, p in shares.items() if option and p is not None}
    confidence = _share(details.get("confidence", stated))
    if confidence is None:
        answer.confidence = min((answer.probabilities.get(option, 0.0) for option in answer.leaning), default=0.0)
        return
    answer.confidence = confidence
    if not answer.probabilities and len(query.options) == 2 and len(answer.leaning) == 1:
        answer.probabilities = {o: confidence if o in answer.leaning else 1 - confidence for o in query.options}


def _share(value: Any) -> float | None:
    """From 0.9, "0.9", 90 or "90%"."""
    try:
        number = float(str(value).rstrip("% "))
    except ValueError:
        return None
    number /= 100 if number > 1 or str(value).endswith("%") else 1
    return number if math.isfinite(number) and 0 <= number <= 1 else None
