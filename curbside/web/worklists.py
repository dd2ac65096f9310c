"""The server's worklists. Their rows join the queue one at a time, so a consult never waits behind a whole list."""

import sqlite3
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from fastapi import UploadFile
from filelock import FileLock

from curbside.cases import Case
from curbside.config import ConfigLike
from curbside.errors import CurbsideError, InputError, NotFoundError
from curbside.reports.worklist import WorklistItem, fault_of, unread
from curbside.storage import private_dir
from curbside.tracing.rows import RowStore
from curbside.web.desk import Desk
from curbside.web.jobs import Job
from curbside.web.submission import Submission
from curbside.web.uploads import uploaded_cases

_UNFINISHED = "It is still waiting to be read."


@dataclass
class Worklist:
    """A case that is `waiting` is an entry too, as one that was not read. `notes` say what of the files was unused."""

    entries: list[WorklistItem] = field(default_factory=list)
    waiting: int = 0
    notes: list[str] = field(default_factory=list)


class ListDesk(Desk):
    """A desk that also takes lists, and hands back each consult's metadata."""

    def __init__(self, config: ConfigLike, queue: int) -> None:
        super().__init__(config, queue)
        self.rows, self._closed = RowStore(self.config.home), threading.Event()
        threading.Thread(target=self._feed, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.jobs.close()

    def consult(self, case: Submission, *more: Any, **named: Any) -> Job:
        job = super().consult(case, *more, **named)
        if case.metadata and (row := self.jobs.store.get(job.id)):
            self.rows.add("", [(row["case_id"], {"metadata": case.metadata}, None)], job.id)
        return job

    def job(self, name: str) -> Job:
        job = super().job(name)
        if job.result:
            job.result.metadata = self.rows.metadata(name)
        return job

    def add_worklist(self, uploads: Sequence[UploadFile]) -> str:
        """The files exist only while they are decoded. Gives the list's name."""
        with tempfile.TemporaryDirectory(dir=private_dir(self.config.home / "uploads")) as folder:
            try:
                rows = [self._row(case, folder) for case in uploaded_cases(uploads, Path(folder))]
            except InputError as error:
                raise InputError(_without(folder, error)) from None
        self.rows.add(name := uuid4().hex, rows)
        return name

    def _row(self, case: Case, folder: str) -> tuple[str, Any, Any]:
        tools = self.consultant.tools
        try:
            referral = self.consultant.admit(case).model_copy(update={"describe": False})
            entry, given = unread(case, tools, "", referral.case_id), referral.model_dump(mode="json")
        except InputError as error:
            entry, given = unread(case, tools, _without(folder, error)), None
        return entry.case_id, {"entry": vars(entry), "metadata": case.own_metadata(), "notes": case.unread}, given

    def _rows_of(self, name: str) -> list[tuple[Any, str | None, bool]]:
        if not (rows := self.rows.of(name)):
            raise NotFoundError("There is no such worklist. It may have been purged.")
        return rows

    def progress(self, name: str) -> tuple[int, int]:
        """How many cases a list has, and how many of them wait."""
        rows, unfinished = self._rows_of(name), self.jobs.store.unfinished()
        return len(rows), sum(waits or job in unfinished for _, job, waits in rows)

    def worklist(self, name: str) -> Worklist:
        rows = self._rows_of(name)
        found = Worklist(notes=rows[0][0]["notes"])
        for own, job, waits in rows:
            entry = WorklistItem(**own["entry"])
            entry = replace(entry, error=_UNFINISHED) if waits else self._outcome(entry, job) if job else entry
            found.entries.append(entry)
            found.waiting += entry.error == _UNFINISHED
        return found

    def _outcome(self, entry: WorklistItem, name: str) -> WorklistItem:
        try:
            job = self.job(name)
        except NotFoundError as error:
            return replace(entry, error=str(error))
        if job.result:
            return replace(entry, result=job.result, error=fault_of(job.result), emergency="")
        return replace(entry, error=job.error or _UNFINISHED)

    def _feed(self) -> None:
        """Whenever the queue is empty, the next row joins it. The lock keeps two servers from queueing one row."""
        lock = FileLock(self.config.home / "locks" / "worklists.lock", mode=0o600)
        while not self._closed.wait(0.2):
            if self.rows.next_waiting() and not self.jobs.store.unfinished():
                # A full disk or a busy store may pass, and the row is then tried again.
                with suppress(OSError, sqlite3.Error, CurbsideError), lock.acquire(blocking=False):
                    self._queue_next()

    def _queue_next(self) -> None:
        if waiting := self.rows.next_waiting():
            row, case_id, referral = waiting
            self.rows.queued(row, self.jobs.submit("consult", lambda: (case_id, referral)).id)


def _without(folder: str, error: InputError) -> str:
    message = str(error).replace(f"{folder}/", "").replace(folder, "The upload")
    return message.replace(" Add one, or use --text-only to answer from the text.", "")
