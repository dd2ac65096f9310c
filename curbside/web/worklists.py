"""The server's worklists: from uploaded files to rows that wait, and from those to entries with their results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import UploadFile

from curbside.cases import Case
from curbside.errors import InputError, NotFoundError
from curbside.reports.worklist import WorklistItem, fault_of, unread
from curbside.web.desk import Desk
from curbside.web.uploads import uploaded_cases

_UNFINISHED = "It is still waiting to be read."


@dataclass(frozen=True)
class Worklist:
    """A case that is `waiting` is an entry too, as one that was not read. `notes` say what of the files was unused."""

    entries: list[WorklistItem]
    waiting: int
    notes: list[str]


def add_worklist(desk: Desk, uploads: Sequence[UploadFile]) -> str:
    """The files exist only while they are decoded. Gives the list's name."""
    with TemporaryDirectory(dir=desk.uploads) as folder:
        try:
            rows = [_row(desk, case, folder) for case in uploaded_cases(uploads, Path(folder))]
        except InputError as error:
            raise InputError(_without(folder, error)) from None
    return desk.jobs.submit_rows(rows)


def _row(desk: Desk, case: Case, folder: str) -> tuple[str, Any, Any]:
    try:
        if not case.images:  # the usual message offers --text-only, which a list here lacks
            raise InputError(f"Case {case.id} has no image.")
        referral = desk.consultant.admit(case).model_copy(update={"describe": False})
        entry, given = unread(case, desk.consultant.tools, "", referral.case_id), referral.model_dump(mode="json")
    except InputError as error:
        entry, given = unread(case, desk.consultant.tools, _without(folder, error)), None
    return entry.case_id, {"entry": vars(entry), "metadata": case.own_metadata(), "notes": case.unread}, given


def _without(folder: str, error: InputError) -> str:
    return str(error).replace(folder + os.sep, "").replace(folder, "The upload")


def progress_of(desk: Desk, name: str) -> tuple[int, int]:
    """How many cases a list has, and how many of them wait."""
    rows, unfinished = desk.jobs.rows.of(name), desk.jobs.store.unfinished()
    return len(rows), sum(waits or job in unfinished for _, job, waits in rows)


def read_worklist(desk: Desk, name: str) -> Worklist:
    # Counted first, so that a case which ends meanwhile is never shown as waiting in a list that is done.
    _, waiting = progress_of(desk, name)
    rows, entries = desk.jobs.rows.of(name), []
    for own, job, waits in rows:
        entry = WorklistItem(**own["entry"])
        if job:
            entry = _with_outcome(desk, entry, job)
        entries.append(replace(entry, error=_UNFINISHED) if waits else entry)
    return Worklist(entries, waiting, notes=rows[0][0]["notes"])


def _with_outcome(desk: Desk, entry: WorklistItem, name: str) -> WorklistItem:
    try:
        job = desk.job(name)
    except NotFoundError as error:
        return replace(entry, error=str(error))
    if job.result:
        return replace(entry, result=job.result, error=fault_of(job.result), emergency="")
    return replace(entry, error=job.error or _UNFINISHED)
