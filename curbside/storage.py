"""Where state lives, and how it is written so that a crash loses nothing."""

import codecs
import gzip
import hashlib
import json
import os
import re
import sqlite3
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from filelock import FileLock
from platformdirs import user_data_path

from curbside.errors import DamagedStore, InputError

MAX_TEXT_FILE = 256 * 2**20
_LATIN = "iso8859-1"
# Pages that declare one of these are very often in UTF-8.
_MISDECLARED = ["iso-8859-1", "latin-1", "latin1", "windows-1252", "cp1252", "utf-16", "utf16"]
Upgrade = Callable[[sqlite3.Connection], None]


def default_home() -> Path:
    return Path(os.environ.get("CURBSIDE_HOME") or user_data_path("curbside", appauthor=False)).expanduser().absolute()


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  # `Path.exists` raises on a name that is too long


def private_dir(path: Path) -> Path:
    """Make a folder that only its owner can enter."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.stat().st_mode & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise InputError(f"{path}: cannot keep private data here ({error.strerror}). Choose another folder.") from None
    return path


@contextmanager
def writing_atomically(path: Path) -> Iterator[BinaryIO]:
    """Replace a file in one step. It is readable by its owner only, as it may hold patient data."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with writing_atomically(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def read_text(path: Path, *, is_html: bool = False) -> str:
    """A text file, gzipped or not: UTF-8, UTF-16 with its mark, Windows-1252, or the character set of a web page."""
    from bs4.dammit import EncodingDetector, UnicodeDammit
    from ftfy import fix_encoding

    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            data = file.read(MAX_TEXT_FILE + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}). Check the path.") from None
    if len(data) > MAX_TEXT_FILE:
        raise InputError(f"{path}: is over the limit of {MAX_TEXT_FILE // 2**20} MiB for text. Split it.")
    if not data.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16):  # the library takes an empty text for a failure
        return ""
    declared = is_html and EncodingDetector.find_declared_encoding(data[:4096], True, search_entire_document=True)
    # Latin-1 takes any bytes, so nothing is guessed by statistics. ftfy makes Windows-1252, or a mix with UTF-8, of it.
    decoded = UnicodeDammit(data, user_encodings=[declared or "utf-8", "utf-8", _LATIN], exclude_encodings=_MISDECLARED)
    text = fix_encoding(decoded.unicode_markup or "", restore_byte_a0=False, replace_lossy_sequences=False)
    unassigned = decoded.original_encoding == _LATIN and re.search(r"[\x80-\x9f]", text)
    if unassigned or "\0" in text or text.startswith("%PDF"):
        raise InputError(f"{path}: not a text file. Save it as plain text in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_unpacked_size(archive: ZipFile) -> None:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_TEXT_FILE:
        raise ValueError(f"it unpacks to over {MAX_TEXT_FILE // 2**20} MiB")


def plain_key(key: object) -> str:
    """ "Patient ID" and "patient-id" are `patient_id`."""
    return re.sub(r"[\s_-]+", "_", str(key).strip().casefold())


def digest(value: Any) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def check_format(where: object, found: int, supported: int) -> None:
    if found > supported:
        raise InputError(
            f"{where}: written in format {found}, and this release reads up to {supported}. Upgrade Curbside."
        )


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise
        raise DamagedStore(
            f"{path}: is damaged. Restore it from a backup, or move it away and a new one is made. "
            "`curbside traces purge --all` deletes it with all other patient data."
        ) from None


def delete_database(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)


def connect(path: Path) -> sqlite3.Connection:
    """Open a private SQLite file that several threads and processes may share."""
    private_dir(path.parent)
    path.touch(mode=0o600)
    connection = sqlite3.connect(path, timeout=60, check_same_thread=False)
    # Switching to WAL ignores the busy timeout, so two first openers must take turns.
    with FileLock(path.with_suffix(".lock"), mode=0o600), naming_damage(path):
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("SELECT count(*) FROM sqlite_master")
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA secure_delete=ON")
    return connection


class Database:
    """A versioned SQLite file. `upgrades` take it from each older version to the next, all or nothing."""

    def __init__(self, path: Path, schema: str, version: int, upgrades: Mapping[int, Upgrade] | None = None) -> None:
        self._lock, self._path = threading.RLock(), path
        self._connection = connect(path)
        self._connection.row_factory = sqlite3.Row
        found = self.query("PRAGMA user_version")[0][0]
        check_format(path, found, version)
        if not found:
            self._connection.executescript(f"{schema}; PRAGMA user_version={version}")
        elif found < version:
            with self.transaction() as connection:
                connection.execute("BEGIN IMMEDIATE")  # another process may be upgrading it too
                for older in range(connection.execute("PRAGMA user_version").fetchone()[0], version):
                    (upgrades or {})[older](connection)
                connection.execute(f"PRAGMA user_version={version}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, naming_damage(self._path), self._connection:
            yield self._connection

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        with self.transaction() as connection:
            return connection.execute(sql, parameters).fetchall()

    def flush(self) -> None:
        """Empty the write-ahead log, which would otherwise keep a copy of deleted rows."""
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")
