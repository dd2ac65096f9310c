"""The trace database: one row for each run, and one summary for each trace."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from curbside.cases.image_store import ImageStore
from curbside.errors import NotFoundError
from curbside.storage import Database
from curbside.tracing.invented import mark
from curbside.tracing.runs import Run, referral_of, result_of
from curbside.tracing.search import Snippet, matches, search_text, terms
from curbside.tracing.summaries import TraceSummary, summary_of

# Version 2 of the database adds the search table, and 3 the follow-ups and marks. The runs in it are as they were.
FORMAT_VERSION, RUN_FORMAT_VERSION = 3, 1
# A plain table is scanned fast enough, and unlike a full-text index it keeps no word of a row that was deleted.
_SEARCH = "CREATE TABLE IF NOT EXISTS search (id TEXT PRIMARY KEY, words TEXT)"
# Each follow-up names the consult that began its chain, so the chain holds when one in the middle is purged.
_FOLLOW_UPS = "CREATE TABLE IF NOT EXISTS follow_ups (id TEXT PRIMARY KEY, origin TEXT)"
_ORIGIN = "coalesce((SELECT origin FROM follow_ups WHERE id = ?), ?)"
_SCHEMA = f"""
{_SEARCH};
{_FOLLOW_UPS};
CREATE TABLE IF NOT EXISTS traces (id TEXT PRIMARY KEY, started TEXT, case_id TEXT, summary TEXT);
CREATE INDEX IF NOT EXISTS traces_started ON traces (started);
CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, trace_id TEXT, dotted_order TEXT, run TEXT);
CREATE INDEX IF NOT EXISTS runs_trace ON runs (trace_id, dotted_order);
CREATE TABLE IF NOT EXISTS uses (trace_id TEXT, image TEXT, PRIMARY KEY (trace_id, image)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS uses_image ON uses (image)
"""
# A user's own chat model is sent its images inline. A trace names them by id instead.
_PIXELS = re.compile(r"data:image/\w+;base64,[A-Za-z0-9+/=]{64,}")
_ROOT = "SELECT run FROM runs WHERE trace_id = ? ORDER BY dotted_order LIMIT 1"
_IMAGE_ID = re.compile(r'"([0-9a-f]{32})"')


class Trace(list[Run]):
    """A trace's runs, with the store that holds their images."""

    def __init__(self, runs: Iterable[Run], images: ImageStore) -> None:
        super().__init__(runs)
        self.images = images


class Filter(BaseModel):
    """`search` wants all of its words, or phrases in quotes, in a case. If no case has them, its result counts too.

    `stress_flips` keeps only the traces that a stress test turned wrong. With `invented` off, test cases are left out.
    """

    search: str = ""
    case_id: str = ""
    status: str = ""
    model: str = ""
    run: str = ""
    conflict: bool = False
    reflected: bool = False
    flipped: bool = False
    stress_flips: bool = False
    donor: str = ""
    before: str = ""
    invented: bool = True

    def where(self, results: bool = True) -> tuple[str, list[Any]]:
        given = self.model_dump(exclude_defaults=True, exclude={"search", "invented"})
        clauses = [_CLAUSES.get(name, f"json_extract(summary, '$.{name}') = ?") for name in given]
        clauses += [] if self.invented else [f"NOT {_INVENTED}"]
        if wanted := terms(self.search):
            found = "instr(words, ?)" if results else "instr(words, ?) BETWEEN 1 AND instr(words, char(10))"
            clauses.append(f"id IN (SELECT id FROM search WHERE {' AND '.join([found] * len(wanted))})")
        return " AND ".join(clauses) or "1", [*given.values(), *wanted]


_INVENTED = "(json_extract(summary, '$.invented') IS 1)"
_STATUS = "json_extract(summary, '$.status')"
_SHOWN_STATUS = f"CASE WHEN json_extract(summary, '$.partly_answered') THEN 'partly answered' ELSE {_STATUS} END"
_CLAUSES = {
    "case_id": "case_id = ?",
    "status": f"? IN ({_STATUS}, {_SHOWN_STATUS})",
    "model": "instr(json_extract(summary, '$.models'), ?)",
    "before": "started < ?",
    "stress_flips": "(json_array_length(summary, '$.flips') > 0) = ?",
}


def _to_version_2(connection: sqlite3.Connection) -> None:
    """Each summary gains what it lacked, and keeps what it had. The next upgrade fills the search table."""
    connection.execute(_SEARCH)
    for summary, root in _each_trace(connection):
        fresh = summary_of(root)
        summary.history, summary.urgency = fresh.history, fresh.urgency
        summary.question = summary.question or fresh.question
        summary.answer = fresh.answer if fresh.question == summary.question else ""
        summary.flips = [summary.question] if summary.flipped_from else []
        _save_summary(connection, summary)


def _to_version_3(connection: sqlite3.Connection) -> None:
    connection.execute(_FOLLOW_UPS)
    invented = set()
    for summary, root in _each_trace(connection):
        fresh = summary_of(root)
        summary.invented, summary.partly_answered = fresh.invented or _follows(root) in invented, fresh.partly_answered
        if summary.invented:
            invented.add(summary.trace_id)
        _save_summary(connection, summary)
        _index(connection, summary, root)


def _each_trace(connection: sqlite3.Connection) -> Iterator[tuple[TraceSummary, Run]]:
    """The oldest first, so that a consult comes before its follow-ups."""
    for name, summary in connection.execute("SELECT id, summary FROM traces ORDER BY started").fetchall():
        if root := connection.execute(_ROOT, (name,)).fetchone():
            yield TraceSummary.model_validate_json(summary), json.loads(root[0])


def _save_summary(connection: sqlite3.Connection, summary: TraceSummary) -> None:
    row = (summary.trace_id, summary.started, summary.case_id, summary.model_dump_json())
    connection.execute("INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?)", row)


def _index(connection: sqlite3.Connection, summary: TraceSummary, root: Run) -> None:
    """Let a search, and the chain that it is a follow-up in, find a trace."""
    name = summary.trace_id
    connection.execute("INSERT OR REPLACE INTO search VALUES (?, ?)", (name, search_text(root, summary)))
    if follows := _follows(root):
        connection.execute(f"INSERT OR IGNORE INTO follow_ups VALUES (?, {_ORIGIN})", (name, follows, follows))


def _follows(root: Run) -> str:
    """The consult that a user followed up with this one. A stress test's text is invented, so it follows none."""
    if root["extra"]["metadata"].get("arm"):
        return ""
    return (result_of(root) or referral_of(root)).get("follows", "")


def _of_the_atlas(run: Run) -> set[str]:
    """The atlas's images that a consult names. They are the atlas's to keep, and not the trace's."""
    referral = referral_of(run)
    named = {alike["image"] for alike in result_of(run).get("look_alikes", [])} | set(referral.get("own_images", []))
    return named - {image["id"] for image in referral.get("images", []) + referral.get("earlier", [])}


def _without_look_alikes(value: Any, images: Collection[str]) -> Any:
    """A run's JSON, less each mention of these atlas images in a list of look-alikes."""
    if isinstance(value, dict):
        return {key: _without_look_alikes(each, images) for key, each in value.items()}
    if isinstance(value, list):
        alikes = [each for each in value if isinstance(each, dict) and each.keys() >= {"image", "similarity"}]
        gone = [alike for alike in alikes if alike["image"] in images]
        return [_without_look_alikes(each, images) for each in value if each not in gone]
    return value


def images_in(text: str) -> set[str]:
    """Whatever looks like an image id in a run's JSON."""
    return set(_IMAGE_ID.findall(text))


class TraceStore:
    def __init__(self, home: Path) -> None:
        upgrades = {1: _to_version_2, 2: _to_version_3}
        self._db, self._home = Database(home / "traces.sqlite", _SCHEMA, FORMAT_VERSION, upgrades), home

    def save(self, run: Run, summary: TraceSummary | None = None) -> None:
        self.save_all([run], summary)

    def save_all(self, runs: Iterable[Run], summary: TraceSummary | None = None) -> None:
        with self._db.transaction() as connection:
            for run in runs:
                text = _PIXELS.sub("[an image]", json.dumps(run))
                connection.execute(
                    "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)",
                    (run["id"], run["trace_id"], run["dotted_order"], text),
                )
                if summary and not run["parent_run_id"]:
                    _index(connection, summary, run)
                if run["run_type"] != "chain" or not run["parent_run_id"]:
                    uses = [(run["trace_id"], image) for image in images_in(text) - _of_the_atlas(run)]
                    connection.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?)", uses)
            if summary:
                _save_summary(connection, summary)

    def _summaries(self, where: str, values: Sequence[Any], limit: int = -1, offset: int = 0) -> list[TraceSummary]:
        sql = f"SELECT summary FROM traces WHERE {where} ORDER BY started DESC LIMIT ? OFFSET ?"
        return [TraceSummary.model_validate_json(row[0]) for row in self._db.query(sql, [*values, limit, offset])]

    def recent(self, limit: int = 20, only: Filter | None = None, offset: int = 0) -> list[TraceSummary]:
        """Newest first. A limit of -1 is none."""
        return self._summaries(*self._where(only or Filter()), limit, offset)

    def counts(self, only: Filter | None = None) -> dict[str, int]:
        """How many traces of each status there are."""
        where, values = self._where(only or Filter())
        rows = self._db.query(f"SELECT {_SHOWN_STATUS}, count(*) FROM traces WHERE {where} GROUP BY 1", values)
        return {row[0]: row[1] for row in rows}

    def left_out(self, only: Filter) -> int:
        """How many invented test cases the filter hides."""
        if only.invented:
            return 0
        where, values = self._where(only.model_copy(update={"invented": True}))
        return self._db.query(f"SELECT count(*) FROM traces WHERE {where} AND {_INVENTED}", values)[0][0]

    def matches(self, summary: TraceSummary, search: str) -> list[Snippet]:
        root = self._db.query(_ROOT, (summary.trace_id,)) if search else []
        return matches(json.loads(root[0][0]), summary, search) if root else []

    def _where(self, only: Filter) -> tuple[str, list[Any]]:
        where, values = only.where(results=False)
        if only.search and not self._db.query(f"SELECT 1 FROM traces WHERE {where} LIMIT 1", values):
            return only.where()
        return where, values

    def chain(self, trace_id: str) -> list[TraceSummary]:
        """The first consult and all that follow it up, from any one of them. Newest first."""
        origin = self._db.query(f"SELECT {_ORIGIN}", (trace_id, trace_id))[0][0]
        return self._summaries("id IN (SELECT id FROM follow_ups WHERE origin = ? UNION SELECT ?)", (origin, origin))

    def root(self, name: str) -> Run:
        return self._read(_ROOT, name)[0]

    def holds(self, trace_id: str) -> bool:
        return bool(self._db.query("SELECT 1 FROM traces WHERE id = ?", (trace_id,)))

    def resolve(self, name: str) -> str:
        """The full id for an id, the start of one, or `last`, which is a test case only if there is no other."""
        if name == "last":
            found = [summary.trace_id for summary in self.recent(1, Filter(invented=False)) or self.recent(1)]
        else:
            rows = self._db.query("SELECT id FROM traces WHERE id >= ? AND id < ? LIMIT 2", (name, name + "~"))
            found = [row["id"] for row in rows]
        if len(found) != 1:
            cause = "starts more than one trace id" if found else "is not a stored trace"
            raise NotFoundError(f"{name!r} {cause}. `curbside traces list` shows the ids.")
        return found[0]

    def summary(self, name: str) -> TraceSummary:
        return self._summaries("id = ?", [self.resolve(name)])[0]

    def runs(self, name: str) -> Trace:
        """A trace's runs, parents before children."""
        runs = self._read("SELECT run FROM runs WHERE trace_id = ? ORDER BY dotted_order", name)
        return Trace(runs, ImageStore(self._home))

    def _read(self, sql: str, name: str) -> list[Run]:
        """A test case is marked as it is read, so that no page or export lacks the mark, whenever it was stored."""
        summary = self.summary(name)
        runs = [json.loads(row["run"]) for row in self._db.query(sql, (summary.trace_id,))]
        for run in runs if summary.invented else ():
            mark(run)
        return runs

    def mark_flipped(self, trace_id: str, baseline: str, question: str = "") -> None:
        summary = self.summary(trace_id)
        flips = list(dict.fromkeys([*summary.flips, question[-200:] or summary.question]))
        changes = {"flipped": True, "flipped_from": baseline, "flips": flips}
        self.save_all([], summary.model_copy(update=changes))

    def images_only_in(self, trace_ids: Sequence[str]) -> set[str]:
        """The images of these traces that no other trace uses."""
        rows = self._db.query(
            "WITH gone(id) AS (SELECT value FROM json_each(?)) SELECT image FROM uses WHERE trace_id IN gone "
            "EXCEPT SELECT image FROM uses WHERE trace_id NOT IN gone",
            (json.dumps(list(trace_ids)),),
        )
        return {row["image"] for row in rows}

    def using(self, image: str) -> set[str]:
        """The ids of the traces that use this image."""
        return {row[0] for row in self._db.query("SELECT trace_id FROM uses WHERE image = ?", (image,))}

    def images(self) -> set[str]:
        return {row["image"] for row in self._db.query("SELECT DISTINCT image FROM uses")}

    def forget_look_alikes(self, images: Collection[str]) -> None:
        """Take these atlas images, with their case ids and labels, out of the consults that showed them."""
        with self._db.transaction() as connection:
            showing = connection.execute("""SELECT id, run FROM runs WHERE instr(run, '"similarity"')""")
            changed = [
                (json.dumps(_without_look_alikes(json.loads(text), images)), name)
                for name, text in showing
                if not images_in(text).isdisjoint(images)
            ]
            connection.executemany("UPDATE runs SET run = ? WHERE id = ?", changed)
        self._db.flush()

    def delete(self, trace_ids: Sequence[str]) -> None:
        with self._db.transaction() as connection:
            for table in ("runs", "uses", "search", "follow_ups", "traces"):
                column = "trace_id" if table in ("runs", "uses") else "id"
                connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(name,) for name in trace_ids])
        self._db.flush()
