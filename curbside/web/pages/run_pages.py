"""The runs of `eval` and `stress`, and the stress test of one consult."""

import re
from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse, Response

from curbside.engine.run_folder import RunFolder, known_runs
from curbside.errors import NotFoundError
from curbside.web import run_files
from curbside.web.desk import AtDesk, Desk
from curbside.web.pages import page

router = APIRouter(include_in_schema=False)
# A figure is a document too, when it is opened by itself.
_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox"}


@router.get("/runs")
def runs(desk: AtDesk) -> HTMLResponse:
    folders = known_runs(desk.config.home)
    return page("runs.html", runs={name: run_files.about(folder) for name, folder in folders.items()})


@router.get("/runs/{name}")
def run(name: str, desk: AtDesk) -> HTMLResponse:
    if name.startswith("consult-") and desk.traces.holds(trace := name.removeprefix("consult-")):
        if not (stressed := desk.stressed(trace)):
            raise NotFoundError("This consult has not been stress-tested.")
        return page("stressed.html", stressed=stressed, result=desk.result(trace))
    folder = _folder(desk, name)
    about, report, files = run_files.about(folder), run_files.report(folder, name), run_files.downloads(folder)
    return page("run.html", name=name, about=about, report=report, files=files)


@router.get("/runs/{name}/{file:path}")
def run_page(name: str, file: str, desk: AtDesk) -> Response:
    """A link to traces leads to their live pages, or to the folder's own copy if they are gone."""
    folder = _folder(desk, name)
    with suppress(NotFoundError):
        if pair := re.fullmatch(r"flips/([0-9a-f]+)-([0-9a-f]+)\.html", file):
            left, right = map(desk.traces.resolve, pair.groups())
            return RedirectResponse(f"/diff?trace={left}&trace={right}", 303)
        if one := re.fullmatch(r"traces/([0-9a-f-]+)\.html", file):
            return RedirectResponse(f"/traces/{desk.traces.resolve(one[1])}", 303)
    path = run_files.file_in(folder, file)
    return FileResponse(
        path,
        media_type=run_files.TYPES[path.suffix],
        filename=None if path.suffix in run_files.SHOWN else path.name,
        headers=None if path.suffix == ".html" else _NO_SCRIPTS,
    )


def _folder(desk: Desk, name: str) -> RunFolder:
    if folder := known_runs(desk.config.home).get(name):
        return folder
    raise NotFoundError("There is no such run, or its folder has been moved.")
