"""What a back end must do."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from curbside.cases.case import is_yes_no
from curbside.cases.pixels import Picture
from curbside.cases.results import Outcome, Probabilities
from curbside.errors import DownloadError, ModelError, describe

MAX_OPTIONS = len(ascii_uppercase)
# How models and servers say that a prompt does not fit.
TOO_LONG = re.compile(r"context.(?:length|window|size)|too (?:long|many tokens)|exceeds the max|max_model_len", re.I)
CHECK_THE_MODEL = "Run `curbside doctor --check`."


class Ask(BaseModel):
    """A closed question. Options are shown sorted, unless an experiment on their order sets `keep_order`."""

    model_config = ConfigDict(frozen=True)

    question: str
    options: tuple[str, ...] = Field(min_length=2, max_length=MAX_OPTIONS)
    context: str = ""
    keep_order: bool = False

    @property
    def lettered(self) -> bool:
        return len(self.options) > 2 or not is_yes_no(self.options)

    @property
    def labels(self) -> dict[str, str]:
        """Each option under the one word that selects it, in the order shown."""
        # Reversed for yes and no: "yes or no" is how the question is usually put.
        shown = self.options if self.keep_order else sorted(self.options, key=str.casefold, reverse=not self.lettered)
        return dict(zip(ascii_uppercase, shown, strict=False)) if self.lettered else {o.lower(): o for o in shown}

    @property
    def instruction(self) -> str:
        """The prompt without its context, which is the only part that may be cut."""
        if not self.lettered:
            return f"{self.question}\nAnswer {' or '.join(self.labels)}."
        choices = "\n".join(f"{letter}. {option}" for letter, option in self.labels.items())
        return f"Question: {self.question}\nChoices:\n{choices}\nAnswer with the letter."

    @property
    def prompt(self) -> str:
        return with_context(self.context, self.instruction)


# A worked example: a picture, a question on it, and the right option.
Shot = tuple[Picture, Ask, str]


class ToolCall(BaseModel):
    """A call that a model asked for and, once made, its result. `signature` must go back to the model unchanged."""

    id: str
    name: str
    arguments: dict[str, Any]
    signature: str = ""
    result: str = ""


class Request(BaseModel):
    """A request for text. With `json_schema`, the text is to be JSON of that shape."""

    model_config = ConfigDict(frozen=True)

    instruction: str
    context: str = ""
    max_tokens: int = 32
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0
    json_schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] = []
    rounds: list[list[ToolCall]] = []
    may_call: bool = False

    @property
    def task(self) -> str:
        """The instruction with its schema spelt out, since many servers ignore one that is only a parameter."""
        shape = f"\nReply with JSON alone, to this schema: {json.dumps(self.json_schema)}" if self.json_schema else ""
        return self.instruction + shape

    @property
    def prompt(self) -> str:
        return with_context(self.context, self.task)


def key_of(item: Ask | Request) -> Any:
    """What of a prompt decides its output."""
    return [item.prompt, item.labels] if isinstance(item, Ask) else item.model_dump(exclude_defaults=True)


def with_context(context: str, instruction: str) -> str:
    return f"{context}\n{instruction}" if context else instruction


class Exchange(BaseModel):
    """One request to a server as it was sent, less its image and its key, and what came back."""

    sent: Any = None
    received: Any = None
    status: int | None = 200


class Response(BaseModel):
    """`exchanges` are for the trace alone. They hold the prompt, so no cache or file of predictions gets them.

    `snapshot` is the model that a server says it ran, and `unsupported` are the features that it did without.
    A `lasting` error is one that no later call will mend. A `missing` model could not be downloaded.
    """

    exchanges: list[Exchange] = Field(default=[], exclude=True)
    outcome: Outcome = "ok"
    error: str | None = None
    warnings: list[str] = []
    input_tokens: int = 0
    output_tokens: int = 0
    snapshot: str = ""
    unsupported: list[str] = Field(default=[], exclude=True)
    lasting: bool = Field(default=False, exclude=True)
    missing: bool = Field(default=False, exclude=True)

    @classmethod
    def of_error(cls, error: Exception) -> Self:
        return cls(outcome="errored", error=describe(error), missing=isinstance(error, DownloadError))


class Choice(Response):
    probabilities: Probabilities = {}
    basis: str = "likelihood"
    text: str = ""


class Reply(Response):
    text: str = ""
    tool_calls: list[ToolCall] = []


class Backend(ABC):
    """A model. It may raise: `Model` turns an error into an `errored` outcome."""

    @abstractmethod
    def identity(self) -> dict[str, str]:
        """Everything besides the input that decides the output: model, revision, precision, preprocessing."""

    @abstractmethod
    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        """Probabilities over each question's options."""

    @abstractmethod
    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        """A reply to each request."""

    def states(self, picture: Picture | None, asks: Sequence[Ask]) -> list[tuple[Choice, np.ndarray]]:
        """Each question's choice and, from the same pass, its last token's states, of shape (layers, width)."""
        raise ModelError("this back end does not show its hidden states; use an hf: model")

    def vision(self, picture: Picture) -> np.ndarray:
        """The vision tower's output, averaged over the image, of shape (width,)."""
        raise ModelError("this back end does not show its hidden states; use an hf: model")

    def choose_after(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Choice:
        """A choice, after some worked examples."""
        raise ModelError("this back end takes no worked examples; use an hf: model")

    def context_size(self) -> int | None:
        """The most tokens that a prompt and its reply may come to, if that is known."""
        return None

    def forget(self) -> None:  # noqa: B027
        """Drop whatever is remembered of earlier inputs."""
