"""The images that another agent may name: those under some folders, and those that it sends itself."""

import base64
import binascii
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.request import url2pathname

from curbside.cases.study import is_study
from curbside.errors import InputError


class AllowedFiles:
    def __init__(self, folders: Sequence[Path | str]) -> None:
        self.folders = [Path(folder).expanduser().resolve() for folder in folders]
        if missing := [folder for folder in self.folders if not folder.is_dir()]:
            raise InputError(f"{missing[0]}: is not a folder.")

    def image(self, given: str) -> Path | bytes:
        """A `data:` URL's bytes, or a path, which may be a `file:` URI. A relative one is sought under each folder."""
        if given.startswith("data:"):
            try:
                return base64.b64decode(given.partition(";base64,")[2], validate=True)
            except binascii.Error:
                raise InputError("An image's data: URL is not valid base64.") from None
        if not self.folders:
            raise InputError("No folder may be read. Send the image as a data: URL, or have the user name a folder.")
        uri = re.match(r"file:(?://localhost(?=/)|//)?", given)
        name = url2pathname(given[uri.end() :]) if uri else given
        paths = {path for folder in self.folders if "\0" not in name and (path := self._inside(folder / name))}
        if len(paths) > 1:
            raise InputError(f"{name}: is under more than one folder. Give its whole path.")
        # One message serves for both faults, so that it does not tell what exists elsewhere.
        if not paths:
            folders = ", ".join(map(str, self.folders))
            raise InputError(f"{name[:200]}: is not a file under {folders}. A relative path starts there.")
        path = paths.pop()
        if is_study(path) and not (path.is_file() and path.suffix.lower() == ".zip"):
            self._check_links(path if path.is_dir() else path.parent)
        return path

    def _inside(self, path: Path) -> Path | None:
        real = Path(os.path.realpath(path))
        allowed = any(real.is_relative_to(folder) for folder in self.folders)
        return real if allowed and (os.path.isfile(real) or os.path.isdir(real)) else None  # noqa: PTH112, PTH113

    def _check_links(self, study: Path, seen: frozenset[Path] = frozenset()) -> None:
        for link in (path for path in study.rglob("*") if path.is_symlink()):
            if not (target := self._inside(link)):
                raise InputError(f"{study}: holds a link that leads out of the folders that may be read.")
            if target.is_dir() and target not in seen:
                self._check_links(target, seen | {target})
