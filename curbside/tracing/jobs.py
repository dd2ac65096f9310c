"""The server's jobs on disk, so that those still waiting outlive it. A job's input is deleted when it ends."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curbside.storage import Database

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, sent REAL, case_id TEXT, kind TEXT, input TEXT, status TEXT DEFAULT 'queued',
    starts INTEGER DEFAULT 0, steps TEXT DEFAULT '[]', trace_id TEXT, error TEXT
)
"""
_UNFINISHED = "status IN ('queued', 'running')"


class JobStore:
    def __init__(self, home: Path) -> None:
        self._db = Database(home / "jobs.sqlite", _SCHEMA, FORMAT_VERSION)

    def add(self, name: str, kind: str, case_id: str, given: Any) -> None:
        self._db.query(
            "INSERT INTO jobs (id, sent, case_id, kind, input) VALUES (?, ?, ?, ?, ?)",
            (name, time.time(), case_id, kind, json.dumps(given)),
        )

    def get(self, name: str) -> dict[str, Any] | None:
        rows = self._db.query("SELECT * FROM jobs WHERE id = ?", (name,))
        return dict(rows[0]) | {key: json.loads(rows[0][key] or "null") for key in ("input", "steps")} if rows else None

    def unfinished(self) -> list[str]:
        """The oldest first."""
        return [row[0] for row in self._db.query(f"SELECT id FROM jobs WHERE {_UNFINISHED} ORDER BY sent")]

    def inputs(self) -> str:
        """All that is waiting, as JSON."""
        return " ".join(row[0] for row in self._db.query(f"SELECT input FROM jobs WHERE {_UNFINISHED}"))

    def start(self, name: str) -> None:
        self._db.query("UPDATE jobs SET status = 'running', starts = starts + 1, steps = '[]' WHERE id = ?", (name,))

    def step(self, name: str, step: str) -> None:
        self._db.query("UPDATE jobs SET steps = json_insert(steps, '$[#]', ?) WHERE id = ?", (step, name))

    def end(self, name: str, trace_id: str | None, error: str | None) -> None:
        self._db.query(
            "UPDATE jobs SET status = ?, trace_id = ?, error = ?, input = NULL WHERE id = ?",
            ("failed" if error else "done", trace_id, error, name),
        )

    def delete(self, case_id: str, before: float | None, trace_ids: Sequence[str]) -> str:
        """Drop the jobs of these traces, and those of a case or an age, or both. Gives their inputs, as JSON."""
        where = "(? IN ('', case_id) AND sent < ?) OR trace_id IN (SELECT value FROM json_each(?))"
        values = (case_id, before or float("inf"), json.dumps(list(trace_ids)))
        inputs = " ".join(row[0] or "" for row in self._db.query(f"SELECT input FROM jobs WHERE {where}", values))
        self._db.query(f"DELETE FROM jobs WHERE {where}", values)
        self._db.flush()
        return inputs
