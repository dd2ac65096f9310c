"""What a user asks: images, text and questions."""

import datetime
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from uuid import uuid4

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from curbside.cases.dates import parse_date
from curbside.cases.markup import from_rtf
from curbside.cases.objects import picture_of
from curbside.cases.pixels import ImageSource, InMemory
from curbside.cases.results import EvidenceKind
from curbside.cases.windows import parse_window
from curbside.storage import plain_key

YES_NO = ["yes", "no"]
NOT_MENTIONED = "not mentioned"
NO_ID = "case"
MAX_IMAGES = 64
MAX_TEXT = 200_000

_AUXILIARY = re.compile(
    r"(?:^|[.:,\n]\s*)(?:is|are|was|were|do|does|did|has|have|had|can|could|should|would|will|may|might|any)\b", re.I
)
_OPEN = re.compile(
    r"(?:^|[.:,\n]\s*)(?:(?:in|on|of|at|from|to) )?(?:what|which|where|when|why|how|who|describe|name|list)\b"
    r"|\b(?:can|could|would) you (?:please )?(?:describe|name|list|explain|tell me (?:wh(?!ether)|how))",
    re.I,
)
_ALTERNATIVES = re.compile(r"\b(?:or|vs|versus)\b(?! not?\b)", re.I)
_EXISTENCE = re.compile(r"\b(?:(?:is|are) there|any|evidence of|signs? of|does (?:it|the \w+) \w+ or)\b", re.I)
_LINE_BREAK = re.compile(r"\r\n|[\r\x0b\x0c\x1c-\x1f\x85]")
_ESCAPE = re.compile(
    r"\x1b\[[0-?]*[ -/]?[@-~]|\x9b[\d;]+[@-~]"  # a colour, or a move of the cursor
    r"|\x1b\]\d+;[^\x07\x1b\n]*(?:\x07|\x1b\\)"  # a window's title, or a link's address
    r"|\x1b[()][0-B]"  # a character set
)
_CONTROL = r"[\x00-\x08\x0e-\x1f\x7f-\x9f]+"


def reads_as_yes_no(text: str) -> bool:
    """True for "Is there a mass or nodule?", false for "Is it left or right?" and "Where is it?"."""
    if _OPEN.search(text) or not _AUXILIARY.search(text.strip()):
        return False
    return not _ALTERNATIVES.search(text) or bool(_EXISTENCE.search(text))


def as_yes_no(label: str) -> str | None:
    """What 1, 0, "1,0", Y, N, TRUE and the like stand for."""
    said = re.sub(r"[.,]00?$", "", label.strip().casefold())
    if said in ("yes", "y", "1", "true", "t", "positive", "pos", "present"):
        return "yes"
    return "no" if said in ("no", "n", "0", "false", "f", "negative", "neg", "absent") else None


def is_yes_no(options: Sequence[str]) -> bool:
    return {option.casefold() for option in options} - {NOT_MENTIONED} == set(YES_NO)


def without_controls(value: Any) -> Any:
    """A text, or each text in a list or a dict, with no terminal escape and no control character but \\n and \\t."""
    if isinstance(value, str):
        text = _ESCAPE.sub("", _LINE_BREAK.sub("\n", value))
        text = re.sub(rf"(?<=\w){_CONTROL}(?=\w)", " ", text)  # joining two words could hide a warning sign
        return re.sub(_CONTROL, "", text)
    if isinstance(value, dict):
        return {without_controls(key): without_controls(item) for key, item in value.items()}
    return [without_controls(item) for item in value] if isinstance(value, list) else value


def _decoded(image: Any) -> Any:
    return image if isinstance(image, str | os.PathLike | ImageSource | int | None) else picture_of(image)


Image = Annotated[Path | SkipJsonSchema[InstanceOf[InMemory]], BeforeValidator(_decoded)]


