"""HTTP to one server that the user named, and that gets patient data."""

from typing import Any
from urllib.parse import urlsplit

import requests

from curbside.errors import InputError
from curbside.models.remote.endpoint import check_host, is_loopback


class ServerSession(requests.Session):
    """A redirect, or a proxy in front of this machine's own server, would send data to an unchecked host.

    `purpose` and `usage` word the errors for a host that is not allowed, and for a URL that is malformed.
    """

    def __init__(self, url: str, allow_remote: bool, purpose: str, usage: str) -> None:
        super().__init__()
        self.host = _host_of(url)
        if not self.host:
            raise InputError(usage)
        check_host(purpose, self.host, allow_remote)
        self.max_redirects, self.trust_env = 0, not is_loopback(self.host)
        self.last_reply: requests.Response | None = None

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        self.last_reply = None
        try:
            self.last_reply = super().send(request, **options)
        except requests.TooManyRedirects as error:
            self.last_reply = error.response
            raise
        return self.last_reply

    def last_fault(self) -> str:
        """What was wrong with the last reply. The tracing SDKs take any 200 for a success, even a sign-in page."""
        if self.last_reply is None:
            return "did not answer"
        if self.last_reply.status_code >= 300:
            return f"answered {self.last_reply.status_code}"
        return "answered with a web page" if "html" in self.last_reply.headers.get("content-type", "") else ""


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.port != 0 and not {"@", "\\"} & set(url)
    except ValueError:
        return ""
    return (parts.hostname or "") if sound else ""
