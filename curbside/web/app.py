"""The application, put together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from curbside import __version__
from curbside.config import ConfigLike
from curbside.errors import CurbsideError, InputError, NotFoundError
from curbside.reports import NOTICE
from curbside.web import api
from curbside.web.desk import Desk
from curbside.web.jobs import QueueFullError
from curbside.web.middleware import AccessMiddleware
from curbside.web.pages import consult_pages, page, run_pages, trace_pages, worklist_pages
from curbside.web.submission import Submission, plain_message


def create_app(config: ConfigLike = None, *, token: str = "", queue: int = 32, any_host: bool = False) -> FastAPI:
    """`any_host` accepts a Host other than loopback, and needs a token."""
    if any_host and not token:
        raise InputError("A server that others can reach needs a token.")
    # FastAPI's own documentation pages load from a CDN, so /api replaces them.
    app = FastAPI(
        title="Curbside", version=__version__, description=NOTICE, docs_url=None, redoc_url=None, lifespan=_lifespan
    )
    app.state.desk = Desk(config, queue)
    app.include_router(api.router)
    for pages in (consult_pages, worklist_pages, trace_pages, run_pages):
        app.include_router(pages.router)
    app.add_api_route("/api", _api_page, include_in_schema=False)
    app.state.needs_token = bool(token)
    # The Windows registry often calls these text/plain, and a browser then refuses them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(AccessMiddleware, token=token, any_host=any_host)
    app.add_exception_handler(CurbsideError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.add_exception_handler(404, _refuse)
    _describe(app.openapi(), bool(token))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.desk.close()


def _describe(description: dict[str, Any], needs_token: bool) -> None:
    """What FastAPI cannot see for itself: the body of a consult, which comes in two forms, and the token."""
    schema = Submission.model_json_schema(ref_template="#/components/schemas/{model}")
    description["components"]["schemas"] |= schema.pop("$defs", {}) | {"Submission": schema}
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}] if needs_token else [{}, {"token": []}]


def _api_page(request: Request) -> Response:
    host = request.headers.get("x-forwarded-host") or request.url.netloc
    return page(
        "api.html",
        description=request.app.openapi(),
        address=f"{request.url.scheme}://{host}",
        needs_token=request.app.state.needs_token,
    )


def _refuse(request: Request, error: Exception) -> Response:
    message = str(error)
    if isinstance(error, RequestValidationError):
        message = plain_message(error.errors())
    elif isinstance(error, HTTPException):
        message = "There is no such page."
    kinds = {QueueFullError: 429, NotFoundError: 404, HTTPException: 404, InputError: 422, RequestValidationError: 422}
    status = next((status for kind, status in kinds.items() if isinstance(error, kind)), 500)
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": message}, status, {"Retry-After": "10"} if status == 429 else None)
    return page("error.html", status, message=message)
