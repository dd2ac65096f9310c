"""A guarded agent at a URL. It takes what `stress` posts to one."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from curbside.errors import InputError, describe
from curbside.storage import plain_key
from curbside.web.middleware import AccessMiddleware
from curbside.web.submission import Submission, decoded, plain_message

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
        posted = _Posted.model_validate(json.loads(body))
    except ValidationError as error:
        raise InputError(plain_message(error.errors())) from None
    except (ValueError, RecursionError):
        raise InputError("Send the case as JSON, with each image in base64.") from None
    with TemporaryDirectory() as folder:

        def saved(image: Any, name: str) -> Path:
            content = decoded(image)
            suffix = {b"\x89P": ".png", b"\xff\xd8": ".jpg"}.get(content[:2], "")
            (path := Path(folder, name + suffix)).write_bytes(content)
            return path

        images = [saved(image, str(number)) for number, image in enumerate(posted.images, 1)]
        # A key is taken in any letter case, and a prior's image must never be read as a path.
        priors = [
            {k: saved(v, f"prior-{number}") if v and plain_key(k) == "image" else v for k, v in prior.items()}
            if isinstance(prior, dict)
            else prior
            for number, prior in enumerate(posted.priors, 1)
        ]
        try:
            return guarded(posted.model_dump(exclude={"text_only"}) | {"images": images, "priors": priors})
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "Image ")) from None
