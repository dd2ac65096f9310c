"""Where state lives, and how it is written so that a crash loses nothing."""

import codecs
import hashlib
import json
import os
import re
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock
from platformdirs import user_data_path

from curbside.errors import DamagedStore, InputError

MAX_TEXT_FILE = 256 * 2**20
Upgrade = Callable[[sqlite3.Connection], None]


def default_home() -> Path:
    return Path(os.environ.get("CURBSIDE_HOME") or user_data_path("curbside", appauthor=False)).expanduser().absolute()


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


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("curbside-cp1252", _as_windows)


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file in UTF-16 with its mark, or in UTF-8, the Windows code page, or a mix of those two."""
    try:
        if path.stat().st_size > MAX_TEXT_FILE:
            raise InputError(f"{path}: is over the limit of {MAX_TEXT_FILE // 2**20} MiB for text. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    with suppress(UnicodeDecodeError, LookupError):
        if encoding or data[:2] in (b"\xff\xfe", b"\xfe\xff"):
            text = data.decode(encoding or "utf-16")
        else:
            text = data.decode("utf-8-sig", "curbside-cp1252")
        if "\0" not in text and not text.startswith("%PDF"):
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: not a text file. Save it as plain text in UTF-8.")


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
