"""The user's passages, in SQLite. It is the record: the vector index can always be made again from it."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from curbside.knowledge_base.lexical import words
from curbside.knowledge_base.passages import Passage
from curbside.storage import Database, digest

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS documents (path TEXT, collection TEXT, content TEXT, PRIMARY KEY (path, collection));
CREATE TABLE IF NOT EXISTS passages (
    number INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, collection TEXT, wording TEXT, passage TEXT);
CREATE INDEX IF NOT EXISTS passages_path ON passages (path, collection);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (heading, text, tokenize = 'porter unicode61');
CREATE TABLE IF NOT EXISTS vectors (wording TEXT, embedder TEXT, vector BLOB, PRIMARY KEY (wording, embedder));
CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT)
"""
_MOST_WORDS = 64


class Library:
    def __init__(self, folder: Path) -> None:
        self._db = Database(folder / "library.sqlite", _SCHEMA, FORMAT_VERSION)

    def state(self, key: str) -> str:
        return next((row[0] for row in self._db.query("SELECT value FROM state WHERE key = ?", (key,))), "")

    def set_state(self, key: str, value: str) -> None:
        self._db.query("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, value))

    def is_empty(self) -> bool:
        return not self._db.query("SELECT 1 FROM passages LIMIT 1")

    def content(self, path: str, collection: str) -> str | None:
        rows = self._db.query("SELECT content FROM documents WHERE path = ? AND collection = ?", (path, collection))
        return rows[0][0] if rows else None

    def replace(self, path: str, collection: str, content: str | None, passages: Sequence[Passage] = ()) -> None:
        """Swap a file's passages in one transaction. With no `content`, the file is removed."""
        own = "WHERE path = ? AND collection = ?"
        with self._db.transaction() as connection:
            connection.execute(
                f"DELETE FROM words WHERE rowid IN (SELECT number FROM passages {own})", (path, collection)
            )
            for table in ("passages", "documents"):
                connection.execute(f"DELETE FROM {table} {own}", (path, collection))
            if content:
                connection.execute("INSERT INTO documents VALUES (?, ?, ?)", (path, collection, content))
            for passage in passages:
                row = (path, collection, digest(passage.searchable), passage.model_dump_json(exclude_defaults=True))
                number = connection.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
                connection.execute(
                    "INSERT INTO words (rowid, heading, text) VALUES (?, ?, ?)", (number, passage.heading, passage.text)
                )

    def documents(self) -> list[dict[str, Any]]:
        rows = self._db.query(
            "SELECT path, collection, count(number) AS passages FROM documents LEFT JOIN passages "
            "USING (path, collection) GROUP BY path, collection"
        )
        return [dict(row) for row in rows]

    def passages(self, numbers: Sequence[str]) -> dict[str, Passage]:
        rows = self._db.query(
            "SELECT number, passage FROM passages WHERE number IN (SELECT value FROM json_each(?))",
            (json.dumps(list(map(int, numbers))),),
        )
        return {str(row[0]): Passage.model_validate_json(row[1]) for row in rows}

    def numbers(self) -> set[str]:
        return {str(row[0]) for row in self._db.query("SELECT number FROM passages")}

    def search(self, query: str, count: int, collection: str | None) -> list[str]:
        """BM25, from an index on disk, with a heading's words counted three times."""
        wanted = " OR ".join(f'"{word}"' for word in list(dict.fromkeys(words(query)))[:_MOST_WORDS])
        sql = (
            "SELECT number FROM words JOIN passages ON number = words.rowid WHERE words MATCH ? "
            "AND (? IS NULL OR collection IN (?, '')) ORDER BY bm25(words, 3, 1) LIMIT ?"
        )
        return [str(row[0]) for row in self._db.query(sql, (wanted, collection, collection, count))] if wanted else []

    def without_vectors(self, embedder: str) -> list[str]:
        """One passage for each wording that this embedder has not seen, shortest first so that batches pad little."""
        sql = (
            "SELECT min(number) FROM passages WHERE wording NOT IN (SELECT wording FROM vectors WHERE embedder = ?) "
            "GROUP BY wording ORDER BY length(passage)"
        )
        return [str(row[0]) for row in self._db.query(sql, (embedder,))]

    def put_vectors(self, embedder: str, passages: Sequence[Passage], vectors: np.ndarray) -> None:
        rows = [
            (digest(p.searchable), embedder, v.astype("<f4").tobytes()) for p, v in zip(passages, vectors, strict=True)
        ]
        with self._db.transaction() as connection:
            connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def vectors(self, embedder: str, numbers: Sequence[str]) -> Iterator[tuple[str, str, np.ndarray]]:
        """Each passage's number, collection and vector."""
        sql = (
            "SELECT number, collection, vector FROM passages JOIN vectors USING (wording) "
            "WHERE embedder = ? AND number IN (SELECT value FROM json_each(?))"
        )
        for number, collection, vector in self._db.query(sql, (embedder, json.dumps(list(map(int, numbers))))):
            yield str(number), collection, np.frombuffer(vector, "<f4")

    def drop_unused_vectors(self, embedder: str) -> None:
        self._db.query(
            "DELETE FROM vectors WHERE embedder != ? OR wording NOT IN (SELECT wording FROM passages)", (embedder,)
        )
