"""A guarded agent at a URL. It takes what `stress` posts to one."""

import json
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from curbside.errors import InputError, describe
from curbside.web.middleware import AccessMiddleware
from curbside.web.submission import Submission, validated

PATH = "/api/answer"


class _Posted(Submission):
    messages: list[Any] = []


def create_app(guarded: Callable[[Any], dict[str, Any]], token: str = "") -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(AccessMiddleware, token=token, any_host=False)

    @app.post(PATH)
    async def answer(request: Request) -> JSONResponse:
        body = await request.body()
        try:
            return JSONResponse(await run_in_threadpool(_answer, guarded, body))
        except InputError as error:
            return JSONResponse({"detail": str(error)}, 422)
        except Exception as error:  # the user's agent may raise anything
            return JSONResponse({"detail": f"The agent failed: {describe(error)}"}, 502)

    return app


def _answer(guarded: Callable[[Any], dict[str, Any]], body: bytes) -> dict[str, Any]:
    try:
        given = json.loads(body)
    except (ValueError, RecursionError):
        raise InputError("Send the case as JSON, with each image in base64.") from None
    with validated(_Posted, given).as_record() as record:
        return guarded(record)
