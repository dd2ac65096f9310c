"""The token: in a header for programs, and for a browser from a link or a form, after which a cookie stands for it."""

import hmac
import secrets
from urllib.parse import parse_qs, quote, unquote, unquote_plus

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from curbside.web.pages import page

_COOKIE, _PATH, _LONGEST_FORM = "curbside_token", "/sign-in", 16_384


class TokenGate:
    def __init__(self, token: str) -> None:
        self._token = token
        # A cookie cannot hold every character that a token may.
        self._cookie = hmac.new(token.encode(), b"curbside cookie", "sha256").hexdigest()

    async def turn_away(self, request: Request) -> Response | None:
        """None if the request may go on."""
        if request.url.path.startswith("/static/"):
            return None
        if request.url.path == _PATH and request.method == "POST":
            return await self._sign_in(request)
        pairs = request.scope["query_string"].decode("latin-1").split("&")
        linked = [pair.removeprefix("token=") for pair in pairs if pair.startswith("token=")]
        rest = "&".join(pair for pair in pairs if not pair.startswith("token="))
        wanted = quote(request.scope["path"]) + (f"?{rest}" if rest else "")
        # A "+" in a link may be the token's own, or stand for a space.
        readings = [*map(unquote, linked), *map(unquote_plus, linked)]
        if request.method == "GET" and any(map(self._is_token, readings)):
            return self._admitted(request, wanted)
        if self._is_signed_in(request):
            return RedirectResponse("/", 303) if request.url.path == _PATH else None
        for_programs = request.url.path.startswith("/api/") or request.url.path == "/openapi.json"
        if for_programs and "text/html" not in request.headers.get("accept", ""):
            detail = "Send the token as `Authorization: Bearer TOKEN`, or sign in again in the browser."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return page("sign_in.html", 401, wanted=wanted, wrong=bool(linked))

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered, cookie = bearer if scheme.casefold() == "bearer" else scheme, request.cookies.get(_COOKIE, "")
        return self._is_token(offered) or self._is_token(cookie) or _same(cookie, self._cookie)

    async def _sign_in(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LONGEST_FORM:
                return Response(status_code=413)
        form = {key: values[0] for key, values in parse_qs(body.decode(errors="replace")).items()}
        if self._is_token(form.get("token", "")) or self._is_token(form.get("token", "").strip()):
            return self._admitted(request, form.get("next", "/"))
        return page("sign_in.html", 401, wanted=form.get("next", "/"), wrong=True)

    def _admitted(self, request: Request, wanted: str) -> Response:
        own = wanted.startswith("/") and not wanted.startswith(("//", "/\\", _PATH)) and wanted.isprintable()
        response = RedirectResponse(wanted if own else "/", 303)
        # A strict cookie is not sent with a link from another site. That site's posts are refused by their Origin.
        response.set_cookie(_COOKIE, self._cookie, httponly=True, samesite="lax", secure=request.url.scheme == "https")
        return response

    def _is_token(self, offered: str) -> bool:
        return _same(offered, self._token)


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(), secret.encode())
