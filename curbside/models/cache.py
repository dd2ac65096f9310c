"""The disk cache of model outputs. Keys are hashes, so it holds no prompt."""

from collections.abc import Iterable
from pathlib import Path

from curbside.storage import Database

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, image TEXT, value BLOB);
CREATE INDEX IF NOT EXISTS entries_image ON entries (image)
"""


class Cache:
    def __init__(self, home: Path) -> None:
        self._db = Database(home / "cache.sqlite", _SCHEMA, FORMAT_VERSION)

    def get(self, key: str) -> bytes | None:
        rows = self._db.query("SELECT value FROM entries WHERE key = ?", (key,))
        return rows[0]["value"] if rows else None

    def put(self, image: str | None, entries: Iterable[tuple[str, bytes]]) -> None:
        with self._db.transaction() as connection:
            rows = [(key, image, value) for key, value in entries]
            connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
