"""What every request must pass: Host, Origin, token and size."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from curbside.models.remote.endpoint import is_loopback

MAX_BODY = 128 * 2**20
_TOO_LARGE = f"A request may hold at most {MAX_BODY // 2**20} MiB."
_COOKIE = "curbside_token"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'self'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class AccessMiddleware:
    def __init__(self, app: ASGIApp, token: str, any_host: bool) -> None:
        self.app, self.token, self.any_host = app, token, any_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._turn_away(Request(scope)) or self.app)(scope, counted, with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            local = is_loopback(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            local = False
        if not local and not self.any_host:  # another name for this machine is how a web page would reach it
            return JSONResponse({"detail": "Use this server by its loopback address."}, 400)
        if origin and origin.partition("://")[2] != host:
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        if self.token and self._is_token(request.query_params.get("token", "")) and request.method == "GET":
            response = RedirectResponse("/", 303)
            response.set_cookie(
                _COOKIE, self.token, httponly=True, samesite="strict", secure=request.url.scheme == "https"
            )
            return response
        offered = [request.headers.get("authorization", "").removeprefix("Bearer "), request.cookies.get(_COOKIE, "")]
        if self.token and not any(map(self._is_token, offered)):
            return JSONResponse({"detail": "Send the token as `Authorization: Bearer`, or open /?token=..."}, 401)
        if int(request.headers.get("content-length") or 0) > MAX_BODY:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None

    def _is_token(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), self.token.encode())
