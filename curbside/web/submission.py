"""A case as a request carries it: as JSON with its images in base64, or as a form with files."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, Field, ValidationError

from curbside.cases import Question
from curbside.cases.case import MAX_IMAGES, MAX_TEXT, Typed
from curbside.errors import InputError
from curbside.storage import plain_key

_SINGULAR = {"questions": "Question", "priors": "Prior", "images": "Image"}
_SUFFIXES = {b"\x89P": ".png", b"\xff\xd8": ".jpg"}
Model = TypeVar("Model", bound=BaseModel)


class Submission(Typed):
    """A case as in a case file, with each image's bytes in place of its path."""

    images: list[str] = Field(default=[], max_length=MAX_IMAGES, description="Each file in base64, or as a data URL.")
    id: str = Field(default="case", max_length=200)
    patient_id: str | None = None
    specialty: str | None = None
    region: str | None = None
    window: str | None = None
    history: str = Field(default="", max_length=MAX_TEXT)
    priors: list[dict[str, Any] | str] = Field(
        default=[],
        max_length=200,
        description="Each a text, or has `text` or `image` in base64, with a `title` and a `date`.",
    )
    questions: list[Question] = Field(default=[], max_length=200)
    metadata: dict[str, Any] = Field(default={}, description="Your own. It comes back in the job's result.")
    text_only: bool = False

    @contextmanager
    def as_record(self, under: Path | None = None) -> Iterator[dict[str, Any]]:
        """The case with its images as files, which exist only inside this block. It can name no other file."""
        with TemporaryDirectory(dir=under) as folder:
            images = [_saved(image, Path(folder, f"image-{n}")) for n, image in enumerate(self.images, 1)]
            priors = [_with_file(prior, Path(folder, f"prior-{n}")) for n, prior in enumerate(self.priors, 1)]
            try:
                yield self.model_dump(exclude={"text_only"}) | {"images": images, "priors": priors}
            except InputError as error:
                file = re.compile(re.escape(folder) + r".(image|prior)-(\d+)(?:\.png|\.jpg)?")
                raise InputError(file.sub(lambda found: f"{found[1].title()} {found[2]}", str(error))) from None


def _with_file(prior: dict[str, Any] | str, path: Path) -> dict[str, Any] | str:
    """A key is taken in any letter case, and a prior's image must never be read as a path."""
    if isinstance(prior, str):
        return prior
    images = [key for key, value in prior.items() if plain_key(key) == "image" and value is not None]
    return prior | {key: _saved(prior[key], path) for key in images}


def _saved(image: Any, path: Path) -> Path:
    try:
        content = base64.b64decode("".join(image.rpartition("base64,")[2].split()), validate=True)
    except (ValueError, AttributeError):
        raise InputError("Give each image as its bytes in base64. A path or a URL is never read.") from None
    path = path.with_suffix(_SUFFIXES.get(content[:2], ""))  # a guarded agent may go by it
    path.write_bytes(content)
    return path


def validated(kind: type[Model], given: Any) -> Model:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(plain_message(error.errors())) from None


async def read_submission(request: Request) -> tuple[Submission, list[str]]:
    """With the names of any files, which serve only to word an error."""
    names: list[str] = []
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        given = await _from_form(request, names)
    else:
        try:
            given = json.loads(await request.body())
        except (ValueError, RecursionError):
            raise InputError("Send the case as JSON, or as a form with files. /api has an example of each.") from None
    return validated(Submission, given), names


async def _from_form(request: Request, names: list[str]) -> dict[str, Any]:
    given: dict[str, Any] = {"images": [], "questions": [], "priors": []}
    async with request.form(max_part_size=4 * MAX_TEXT) as form:
        for key, value in form.multi_items():
            listed = next((name for name in _SINGULAR if name.rstrip("s") == key.rstrip("s[]")), None)
            if isinstance(value, str) and listed:
                given[listed].append(value)
            elif isinstance(value, str):
                given[key] = value
            elif listed == "priors":
                given["priors"].append({"image": base64.b64encode(await value.read()).decode()})
            else:
                given["images"].append(base64.b64encode(await value.read()).decode())
                names.append(value.filename or "")
    if "metadata" in given:
        with suppress(ValueError, RecursionError):  # validation then says that it is no object
            given["metadata"] = json.loads(given["metadata"])
    return given


def plain_message(errors: Sequence[Any]) -> str:
    """A validator's own wording would echo the patient's data, and count from 0."""
    problems = []
    for error in errors[:5]:
        place = ".".join(str(part) for part in error["loc"] if part not in ("body", "query"))
        place = re.sub(
            rf"^({'|'.join(_SINGULAR)})\.(\d+)\.?", lambda m: f"{_SINGULAR[m[1]]} {int(m[2]) + 1} ", place
        ).strip()
        cause, limits = error["msg"].removeprefix("Value error, "), error.get("ctx", {})
        if error["type"] == "too_long":
            cause = f"there are {limits['actual_length']}, and a case may have at most {limits['max_length']}"
        elif error["type"] == "string_too_long":
            cause = f"it may have at most {limits['max_length']:,} characters"
        elif error["type"] == "extra_forbidden":
            cause = "unknown key; check its spelling or remove it"
        problems.append(f"{place}: {cause}." if place else f"{cause}.")
    return " ".join(problems)
