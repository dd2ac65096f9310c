"""The disk cache of model outputs. Keys are hashes, so it holds no prompt."""

import io
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from curbside.errors import DamagedStore
from curbside.storage import Database, delete_database

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, image TEXT, value BLOB);
CREATE INDEX IF NOT EXISTS entries_image ON entries (image)
"""


class Cache:
    """It holds nothing that cannot be computed again, so a damaged one is simply made anew."""

    def __init__(self, home: Path) -> None:
        self._path, self._turn = home / "cache.sqlite", threading.RLock()
        try:
            self._db = Database(self._path, _SCHEMA, FORMAT_VERSION)
        except DamagedStore:
            self._rebuild()

    def _rebuild(self) -> None:
        logging.getLogger("curbside").warning("Warning: %s was damaged, and has been made anew.", self._path)
        delete_database(self._path)
        self._db = Database(self._path, _SCHEMA, FORMAT_VERSION)

    @contextmanager
    def _mending(self) -> Iterator[None]:
        try:
            yield
        except DamagedStore:
            self._rebuild()

    def get(self, key: str) -> bytes | None:
        with self._mending():
            if rows := self._db.query("SELECT value FROM entries WHERE key = ?", (key,)):
                return rows[0]["value"]
        return None

    def put(self, image: str | None, entries: Iterable[tuple[str, bytes]]) -> None:
        with self._mending(), self._db.transaction() as connection:
            rows = [(key, image, value) for key, value in entries]
            connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def forget(self, images: Iterable[str] | None) -> None:
        """Drop these images' entries, or all. Those with no image go too: whose text they came from is not kept."""
        with self._mending(), self._db.transaction() as connection:
            connection.execute("DELETE FROM entries" + ("" if images is None else " WHERE image IS NULL"))
            connection.executemany("DELETE FROM entries WHERE image = ?", [(image,) for image in images or ()])
        self._db.flush()

    def get_array(self, key: str) -> np.ndarray | None:
        value = self.get(key)
        return np.load(io.BytesIO(value), allow_pickle=False) if value else None

    def array(self, image: str | None, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The stored array, computed and stored first if need be.

        The cases of a batch all want the same examples embedded, so those with no image take turns.
        """
        with nullcontext() if image else self._turn:
            array = self.get_array(key)
            if array is None:
                array = compute()
                self.put_array(image, key, array)
        return array

    def put_array(self, image: str | None, key: str, array: np.ndarray) -> None:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        self.put(image, [(key, buffer.getvalue())])


# A back end serves every configuration in the process, so it is lent the caller's cache for the length of a call.
lent_cache: ContextVar[Cache | None] = ContextVar("lent_cache", default=None)


@contextmanager
def lending(cache: Cache | None) -> Iterator[None]:
    token = lent_cache.set(cache)
    try:
        yield
    finally:
        lent_cache.reset(token)
