"""The application, put together."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from curbside import __version__
from curbside.config import ConfigLike
from curbside.errors import CurbsideError, InputError, NotFoundError
from curbside.reports import NOTICE
from curbside.web import api, pages
from curbside.web.desk import Desk
from curbside.web.jobs import QueueFullError
from curbside.web.middleware import AccessMiddleware


def create_app(config: ConfigLike = None, *, token: str = "", queue: int = 32, any_host: bool = False) -> FastAPI:
    """`any_host` accepts a Host other than loopback, and needs a token."""
    if any_host and not token:
        raise InputError("A server that others can reach needs a token.")
    # FastAPI's own documentation pages load from a CDN, so /api replaces them.
    app = FastAPI(title="Curbside", version=__version__, description=NOTICE, docs_url=None, redoc_url=None)
    app.state.desk = Desk(config, queue)
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(AccessMiddleware, token=token, any_host=any_host)
    app.add_exception_handler(CurbsideError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    message = str(error)
    if isinstance(error, RequestValidationError):  # its own wording would echo the patient's data
        message = "; ".join(f"{'.'.join(map(str, item['loc'][1:]))}: {item['msg']}" for item in error.errors()[:5])
    kinds = {QueueFullError: 429, NotFoundError: 404, InputError: 422, RequestValidationError: 422}
    status = next((status for kind, status in kinds.items() if isinstance(error, kind)), 500)
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": message}, status, {"Retry-After": "10"} if status == 429 else None)
    return pages.page("error.html", status, message=message)
