"""The cases among files that were uploaded together. A table can name no file but those."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from shutil import copyfileobj

from fastapi import UploadFile

from curbside.cases import Case, read_cases
from curbside.cases.files import CASE_SUFFIXES
from curbside.cases.folders import cases_in
from curbside.cases.study import files_under
from curbside.errors import InputError

Parts = tuple[str, ...]


def uploaded_cases(uploads: Sequence[UploadFile], folder: Path) -> list[Case]:
    """Those of the one table, or with none a case for each image or study. The files are saved under `folder`."""
    for upload in uploads:
        file = folder.joinpath(*_parts(upload.filename or "image"))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as saved:
                copyfileobj(upload.file, saved)
        except FileExistsError:
            raise InputError(f"Two files are called {upload.filename}. Choose their folder, or rename one.") from None
        except (OSError, ValueError):
            raise InputError(f"{upload.filename}: cannot be saved. Check its name, and the server's disk.") from None
    tables = [file for file in files_under(folder) if file.suffix.lower() in CASE_SUFFIXES]
    if len(tables) > 1:
        raise InputError(f"{tables[0].name} and {tables[1].name} could both be the list of cases. Send only one.")
    if not tables:
        return cases_in(folder)
    finder = _Finder(folder, tables[0])
    cases = read_cases(tables[0], keep_bare=True, locate=finder.find)
    if unused := finder.unused():
        note = f"Files that no row names, and that were not read: {len(unused)}."
        cases = [case.model_copy(update={"unread": [*case.unread, note]}) for case in cases]
    return cases


def _parts(name: str) -> Parts:
    path = PureWindowsPath(name)
    return tuple(part for part in path.parts if part not in (path.anchor, ".."))


def _folded(path: Path) -> Parts:
    return _parts(str(path).casefold())


class _Finder:
    """A browser may send a file without its folders, so a path is matched by its ending."""

    def __init__(self, folder: Path, table: Path) -> None:
        self._folder, self._table = folder, table
        self._known = {path: _folded(path.relative_to(folder)) for path in folder.rglob("*")}
        self._named: dict[Path, Path] = {}

    def find(self, given: Path) -> Path:
        parts = _folded(given)
        beside = _folded(self._table.parent.relative_to(self._folder)) + parts
        found = [path for path, own in self._known.items() if own == beside]
        found = found or [p for p, own in self._known.items() if parts and own[-len(parts) :] == parts[-len(own) :]]
        if len(found) != 1:
            return self._folder.joinpath("(more than one was sent)" if found else "(not sent)", *_parts(str(given)))
        if _folded(other := self._named.setdefault(found[0], given)) != parts:
            raise InputError(f"{other} and {given} would both be the file {found[0].name}. Choose the whole folder.")
        return found[0]

    def unused(self) -> list[Path]:
        used = {self._table, *self._named}
        return [file for file in files_under(self._folder) if used.isdisjoint([file, *file.parents])]
