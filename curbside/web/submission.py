"""A case as a request carries it: as JSON with its images in base64, or as a form with files."""

import base64
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fastapi import Request
from pydantic import Field, ValidationError
from starlette.datastructures import UploadFile

from curbside.cases import Question
from curbside.cases.case import MAX_IMAGES, MAX_TEXT, Typed
from curbside.errors import InputError

_SINGULAR = {"questions": "Question", "priors": "Prior", "images": "Image"}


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
    try:
        return Submission.model_validate(given), names
    except ValidationError as error:
        raise InputError(plain_message(error.errors())) from None


async def _from_form(request: Request, names: list[str]) -> dict[str, Any]:
    given: dict[str, Any] = {"images": [], "questions": [], "priors": []}
    async with request.form(max_part_size=4 * MAX_TEXT) as form:
        for key, value in form.multi_items():
            listed = next((name for name in given if name.rstrip("s") == key.rstrip("s[]")), None)
            if not isinstance(value, UploadFile):
                given |= {listed: [*given[listed], value]} if listed in _SINGULAR else {key: value}
            elif listed == "priors":
                given["priors"].append({"image": base64.b64encode(await value.read()).decode()})
            else:
                given["images"].append(base64.b64encode(await value.read()).decode())
                names.append(value.filename or "")
    if "metadata" in given:
        with suppress(ValueError, RecursionError):  # validation then says that it is no object
            given["metadata"] = json.loads(given["metadata"])
    return given


def decoded(image: Any) -> bytes:
    try:
        return base64.b64decode("".join(image.rpartition("base64,")[2].split()), validate=True)
    except (ValueError, AttributeError):
        raise InputError("Give each image as its bytes in base64. A path or a URL is never read.") from None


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