class Typed(BaseModel):
    """A record from a user. A misspelt key is an error, a null is no value, and control characters are dropped."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        given = {key: item for key, item in value.items() if item is not None}
        plain = {plain_key(key): item for key, item in given.items()}
        if len(plain) < len(given):
            raise ValueError("a key is given twice, in two spellings; keep one")
        return plain

    @field_validator("*")
    @classmethod
    def _printable(cls, value: Any) -> Any:
        return without_controls(value)


class Question(Typed):
    """A question. With an `id` alone it is the specialty's question of that id."""

    id: str = ""
    text: str = Field(default="", max_length=20_000)
    options: list[str] = Field(default=[], max_length=200)
    max_answers: int = Field(default=1, ge=1)
    evidence: EvidenceKind | None = None
    gold: list[str] = []
    metadata: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @field_validator("evidence", mode="before")
    @classmethod
    def _lower(cls, value: Any) -> Any:
        return value.strip().casefold() or None if isinstance(value, str) else value

    @field_validator("options", "gold", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        items = value if isinstance(value, list | tuple) else [value]
        return [YES_NO[not item] if isinstance(item, bool) else item for item in items]

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.text, self.options = self.text.strip(), [option.strip() for option in self.options]
        if not self.text and not self.id:
            raise ValueError("a question needs its text, or the id of one of the specialty's questions")
        by_case = {option.casefold(): option for option in self.options}
        if len(by_case) < len(self.options) or "" in by_case:
            raise ValueError("options must be distinct and not empty")
        if self.options and len(by_case.keys() - {NOT_MENTIONED}) < 2:
            raise ValueError("give at least two options, or none for an open question")
        if is_yes_no(self.options) or (not self.options and (not self.text or reads_as_yes_no(self.text))):
            self.gold = [as_yes_no(label) or label for label in self.gold]
        self.gold = [by_case.get(label.strip().casefold(), label.strip()) for label in self.gold]
        if self.options and not set(self.gold) <= set(self.options):
            raise ValueError("gold must be among the options")
        return self


class Prior(Typed):
    """An earlier report, an earlier image, or both."""

    date: datetime.date | None = None
    title: str = Field(default="", max_length=1000)
    text: str = Field(default="", max_length=MAX_TEXT)
    image: Image | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @field_validator("text")
    @classmethod
    def _without_rtf(cls, text: str) -> str:
        return without_controls(from_rtf(text))

    @field_validator("date", mode="before")
    @classmethod
    def _date(cls, value: Any) -> Any:
        if isinstance(value, datetime.datetime):
            return value.date()
        return parse_date(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if "text" not in self.model_fields_set and not self.image:
            raise ValueError("a prior needs its text, or an image")
        return self


@dataclass(frozen=True)
class Origin:
    """A case's place in a list: its `cells` under the user's headings, and the id that it got there for want of one."""

    cells: dict[str, str] = field(default_factory=dict, compare=False)
    stand_in_id: str = field(default=NO_ID, compare=False)


class Case(Typed):
    """One patient's images, with the text and the questions that go with them.

    `unread` says what of its file was not used. Neither it nor `origin` is ever written out.
    """

    format_version: Literal[1] = 1
    id: str = NO_ID
    patient_id: str | None = None
    specialty: str | None = None
    region: str | None = None
    images: list[Image] = Field(max_length=MAX_IMAGES)
    history: str = Field(default="", max_length=MAX_TEXT)
    priors: list[Prior] = Field(default=[], max_length=200)
    questions: list[Question] = Field(default=[], max_length=200)
    metadata: dict[str, Any] = {}
    window: str | None = Field(default=None, exclude_if=lambda window: window is None)
    unread: SkipJsonSchema[list[str]] = Field(default=[], exclude=True)
    origin: SkipJsonSchema[InstanceOf[Origin]] = Field(default=Origin(), exclude=True, repr=False)

    @property
    def has_id(self) -> bool:
        """Whether the user gave it one."""
        return self.id not in ("", NO_ID, self.origin.stand_in_id)

    def consult_id(self) -> str:
        """The user's id, or else one that no other consult has."""
        return self.id if self.has_id else f"{self.id or NO_ID}-{uuid4().hex[:10]}"

    def own_metadata(self) -> dict[str, Any]:
        """The metadata, with a table's headings as the user spelt them."""
        headings = {plain_key(heading): heading for heading in self.origin.cells}
        return {headings.get(name, name): value for name, value in self.metadata.items()}

    @field_validator("window")
    @classmethod
    def _known_window(cls, window: str | None) -> str | None:
        if window:
            parse_window(window)
        return window or None

    @field_validator("origin")
    @classmethod
    def _printable_cells(cls, origin: Origin) -> Origin:
        return Origin(without_controls(origin.cells), origin.stand_in_id)

    @field_validator("images", mode="before")
    @classmethod
    def _one_image(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple | set | Iterator) else [value]

    @field_validator("questions")
    @classmethod
    def _number(cls, questions: list[Question]) -> list[Question]:
        named = [q if q.id else q.model_copy(update={"id": f"q{n}"}) for n, q in enumerate(questions, 1)]
        if len({question.id for question in named}) < len(named):
            raise ValueError("question ids must be distinct")
        return named
