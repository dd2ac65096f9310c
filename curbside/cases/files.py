"""Reading case files."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from curbside.cases.case import Case, Prior
from curbside.errors import InputError, invalid

CASE_SUFFIXES = {".json", ".jsonl", ".ndjson"}


def read_text(path: Path) -> str:
    """A text file in UTF-8, in UTF-16 with its mark, or in the Windows code page."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    for encoding in ["utf-16"] if data[:2] in (b"\xff\xfe", b"\xfe\xff") else ["utf-8-sig", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text and not text.startswith("%PDF"):
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: not a text file. Save it as plain text in UTF-8.")


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record of a JSON or JSON Lines file, with its place for error messages."""
    text = read_text(path)
    try:
        whole = json.loads(text)
    except json.JSONDecodeError as error:
        if path.suffix.lower() == ".json" and error.msg != "Extra data":
            raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Correct it.") from None
    else:
        if isinstance(whole, list):
            yield from ((f"{path}, item {number}", item) for number, item in enumerate(whole, 1))
        else:
            yield str(path), whole
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield f"{path}, line {number}", json.loads(line)
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {number}: not valid JSON ({error.msg}). Correct it.") from None


def to_case(record: Any, where: object = "case", folder: Path = Path(), default_id: str = "case") -> Case:
    """Validate one record, with its image paths taken from `folder`."""
    if not isinstance(record, Mapping):
        raise InputError(f"{where}: a case must be a JSON object with a list of images.")
    try:
        case = Case.model_validate({"id": default_id, **record})
    except ValidationError as error:
        raise invalid(where, error) from None
    case.images = [_locate(folder, image) for image in case.images]
    return case


def _locate(folder: Path, image: Path) -> Path:
    as_given = folder / image
    return folder / str(image).replace("\\", "/") if "\\" in str(image) and not as_given.exists() else as_given


def read_cases(path: Path | str) -> list[Case]:
    """The cases of a file. Image paths are relative to it."""
    path = Path(path)
    records = enumerate(read_records(path), 1)
    cases = [to_case(record, where, path.parent, f"case-{number}") for number, (where, record) in records]
    if not cases:
        raise InputError(f"{path}: holds no case. Add one with a list of images.")
    return cases


def read_priors(path: Path) -> list[Prior]:
    """Prior reports from a text file, or from JSON with `date`, `title` and `text`."""
    records = read_records(path) if path.suffix.lower() in CASE_SUFFIXES else [(str(path), read_text(path).strip())]
    priors = []
    for where, record in records:
        try:
            priors.append(Prior.model_validate(record))
        except ValidationError as error:
            raise invalid(where, error) from None
    return priors
