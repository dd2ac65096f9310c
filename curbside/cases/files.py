"""Reading case files."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ValidationError

from curbside.cases.case import Case, ImageSource, Prior
from curbside.cases.images import looks_like_an_image
from curbside.cases.markup import report_text
from curbside.cases.tables import TABLE_SUFFIXES, read_table
from curbside.errors import InputError, invalid
from curbside.storage import plain_key, read_text

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_DEEPEST = 50
CASE_SUFFIXES = JSON_SUFFIXES | TABLE_SUFFIXES


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record of a JSON or JSON Lines file, with its place for error messages."""
    text = read_text(path)
    try:
        whole = _parsed(text, path)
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
                yield f"{path}, line {number}", _parsed(line, path)
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {number}: not valid JSON ({error.msg}). Correct it.") from None


def _parsed(text: str, path: Path) -> Any:
    """JSON in which no key is given twice, since all but its last value would be lost."""

    def once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{path}: the key {twice[:40]!r} is given twice in one object. Keep one.")
        return record

    try:
        level = [value := json.loads(text, object_pairs_hook=once)]
    except RecursionError:
        level = [[]]
    except (json.JSONDecodeError, InputError):
        raise
    except ValueError:
        raise InputError(f"{path}: holds a number that is too long.") from None
    else:
        for _ in range(_DEEPEST):
            level = [
                v
                for item in level
                if isinstance(item, dict | list)
                for v in (item.values() if isinstance(item, dict) else item)
            ]
    if level:
        raise InputError(f"{path}: is nested too deeply to be JSON of ours.")
    return value


def to_case(record: Any, where: object = "case", folder: Path = Path(), default_id: str = "case") -> Case:
    """Validate one record, with its image paths taken from `folder`."""
    if not isinstance(record, Mapping):
        raise InputError(f"{where}: a case must be a JSON object with a list of images.")
    try:
        case = Case.model_validate(record if "id" in map(plain_key, record) else {"id": default_id, **record})
    except ValidationError as error:
        raise invalid(where, error) from None
    case.images = [_locate(folder, image) for image in case.images]
    case.priors = [_with_image(prior, folder) for prior in case.priors]
    return case


def _with_image(prior: Prior, folder: Path) -> Prior:
    return prior.model_copy(update={"image": _locate(folder, prior.image)}) if prior.image else prior


def _locate(folder: Path, image: ImageSource) -> ImageSource:
    """A path written on Windows may have its separators, a drive, and another letter case than the file's."""
    if not isinstance(image, Path):
        return image
    if _exists(folder / image):
        return folder / image
    windows = PureWindowsPath(str(image))
    parts = windows.parts[1:] if windows.drive else Path(windows.as_posix()).parts
    # Of a path from another machine, the longest ending that lies under the case file. It must keep its folder:
    # a bare name such as 1.jpg could be another patient's.
    for start in range(max(1, len(parts) - 1)) if windows.drive else [0]:
        found = folder
        for part in parts[start:]:
            alike = (
                []
                if _exists(found / part) or not found.is_dir()
                else [p for p in found.iterdir() if p.name.casefold() == part.casefold()]
            )
            found = alike[0] if len(alike) == 1 else found / part
        if _exists(found):
            return found
    return folder / windows.as_posix()


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  # `Path.exists` raises on a name that is too long


def read_cases(path: Path | str) -> list[Case]:
    """The cases of a file. Image paths are relative to it."""
    path = Path(path)
    records = enumerate(read_table(path) if path.suffix.lower() in TABLE_SUFFIXES else read_records(path), 1)
    cases = [to_case(record, where, path.parent, f"case-{number}") for number, (where, record) in records]
    for case in cases if path.suffix.lower() in TABLE_SUFFIXES else ():
        case.priors = [each for prior in case.priors for each in _from_its_file(prior, path.parent)]
    if not cases:
        raise InputError(f"{path}: holds no case. Add one with a list of images.")
    return cases


def _from_its_file(prior: Prior, folder: Path) -> list[Prior]:
    """A table has one column for a prior, which may hold the report or the name of its file."""
    if not re.fullmatch(r"[^\n]{1,250}\.(?:txt|rtf|html?|json|pdf|docx?|dcm|png|jpe?g|tiff?|zip)", prior.text, re.I):
        return [prior]
    file = _locate(folder, Path(prior.text))
    assert isinstance(file, Path)
    if " " in prior.text and not _exists(file):  # a report that ends by naming a file
        return [prior]
    given = prior.model_dump(include={"date", "title"}, exclude_defaults=True)
    return [each.model_copy(update=given) for each in read_priors(file)]


def read_priors(path: Path) -> list[Prior]:
    """Priors from text, RTF or HTML, from JSON with `date`, `title` and `text` or `image`, or from an image."""
    if looks_like_an_image(path):
        return [Prior(image=path)]
    records = read_records(path) if path.suffix.lower() in JSON_SUFFIXES else [(str(path), report_text(path))]
    priors = []
    for where, record in records:
        try:
            priors.append(_with_image(Prior.model_validate(record), path.parent))
        except ValidationError as error:
            raise invalid(where, error) from None
    return priors
