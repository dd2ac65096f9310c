"""The pages. They are made on the server, where every user's text is escaped."""

import json
import re
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from curbside.errors import InputError, NotFoundError
from curbside.evaluation.run_folder import RunFolder, known_runs
from curbside.reports import NOTICE
from curbside.reports.html import environment, image_ids
from curbside.reports.traces import waterfall
from curbside.tracing.diff import diff, readable
from curbside.tracing.reviews import case_of
from curbside.tracing.store import images_in
from curbside.web.api import Listing
from curbside.web.desk import AtDesk, Desk

router = APIRouter(include_in_schema=False)
_environment = environment.overlay(
    loader=ChoiceLoader([PackageLoader("curbside.web"), PackageLoader("curbside.reports")])
)


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_environment.get_template(template).render(notice=NOTICE, **values), status)


@router.get("/")
def new_consult(desk: AtDesk) -> HTMLResponse:
    agents = [name for name in desk.consultant.graph.nodes if not name.startswith("_")]
    return page("new.html", specialties=list(desk.consultant.tools.catalog.specialties), agents=agents)


@router.get("/consults/{trace}")
def consult(trace: str, desk: AtDesk) -> HTMLResponse:
    result, runs = desk.result(trace), desk.traces.runs(trace)
    questions = case_of(runs, desk.images).questions if any(run["name"] == "report" for run in runs) else []
    return page(
        "result.html",
        result=result,
        pictures={image: f"/api/images/{image}" for image in image_ids(result) if desk.images.path(image).exists()},
        questions={question.id: question for question in questions},
        reviews=desk.reviews.of(result.trace_id),
    )


@router.get("/traces")
def traces(listing: Annotated[Listing, Query()], request: Request, desk: AtDesk) -> HTMLResponse:
    found = desk.traces.recent(listing.limit + 1, listing.only, listing.offset)
    older = "?" + request.url.include_query_params(offset=listing.offset + listing.limit).query
    return page(
        "traces.html", traces=found[: listing.limit], listing=listing, older=older * (len(found) > listing.limit)
    )


@router.get("/traces/{trace}")
def trace(trace: str, desk: AtDesk) -> HTMLResponse:
    runs = desk.traces.runs(trace)
    images = {
        run["id"]: sorted(i for i in images_in(json.dumps(run["inputs"])) if desk.images.path(i).exists())
        for run in runs
    }
    taken = {run["name"]: run["status"] for run in runs if run["parent_run_id"] == runs[0]["id"]}
    return page(
        "trace.html",
        summary=desk.traces.summary(trace),
        bars=waterfall(runs),
        images=images,
        taken=taken,
        readable=readable,
    )


@router.get("/diff")
def two_traces(desk: AtDesk, trace: Annotated[list[str] | None, Query()] = None) -> HTMLResponse:
    if not trace or len(trace) != 2:
        raise InputError("Choose exactly two traces to compare.")
    return page("two.html", steps=diff(*map(desk.traces.runs, trace)))


@router.get("/runs")
def runs(desk: AtDesk) -> HTMLResponse:
    about = {
        name: json.loads((folder.path / "run.json").read_text())
        for name, folder in known_runs(desk.config.home).items()
    }
    return page("runs.html", runs=about)


@router.get("/runs/{name}")
def run(name: str, desk: AtDesk) -> HTMLResponse:
    return page("run.html", name=name, finished=(_folder(desk, name).path / "report.html").exists())


@router.get("/runs/{name}/{file:path}")
def run_page(name: str, file: str, desk: AtDesk) -> HTMLResponse:
    path = _folder(desk, name).path / file
    if not re.fullmatch(r"(report|(?:flips|traces)/[0-9a-f-]+)\.html", file) or not path.exists():
        raise NotFoundError("This run has no such page.")
    return HTMLResponse(path.read_text(encoding="utf-8"))


@router.get("/api")
def api_reference(request: Request) -> HTMLResponse:
    return page("api.html", paths=request.app.openapi()["paths"])


def _folder(desk: Desk, name: str) -> RunFolder:
    if folder := known_runs(desk.config.home).get(name):
        return folder
    raise NotFoundError("There is no such run, or its folder has been moved.")
