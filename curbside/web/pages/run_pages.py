"""The runs of `eval` and `stress`, and the stress test of one consult."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from markupsafe import Markup

from curbside.errors import NotFoundError
from curbside.evaluation.run_folder import RunFolder, known_runs
from curbside.web.desk import AtDesk, Desk
from curbside.web.pages import page

router = APIRouter(include_in_schema=False)


@router.get("/runs")
def runs(desk: AtDesk) -> HTMLResponse:
    return page("runs.html", runs={name: _about(folder) for name, folder in known_runs(desk.config.home).items()})


@router.get("/runs/{name}")
def run(name: str, desk: AtDesk) -> HTMLResponse:
    if name.startswith("consult-") and desk.traces.holds(trace := name.removeprefix("consult-")):
        if not (stressed := desk.stressed(trace)):
            raise NotFoundError("This consult has not been stress-tested.")
        return page("stressed.html", stressed=stressed, result=desk.result(trace))
    folder = _folder(desk, name)
    return page("run.html", name=name, about=_about(folder), report=_report(folder, name))


@router.get("/runs/{name}/{file:path}")
def run_page(name: str, file: str, desk: AtDesk) -> Response:
    """A link to traces leads to their live pages, or to the folder's own copy if they are gone."""
    path = _folder(desk, name).path / file
    found = re.fullmatch(r"report\.html|(?:flips|traces)/([0-9a-f-]+)\.html", file)
    if found and found[1]:
        with suppress(NotFoundError):
            ids = [
                desk.traces.resolve(short)
                for short in (found[1].split("-") if file.startswith("flips") else [found[1]])
            ]
            return RedirectResponse(
                f"/diff?trace={ids[0]}&trace={ids[1]}" if len(ids) == 2 else f"/traces/{ids[0]}", 303
            )
    if not found or not path.exists():
        raise NotFoundError("This run has no such page.")
    return HTMLResponse(path.read_text(encoding="utf-8"))


def _about(folder: RunFolder) -> dict[str, Any] | None:
    """None if its `run.json` is damaged."""
    try:
        about = folder.about()
        arms = [str(arm["name"]) for arm in about["settings"].get("arms", [])]
        return {"kind": str(about["kind"]), "started": str(about["started"]), "arms": arms}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _report(folder: RunFolder, name: str) -> Markup | None:
    """The body of the run's own report, in which all text is already escaped."""
    file = folder.path / "report.html"
    body = (
        re.search(r"<main>(.*)<footer>", file.read_text(encoding="utf-8", errors="replace"), re.S)
        if file.exists()
        else None
    )
    return Markup(re.sub(r'href="(?=flips/|traces/)', f'href="/runs/{quote(name)}/', body[1])) if body else None


def _folder(desk: Desk, name: str) -> RunFolder:
    if folder := known_runs(desk.config.home).get(name):
        return folder
    raise NotFoundError("There is no such run, or its folder has been moved.")
