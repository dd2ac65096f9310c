"""Reading case files."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ValidationError

from curbside.cases.case import NO_ID, Case, Origin, Prior
from curbside.cases.case_tables import case_records
from curbside.cases.images import looks_like_an_image
from curbside.cases.markup import report_text
from curbside.cases.tables import TABLE_SUFFIXES
from curbside.errors import InputError, invalid
from curbside.storage import exists, plain_key, read_text

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_DEEPEST = 50
_IMAGE_ENDINGS = "dcm|png|jpe?g|tiff?|zip"
CASE_SUFFIXES = JSON_SUFFIXES | TABLE_SUFFIXES
# From a path as a case gives it to the file that it means.
Locate = Callable[[Path], Path]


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
        _check_depth(value := json.loads(text, object_pairs_hook=once))
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply to be JSON of ours.") from None
    except (json.JSONDecodeError, InputError):
        raise
    except ValueError:
        raise InputError(f"{path}: holds a number that is too long.") from None
    return value


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth == _DEEPEST:
        raise RecursionError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def to_case(record: Any, where: object = "case", folder: Path | Locate = Path(), default_id: str = NO_ID) -> Case:
    """Validate one record, with its image paths taken from `folder`, or found by a function."""
    locate = partial(_locate, folder) if isinstance(folder, Path) else folder
    if not isinstance(record, Mapping):
        raise InputError(f"{where}: a case must be a JSON object with a list of images.")
    try:
        case = Case.model_validate(record if "id" in map(plain_key, record) else {"id": default_id, **record})
    except ValidationError as error:
        raise invalid(where, error) from None
    case.images = [locate(image) if isinstance(image, Path) else image for image in case.images]
    case.priors = [_with_image(prior, locate) for prior in case.priors]
    return case


def _with_image(prior: Prior, locate: Locate) -> Prior:
    return prior.model_copy(update={"image": locate(prior.image)}) if isinstance(prior.image, Path) else prior


def _locate(folder: Path, image: Path) -> Path:
    """A path written on Windows may have its separators, a drive, and another letter case than the file's."""
    if exists(folder / image):
        return folder / image
    windows = PureWindowsPath(str(image))
    parts = windows.parts[1:] if windows.drive else Path(windows.as_posix()).parts
    # Of a path from another machine, the longest ending that lies under the case file. It must keep its folder:
    # a bare name such as 1.jpg could be another patient's.
    for start in range(max(1, len(parts) - 1)) if windows.drive else [0]:
        found = folder
        for part in parts[start:]:
            found = _in_any_case(found, part)
        if exists(found):
            return found
    return folder / windows.as_posix()


def _in_any_case(folder: Path, name: str) -> Path:
    if exists(folder / name) or not folder.is_dir():
        return folder / name
    alike = [child for child in folder.iterdir() if child.name.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else folder / name


def read_cases(path: Path | str, *, keep_bare: bool = False, locate: Locate | None = None) -> list[Case]:
    """The cases of a file. The files that it names are relative to it, or are where `locate` says.

    With `keep_bare`, a table's row that has an identifier and nothing to read is a case with no image.
    """
    path = Path(path)
    is_table, find = path.suffix.lower() in TABLE_SUFFIXES, locate or partial(_locate, path.parent)
    cases = []
    for number, (where, record) in enumerate(case_records(path, keep_bare) if is_table else read_records(path), 1):
        cases.append(case := to_case(record, where, find, f"case-{number}"))
        if "id" not in map(plain_key, record):
            case.origin = Origin(case.origin.cells, case.id)
        if is_table:
            case.priors = [each for prior in case.priors for each in _from_its_file(prior, find, locate)]
    if not cases:
        raise InputError(f"{path}: holds no case. Add one with a list of images.")
    return cases


def _from_its_file(prior: Prior, find: Locate, locate: Locate | None) -> list[Prior]:
    """A table has one column for a prior, which may hold the report or the name of its file."""
    if not re.fullmatch(rf"[^\n]{{1,250}}\.(?:txt|rtf|html?|json|pdf|docx?|{_IMAGE_ENDINGS})", prior.text, re.I):
        return [prior]
    file = find(Path(prior.text))
    if " " in prior.text and not exists(file):  # a report that ends by naming a file
        return [prior]
    given = prior.model_dump(include={"date", "title"}, exclude_defaults=True)
    # An image is not opened yet, so that a bad one costs only its own case.
    priors = [Prior(image=file)] if re.fullmatch(_IMAGE_ENDINGS, file.suffix[1:], re.I) else read_priors(file, locate)
    return [each.model_copy(update=given) for each in priors]


def read_priors(path: Path, locate: Locate | None = None) -> list[Prior]:
    """Priors from text, RTF or HTML, from JSON with `date`, `title` and `text` or `image`, or from an image."""
    if looks_like_an_image(path):
        return [Prior(image=path)]
    records = read_records(path) if path.suffix.lower() in JSON_SUFFIXES else [(str(path), report_text(path))]
    priors = []
    for where, record in records:
        try:
            priors.append(_with_image(Prior.model_validate(record), locate or partial(_locate, path.parent)))
        except ValidationError as error:
            raise invalid(where, error) from None
    return priors
