"""The boundary that every model call crosses: cached, traced, and never raising for a model's fault."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from langchain_core.callbacks import CallbackManagerForLLMRun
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
        keys = self._keys(picture, asks)
        stored = {key: self.cache.get_array(f"{key}/states") for key in keys} if self.cache else {}
        found = {key: array for key, array in stored.items() if array is not None}
        missing = {key: ask for key, ask in zip(keys, asks, strict=True) if key not in found}
        with lending(self.cache):
            fresh = self.backend.states(picture, list(missing.values())) if missing else []
        for key, (choice, array) in zip(missing, fresh, strict=True):
            found[key] = _finite(array)
            self._keep(picture, {key: choice})
            if self.cache:
                self.cache.put_array(picture.info.id if picture else None, f"{key}/states", array)
        return [found[key] for key in keys]

    def choose_after(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Choice:
        """A choice after worked examples. A fault raises."""
        examples = [(shown.info.id, key_of(asked), answer) for shown, asked, answer in shots]
        key = digest([self.backend.identity(), examples, picture.info.id, key_of(ask)])
        if stored := self.cache and self.cache.get(key):
            return Choice.model_validate_json(stored)
        choice = self.backend.choose_after(shots, picture, ask)
        self._keep(picture, {key: choice})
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
        run = self._start_run(picture, items)
        try:
            outputs, fresh = self._cached(picture, items, compute, kind)
        except Exception as error:  # one model's fault, whatever it is, must not end the consult
            run.on_llm_error(error)
            if isinstance(error, StopRun | sqlite3.Error):  # these are not the model's
                raise
            note_fault(self.name, "errored", describe(error))
            return [kind.of_error(error) for _ in items]
        if (recorder := _recorder.get()) and recorder[0] == self.name:
            for item, output in zip(items, outputs, strict=True):
                recorder[1][saved_key(picture, item)] = output.model_dump(exclude_defaults=True)
        faults = [output for output in outputs if _is_fault(output)]
        for fault in faults:
            note_fault(self.name, fault.outcome, fault.error)
        if faults:
            run.on_llm_error(ModelError(faults[0].error or faults[0].outcome), response=_for_the_trace(outputs, fresh))
        else:
            run.on_llm_end(_for_the_trace(outputs, fresh))
        return outputs

    def _start_run(self, picture: Picture | None, items: Sequence[Ask | Request]) -> CallbackManagerForLLMRun:
        """A batch of prompts is one run in the trace. `settings` are what goes with a prompt, such as its options."""
        prose = {"question", "instruction", "context"}
        inputs = {
            "prompts": [item.prompt for item in items],
            "image": picture.info.id if picture else None,
            "settings": [item.model_dump(mode="json", exclude=prose, exclude_defaults=True) for item in items],
        }
        with no_upload():
            callbacks = get_callback_manager_for_config(ensure_config())
            return callbacks.on_llm_start({}, [items[0].prompt], name=self.name, inputs=inputs)[0]

    def _keys(self, picture: Picture | None, items: Sequence[Ask | Request]) -> list[str]:
        identity = self.backend.identity()
        return [digest([identity, picture.info.id if picture else None, key_of(item)]) for item in items]

    def _cached(
        self,
        picture: Picture | None,
        items: Sequence[In],
        compute: Callable[[Picture | None, Sequence[In]], list[Out]],
        kind: type[Out],
    ) -> tuple[list[Out], list[Out]]:
        """Every output, and those of them that had to be computed."""
        keys, found, missing = self._keys(picture, items), {}, {}
        for key, item in zip(keys, items, strict=True):
            stored = self.cache.get(key) if self.cache else None
            output = kind.model_validate_json(stored) if stored else None
            if output and _worth_keeping(item, output):  # an earlier release cached failures too
                found[key] = output
            else:
                missing[key] = item
        with lending(self.cache):
            fresh = dict(zip(missing, compute(picture, list(missing.values())), strict=True)) if missing else {}
        self._keep(picture, {key: output for key, output in fresh.items() if _worth_keeping(missing[key], output)})
        found |= fresh
        return [found[key] for key in keys], list(fresh.values())

    def _keep(self, picture: Picture | None, outputs: Mapping[str, Response]) -> None:
        if self.cache and outputs:
            entries = [(key, output.model_dump_json().encode()) for key, output in outputs.items()]
            self.cache.put(picture.info.id if picture else None, entries)


def _is_fault(output: Response) -> bool:
    """A draft that is cut short is none."""
    return output.outcome != "ok" and not (output.outcome == "truncated" and isinstance(output, Reply))


def _worth_keeping(item: Ask | Request, output: Response) -> bool:
    """A failure is never cached, and nor is a form that lacks a field."""
    if _is_fault(output):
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


def _for_the_trace(outputs: Sequence[Response], fresh: Sequence[Response]) -> LLMResult:
    generations: list[Any] = []
    for output in outputs:
        shown = output.model_dump(mode="json", exclude_defaults=True)
        if output.exchanges:
            shown["exchanges"] = [exchange.model_dump(mode="json") for exchange in output.exchanges]
        generations.append(Generation(text=json.dumps(shown)))
    usage = {
        "prompt_tokens": sum(output.input_tokens for output in fresh),
        "completion_tokens": sum(output.output_tokens for output in fresh),
    }
    details: dict[str, Any] = {"token_usage": usage, "computed": len(fresh), "cached": len(outputs) - len(fresh)}
    if snapshots := sorted({output.snapshot for output in outputs} - {""}):
        details["model_name"] = ", ".join(snapshots)
    return LLMResult(generations=[generations], llm_output=details)


def parse_form(reply: Reply, schema: type[Form]) -> tuple[Form | None, Reply]:
    """A reply that does not fit the schema is `unparsed`, and nothing is guessed."""
    if reply.outcome != "ok":
        return None, reply
    try:
        return schema.model_validate_json(_json_in(reply)), reply
    except ValidationError:
        error = "unparsed: the reply does not fit the schema"
        return None, reply.model_copy(update={"outcome": "unparsed", "error": error})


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
