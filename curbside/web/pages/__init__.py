"""The pages. They are made on the server, where every user's text is escaped."""

from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from curbside.reports import NOTICE
from curbside.reports.html import environment, printable

_environment = environment.overlay(
    loader=ChoiceLoader([PackageLoader("curbside.web"), PackageLoader("curbside.reports")])
)


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(printable(_environment.get_template(template).render(notice=NOTICE, **values)), status)
