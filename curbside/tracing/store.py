"""The trace database: one row for each run, and one summary for each trace."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from curbside.errors import InputError
from curbside.storage import Database

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS traces (id TEXT PRIMARY KEY, started TEXT, case_id TEXT, summary TEXT);
CREATE INDEX IF NOT EXISTS traces_started ON traces (started);
CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, trace_id TEXT, dotted_order TEXT, run TEXT);
CREATE INDEX IF NOT EXISTS runs_trace ON runs (trace_id, dotted_order)
"""


class TraceSummary(BaseModel):
    """`status` is the worst of the answers', `error`, or `unfinished` while running and after a kill."""

    trace_id: str
    case_id: str
    started: str
    status: str
    seconds: float | None = None
    conflict: bool = False
    reflected: bool = False


class TraceStore:
    def __init__(self, home: Path) -> None:
        self._db = Database(home / "traces.sqlite", _SCHEMA, FORMAT_VERSION)

    def save(self, run: dict[str, Any], summary: TraceSummary | None = None) -> None:
        with self._db.transaction() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)",
                (run["id"], run["trace_id"], run["dotted_order"], json.dumps(run)),
            )
            if summary:
                connection.execute(
                    "INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?)",
                    (summary.trace_id, summary.started, summary.case_id, summary.model_dump_json()),
                )

    def recent(self, limit: int = 20, case_id: str | None = None) -> list[TraceSummary]:
        rows = self._db.query(
            "SELECT summary FROM traces WHERE ? IS NULL OR case_id = ? ORDER BY started DESC LIMIT ?",
            (case_id, case_id, limit),
        )
        return [TraceSummary.model_validate_json(row["summary"]) for row in rows]

    def resolve(self, name: str) -> str:
        """The full id for an id, the start of one, or `last`."""
        if name == "last":
            found = [summary.trace_id for summary in self.recent(1)]
        else:
            rows = self._db.query("SELECT id FROM traces WHERE id >= ? AND id < ? LIMIT 2", (name, name + "~"))
            found = [row["id"] for row in rows]
        if len(found) != 1:
            cause = "starts more than one trace id" if found else "is not a stored trace"
            raise InputError(f"{name!r} {cause}. `curbside traces list` shows the ids.")
        return found[0]

    def runs(self, name: str) -> list[dict[str, Any]]:
        """A trace's runs, parents before children."""
        rows = self._db.query("SELECT run FROM runs WHERE trace_id = ? ORDER BY dotted_order", (self.resolve(name),))
        return [json.loads(row["run"]) for row in rows]
