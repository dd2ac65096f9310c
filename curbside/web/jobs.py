"""A bounded queue of work, done one piece at a time: the models already use every core."""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel

from curbside.cases import Result
from curbside.errors import CurbsideError, NotFoundError, describe
from curbside.storage import private_dir
from curbside.tracing.jobs import JobStore
from curbside.tracing.rows import RowStore

# A job that has been cut short this often may be what stops the server.
_MOST_STARTS = 3
JobKind = Literal["consult", "stress"]
# From a job's kind, its input and a way to report a step, to the id of the trace that it is about.
Work = Callable[[JobKind, Any, Callable[[str], None]], str]


class QueueFullError(CurbsideError):
    """As much work is waiting as may."""


class Job(BaseModel):
    """`steps` lists the agents that have finished, and `ahead` counts the jobs before it.

    `address` is a page that follows the job from the start, and `page` is where to look at the outcome.
    """

    id: str
    status: Literal["queued", "running", "done", "failed"] = "queued"
    steps: list[str] = []
    ahead: int = 0
    kind: JobKind = "consult"
    address: str = ""
    page: str | None = None
    trace_id: str | None = None
    result: Result | None = None
    error: str | None = None


class Jobs:
    """A server holds a lock on each of its own jobs, so it takes over only those of a server that has stopped.

    A worklist's rows join the queue one at a time, when it is empty, so a consult never waits behind a whole list.
    """

    def __init__(self, home: Path, bound: int, work: Work) -> None:
        self.store, self.rows = JobStore(home), RowStore(home)
        self._folder, self._bound, self._work = private_dir(home / "locks"), bound, work
        self._own: dict[str, BaseFileLock] = {}
        self._mutex, self._wake = threading.Lock(), threading.Event()
        self._closed, self._preparing = False, 0
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, kind: JobKind, prepare: Callable[[], tuple[str, Any]]) -> Job:
        """`prepare` checks the input, and gives its case's id and it as JSON. It runs only once there is room."""
        with self._mutex:
            if len(self._own) + self._preparing >= self._bound:
                raise QueueFullError("The queue is full. Try again shortly.")
            self._preparing += 1
        try:
            case_id, given = prepare()
            name = uuid4().hex
            with self._mutex:
                self._claim(name)
                self.store.add(name, kind, case_id, given)
        finally:
            with self._mutex:
                self._preparing -= 1
        self._wake.set()
        return self.get(name)

    def submit_rows(self, rows: Sequence[tuple[str, Any, Any]]) -> str:
        """Gives the worklist's name."""
        name = uuid4().hex
        self.rows.add(name, rows)
        self._wake.set()
        return name

    def get(self, name: str) -> Job:
        if not (row := self.store.get(name)):
            raise NotFoundError("There is no such consult. It may have been purged.")
        job = Job(
            **{key: row[key] for key in ("id", "status", "steps", "kind", "trace_id", "error")},
            address=f"/consults/{name}",
        )
        if job.status == "queued" and name in (waiting := self.store.unfinished()):
            job.ahead = waiting.index(name)
        if job.status == "done":
            job.page = f"/runs/consult-{job.trace_id}" if job.kind == "stress" else f"/consults/{job.trace_id}"
        return job

    def close(self) -> None:
        """Take no further job. Those that wait are left for the next server."""
        self._closed = True
        self._wake.set()

    def _claim(self, name: str) -> bool:
        if name not in self._own:
            lock = FileLock(self._folder / f"job-{name}.lock", thread_local=False, mode=0o600)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return False
            self._own[name] = lock
        return True

    def _release(self, name: str) -> None:
        lock = self._own.pop(name)
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()

    def _serve(self) -> None:
        while not self._closed:
            self._wake.clear()
            with self._mutex:
                waiting = [name for name in self.store.unfinished() if self._claim(name)]
                for purged in self._own.keys() - set(waiting):
                    self._release(purged)
            if waiting:
                self._run(waiting[0])
            else:
                self._queue_next_row()
                self._wake.wait(2)
        with self._mutex:
            for name in list(self._own):
                self._release(name)

    def _queue_next_row(self) -> None:
        """The lock keeps two servers from queueing one row."""
        lock = FileLock(self._folder / "worklists.lock", mode=0o600)
        # A full disk or a busy store may pass, and the row is then tried again.
        with suppress(OSError, sqlite3.Error, CurbsideError), lock.acquire(blocking=False):
            if waiting := self.rows.next_waiting():
                row, case_id, referral = waiting
                self.rows.queued(row, self.submit("consult", lambda: (case_id, referral)).id)

    def _run(self, name: str) -> None:
        row, trace_id, error = self.store.get(name), None, None
        if not row or row["input"] is None:  # it was purged, or finished by the server that held it
            return
        try:
            if row["starts"] >= _MOST_STARTS:
                raise CurbsideError(f"The server stopped {_MOST_STARTS} times while it ran this, so it was given up.")
            self.store.start(name)
            trace_id = self._work(row["kind"], row["input"], partial(self.store.step, name))
        except Exception as fault:  # one job's fault must not end the server's only worker
            error = describe(fault)
        with self._mutex:
            self.store.end(name, trace_id, error)
            self._release(name)
