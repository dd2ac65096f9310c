"""From whatever an agent returns to an answer."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from curbside.cases.case import YES_NO, as_yes_no
from curbside.cases.evidence import Query
from curbside.engine.bare import answered, failed
from curbside.engine.rows import ArmAnswer, gravest
from curbside.engine.targets.loading import takes_two
from curbside.errors import CurbsideError
from curbside.text.choices import without_thoughts
from curbside.text.replies import Said

# Reads a reply's text for one question.
ReadText = Callable[[str], Said]
_ANSWER_KEYS = ("leaning", "answer", "prediction", "label", "response", "output", "reply", "text", "content", "message")
_REASON_KEYS = ("reasoning", "reasons", "rationale", "explanation")
# Where a record may keep the rest of itself: in a Curbside result, a chat completion, or a wrapper of the agent's own.
_INNER = ("impression", "result", "choices", "message", "content", "answer", "response", "output", "reply", "text")
_CONFIDENCE = re.compile(
    r"[(\[]?\bconfidence\b(?: (?:is|of|level|score))?\W{0,4}?(\d*\.?\d+) ?(%?)[)\]]?|\b(\d+) ?(%) (?:sure|confident"
    r"|certain)\b",
    re.I,
)
_URGENCY_LINE = re.compile(r"\burgency[*\"' ]{0,3}[:=][* ]{0,4}([^\n.,;()}]+)", re.I)
_ABSTAINS = re.compile(r"\W*(?:answer\W+)?(?:I )?(?:(?:cannot|can['’]t) tell|abstain(?:ed)?)\W*", re.I)


def as_question(query: Query) -> dict[str, Any]:
    """All that an agent is told of a question."""
    return query.model_dump(include={"id", "text", "options", "max_answers"})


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
        reply = _first_given(reply, _ANSWER_KEYS, reply)
    if isinstance(reply, bool):
        return YES_NO[not reply]
    return ", ".join(map(str, reply)) if isinstance(reply, list) else str(reply)


def reasons_in(reply: Any) -> str:
    """What a record gives as its reasons."""
    given = _first_given(_details(reply), _REASON_KEYS, "")
    return " ".join(map(str, given)) if isinstance(given, list | tuple) else str(given)


def urgency_in(reply: Any) -> str | None:
    """A record's `urgency`, or a text's "Urgency: ...". A word that is not on the scale is kept, to be reported."""
    reply = as_plain(reply)
    if isinstance(reply, str):
        return gravest([_urgency_word(found[1]) for found in _URGENCY_LINE.finditer(without_thoughts(reply))])
    if not isinstance(reply, Mapping):
        return None
    fields = {str(key).casefold(): value for key, value in reply.items()}
    if fields.get("urgency") not in (None, ""):
        return _urgency_word(getattr(fields["urgency"], "value", fields["urgency"]))
    if isinstance(fields.get("choices"), list):
        fields["choices"] = next(iter(fields["choices"]), None)
    return next(filter(None, (urgency_in(fields.get(key)) for key in _INNER)), None)


def _urgency_word(value: object) -> str:
    return re.sub(r"[*`\"']", "", str(value)).strip().casefold().removeprefix("needs ")[:40]


def parsed_by(parser: Callable[..., Any], reply: Any, query: Query) -> Any:
    """A user's parser gets the reply and, if it takes a second argument, the question."""
    return parser(reply, as_question(query)) if takes_two(parser) else parser(reply)


def to_answer(query: Query, reply: Any, read_text: ReadText) -> ArmAnswer:
    details = _details(reply)
    given = _first_given(details, _ANSWER_KEYS)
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
    if not said.options and _ABSTAINS.fullmatch(_URGENCY_LINE.sub("", without_thoughts(text))):
        abstains = True
    if not said.options and not abstains:
        return failed(query, f"{said.outcome}: {(text or repr(reply))[:200]}", said.outcome)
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


def _first_given(record: Mapping[str, Any], keys: Sequence[str], default: Any = None) -> Any:
    """False and 0 are answers. An empty text or list is none."""
    for value in map(record.get, keys):
        if value if isinstance(value, str | list | tuple | Mapping) else value is not None:
            return value
    return default


def _keep_confidence(answer: ArmAnswer, query: Query, details: Mapping[str, Any], stated: str | None) -> None:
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
