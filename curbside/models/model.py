"""The boundary that every model call crosses: cached, traced, and never raising for a model's fault."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from langchain_core.outputs import Generation, LLMResult
from langchain_core.runnables.config import ensure_config, get_callback_manager_for_config
from pydantic import BaseModel, ValidationError

from curbside.cases.pixels import Picture
from curbside.errors import ModelError, StopRun, describe
from curbside.models.cache import Cache, lending
from curbside.models.faults import note_fault
from curbside.models.interface import Ask, Backend, Choice, Reply, Request, Response, Shot, key_of
from curbside.models.saved import saved_key
from curbside.storage import digest
from curbside.text.choices import without_thoughts
from curbside.tracing.privacy import no_upload

In = TypeVar("In", Ask, Request)
Out = TypeVar("Out", bound=Response)
Form = TypeVar("Form", bound=BaseModel)
_recorder: ContextVar[tuple[str, dict[str, Any]] | None] = ContextVar("recorder", default=None)


class Model:
    def __init__(self, name: str, backend: Backend, cache: Cache | None) -> None:
        self.name, self.backend, self.cache = name, backend, cache

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        """Score all of an image's questions together."""
        return self._call(picture, asks, self._checked_choices, Choice)

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        return self._call(picture, requests, self.backend.write, Reply)

    def fill(self, picture: Picture | None, request: Request, schema: type[Form]) -> tuple[Form | None, Reply]:
        """Write to a schema. A reply that does not fit it is an error in the trace, and is not cached."""

        def checked(picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
            return [parse_form(reply, schema)[1] for reply in self.backend.write(picture, requests)]

        request = request.model_copy(update={"json_schema": schema.model_json_schema()})
        (reply,) = self._call(picture, [request], checked, Reply)
        return parse_form(reply, schema)

    def states(self, picture: Picture | None, asks: Sequence[Ask]) -> list[np.ndarray]:
        """The last token's state in every layer for each question, of shape (layers, width). A fault raises."""
        image, identity = picture.info.id if picture else None, self.backend.identity()
        keys = [digest([identity, image, key_of(ask)]) for ask in asks]
        stored = {key: self.cache.get_array(f"{key}/states") for key in keys} if self.cache else {}
        found = {key: array for key, array in stored.items() if array is not None}
        missing = {key: ask for key, ask in zip(keys, asks, strict=True) if key not in found}
        with lending(self.cache):
            fresh = self.backend.states(picture, list(missing.values())) if missing else []
        for key, (choice, array) in zip(missing, fresh, strict=True):
            found[key] = _finite(array)
            if self.cache:
                self.cache.put_array(image, f"{key}/states", array)
                self.cache.put(image, [(key, choice.model_dump_json().encode())])
        return [found[key] for key in keys]

    def choose_after(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Choice:
        """A choice after worked examples. A fault raises."""
        examples = [(shown.info.id, key_of(asked), answer) for shown, asked, answer in shots]
        key = digest([self.backend.identity(), examples, picture.info.id, key_of(ask)])
        if stored := self.cache and self.cache.get(key):
            return Choice.model_validate_json(stored)
        choice = self.backend.choose_after(shots, picture, ask)
        if self.cache:
            self.cache.put(picture.info.id, [(key, choice.model_dump_json().encode())])
        return choice

    def vision(self, picture: Picture) -> np.ndarray:
        """The vision tower's pooled output, of shape (width,). A fault raises."""

        def compute() -> np.ndarray:
            with lending(self.cache):
                return _finite(self.backend.vision(picture))

        key = digest([self.backend.identity(), picture.info.id, "vision"])
        return self.cache.array(picture.info.id, key, compute) if self.cache else compute()

    def _checked_choices(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        broken = Choice(outcome="errored", error="the model's scores are not finite; try dtype bfloat16 or float32")
        choices = self.backend.choose(picture, asks)
        return [choice if all(map(math.isfinite, choice.probabilities.values())) else broken for choice in choices]

    def _call(
        self,
        picture: Picture | None,
        items: Sequence[In],
        compute: Callable[[Picture | None, Sequence[In]], list[Out]],
        kind: type[Out],
    ) -> list[Out]:
        if not items:
            return []
        image = picture.info.id if picture else None
        with no_upload():
            runs = get_callback_manager_for_config(ensure_config()).on_llm_start(
                {},
                [items[0].prompt],
                name=self.name,
                inputs={
                    "prompts": [item.prompt for item in items],
                    "image": image,
                    "settings": list(map(_settings, items)),
                },
            )
        try:
            outputs, fresh = self._cached(picture, items, compute, kind)
        except Exception as error:  # one model's fault, whatever it is, must not end the consult
            runs[0].on_llm_error(error)
            if isinstance(error, StopRun) or getattr(error, "sqlite_errorname", None):  # these are not the model's
                raise
            note_fault(self.name, "errored", describe(error))
            return [kind(outcome="errored", error=describe(error)) for _ in items]
        for output in outputs:
            if _is_fault(output):
                note_fault(self.name, output.outcome, output.error)
        if (recorder := _recorder.get()) and recorder[0] == self.name:
            recorder[1].update(
                {
                    saved_key(picture, i): o.model_dump(exclude_defaults=True)
                    for i, o in zip(items, outputs, strict=True)
                }
            )
        usage = {
            "prompt_tokens": sum(output.input_tokens for output in fresh),
            "completion_tokens": sum(output.output_tokens for output in fresh),
        }
        generations: list[Any] = [[Generation(text=_for_the_trace(output)) for output in outputs]]
        details: dict[str, Any] = {"token_usage": usage, "computed": len(fresh), "cached": len(items) - len(fresh)}
        if snapshots := sorted({output.snapshot for output in outputs} - {""}):
            details["model_name"] = ", ".join(snapshots)
        result = LLMResult(generations=generations, llm_output=details)
        if fault := next((output for output in outputs if _is_fault(output)), None):
            runs[0].on_llm_error(ModelError(fault.error or fault.outcome), response=result)
        else:
            runs[0].on_llm_end(result)
        return outputs

    def _cached(
        self,
        picture: Picture | None,
        items: Sequence[In],
        compute: Callable[[Picture | None, Sequence[In]], list[Out]],
        kind: type[Out],
    ) -> tuple[list[Out], list[Out]]:
        """Every output, and those of them that had to be computed."""
        image, identity = picture.info.id if picture else None, self.backend.identity()
        keys = [digest([identity, image, key_of(item)]) for item in items]
        stored = {key: self.cache.get(key) for key in keys} if self.cache else {}
        found = {key: kind.model_validate_json(value) for key, value in stored.items() if value}
        # An earlier release cached failures too.
        found = {key: found[key] for key, item in zip(keys, items, strict=True) if _worth_keeping(item, found.get(key))}
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
        with lending(self.cache):
            fresh = dict(zip(missing, compute(picture, list(missing.values())), strict=True)) if missing else {}
        if self.cache and fresh:
            kept = {key: output for key, output in fresh.items() if _worth_keeping(missing[key], output)}
            self.cache.put(image, [(key, output.model_dump_json().encode()) for key, output in kept.items()])
        outputs = found | fresh
        return [outputs[key] for key in keys], list(fresh.values())


def _is_fault(output: Response) -> bool:
    """A draft that is cut short is none."""
    return output.outcome != "ok" and not (output.outcome == "truncated" and isinstance(output, Reply))


def _worth_keeping(item: Ask | Request, output: Response | None) -> bool:
    """A failure is never cached, and nor is a form that lacks a field."""
    if output is None or _is_fault(output):
        return False
    if not (isinstance(item, Request) and isinstance(output, Reply) and item.json_schema) or output.tool_calls:
        return True
    try:
        return output.outcome == "ok" and set(item.json_schema.get("required", [])) <= set(json.loads(_json_in(output)))
    except (ValueError, RecursionError):
        return False


def _json_in(reply: Reply) -> str:
    text = without_thoughts(reply.text)
    return text[text.find("{") : text.rfind("}") + 1]


def _settings(item: Ask | Request) -> dict[str, Any]:
    """What goes with a prompt: its options, or its schema, tools, tool results and sampling."""
    return item.model_dump(mode="json", exclude={"question", "instruction", "context"}, exclude_defaults=True)


def _for_the_trace(output: Response) -> str:
    exchanges = [exchange.model_dump(mode="json") for exchange in output.exchanges]
    return json.dumps(
        output.model_dump(mode="json", exclude_defaults=True) | ({"exchanges": exchanges} if exchanges else {})
    )


def parse_form(reply: Reply, schema: type[Form]) -> tuple[Form | None, Reply]:
    """A reply that does not fit the schema is `unparsed`, and nothing is guessed."""
    if reply.outcome != "ok":
        return None, reply
    try:
        return schema.model_validate_json(_json_in(reply)), reply
    except ValidationError:
        return None, reply.model_copy(
            update={"outcome": "unparsed", "error": "unparsed: the reply does not fit the schema"}
        )


@contextmanager
def recording(name: str) -> Iterator[dict[str, Any]]:
    """Gather one model's outputs, as the `saved:` back end reads them."""
    outputs: dict[str, Any] = {}
    token = _recorder.set((name, outputs))
    try:
        yield outputs
    finally:
        _recorder.reset(token)


def _finite(array: np.ndarray) -> np.ndarray:
    if not np.isfinite(array).all():
        raise ModelError("the model's states are not finite; try dtype bfloat16 or float32")
    return array
