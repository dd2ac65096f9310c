"""What every request must pass: Host, Origin, token and size."""

from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from curbside.models.remote.endpoint import is_loopback
from curbside.web.signing_in import TokenGate

MAX_BODY = 128 * 2**20
_TOO_LARGE = f"A request may hold at most {MAX_BODY // 2**20} MiB."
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
        self.app, self.any_host, self._gate = app, any_host, TokenGate(token) if token else None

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
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = await self._turn_away(Request(scope, receive))
        await (refusal or self.app)(scope, counted, with_headers)

    async def _turn_away(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            local = is_loopback(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            local = False
        if not local and not self.any_host:  # another name for this machine is how a web page would reach it
            return JSONResponse({"detail": "Use this server by its loopback address."}, 400)
        # A proxy may put its own Host on a request. No page can forge either of these two headers across sites.
        own = request.headers.get("sec-fetch-site") == "same-origin"
        own_hosts = filter(None, [host, request.headers.get("x-forwarded-host")])
        if origin and not own and origin.partition("://")[2] not in own_hosts:
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        if self._gate and (refusal := await self._gate.turn_away(request)):
            return refusal
        if int(request.headers.get("content-length") or 0) > MAX_BODY:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None
