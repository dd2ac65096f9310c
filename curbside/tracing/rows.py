"""The user's own columns for the server's consults, which no trace may hold, and the rows of its worklists."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curbside.errors import NotFoundError
from curbside.storage import Database

FORMAT_VERSION = 1
# A consult that was sent alone has '' for its worklist. A row that waits for the queue has its referral as `input`.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT, worklist TEXT, sent REAL, case_id TEXT, own TEXT, input TEXT, job TEXT
);
CREATE INDEX IF NOT EXISTS by_job ON rows (job)
"""


class RowStore:
    def __init__(self, home: Path) -> None:
        self._db = Database(home / "rows.sqlite", _SCHEMA, FORMAT_VERSION)

    def add(self, worklist: str, rows: Sequence[tuple[str, Any, Any]], job: str | None = None) -> None:
        """Each row is a case's id, what to keep of it, and its referral if it is to be queued."""
        sent = time.time()
        with self._db.transaction() as connection:
            connection.executemany(
                "INSERT INTO rows (worklist, sent, case_id, own, input, job) VALUES (?, ?, ?, ?, ?, ?)",
                [
                    (worklist, sent, name, json.dumps(own), given and json.dumps(given), job)
                    for name, own, given in rows
                ],
            )

    def of(self, worklist: str) -> list[tuple[Any, str | None, bool]]:
        """What was kept of each row, its job, and whether it waits for one."""
        rows = self._db.query("SELECT own, job, input NOTNULL FROM rows WHERE worklist = ? ORDER BY id", (worklist,))
        if not rows:
            raise NotFoundError("There is no such worklist. It may have been purged.")
        return [(json.loads(own), job, bool(waits)) for own, job, waits in rows]

    def metadata(self, job: str) -> dict[str, Any]:
        rows = self._db.query("SELECT own FROM rows WHERE job = ?", (job,))
        return json.loads(rows[0][0])["metadata"] if rows else {}

    def worklists(self) -> list[tuple[str, float, int]]:
        """Each one's name, when it was sent and how many rows it has. The newest come first."""
        sql = "SELECT worklist, sent, count(*) FROM rows WHERE worklist != '' GROUP BY worklist ORDER BY sent DESC"
        return [(name, sent, count) for name, sent, count in self._db.query(sql)]

    def next_waiting(self) -> tuple[int, str, Any] | None:
        """The oldest such row's own id, its case's id and its referral."""
        rows = self._db.query("SELECT id, case_id, input FROM rows WHERE input NOTNULL ORDER BY id LIMIT 1")
        return (rows[0][0], rows[0][1], json.loads(rows[0][2])) if rows else None

    def queued(self, row: int, job: str) -> None:
        self._db.query("UPDATE rows SET job = ?, input = NULL WHERE id = ?", (job, row))

    def inputs(self) -> str:
        """All that is waiting, as JSON."""
        return " ".join(row[0] for row in self._db.query("SELECT input FROM rows WHERE input NOTNULL"))

    def delete(self, case_id: str, before: float | None) -> None:
        """Drop the rows of a case or an age, or both."""
        self._db.query("DELETE FROM rows WHERE ? IN ('', case_id) AND sent < ?", (case_id, before or float("inf")))
        self._db.flush()
