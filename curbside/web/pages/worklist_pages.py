"""Uploading a list of cases, following it, and its ranked table."""

from datetime import UTC, datetime

from fastapi import APIRouter, UploadFile
from fastapi.responses import HTMLResponse, Response

from curbside.reports import worklist
from curbside.reports.html import SORTABLE_SCRIPT
from curbside.web.desk import AtDesk
from curbside.web.middleware import MAX_BODY
from curbside.web.pages import page
from curbside.web.worklists import add_worklist, progress_of, read_worklist

router = APIRouter()


@router.post("/api/worklists", status_code=202)
def submit_worklist(files: list[UploadFile], desk: AtDesk) -> dict[str, str]:
    """Queue a list: a form whose `files` are a table of cases with its images, or images alone."""
    name = add_worklist(desk, files)
    return {"id": name, "page": f"/worklists/{name}"}


@router.get("/api/worklists/{name}")
def get_worklist(name: str, desk: AtDesk) -> dict[str, int]:
    """How many `cases` a list has, and how many of them are still `waiting`."""
    cases, waiting = progress_of(desk, name)
    return {"cases": cases, "waiting": waiting}


@router.get("/api/worklists/{name}/csv", response_class=Response)
def get_worklist_csv(name: str, desk: AtDesk) -> Response:
    """A row for each case, the most urgent first. One that is still waiting is marked as not read."""
    disposition = {"Content-Disposition": "attachment; filename=worklist.csv"}
    return Response(worklist.as_csv(read_worklist(desk, name).entries), media_type="text/csv", headers=disposition)


@router.get("/worklists", include_in_schema=False)
def new_worklist(desk: AtDesk) -> HTMLResponse:
    earlier = [(name, datetime.fromtimestamp(sent, UTC), count) for name, sent, count in desk.jobs.rows.worklists()]
    return page("worklists.html", earlier=earlier, most_bytes=MAX_BODY)


@router.get("/worklists/sortable.js", include_in_schema=False)
def sortable_script() -> Response:
    return Response(SORTABLE_SCRIPT, media_type="text/javascript")


@router.get("/worklists/{name}", include_in_schema=False)
def show_worklist(name: str, desk: AtDesk) -> HTMLResponse:
    found = read_worklist(desk, name)
    table = worklist.table(found.entries, lambda _, e: f"/consults/{e.result.trace_id}" if e.result else "")
    tally = worklist.tally(found.entries)
    return page("worklist.html", name=name, found=found, table=table, tally=tally, order=worklist.ORDER)
