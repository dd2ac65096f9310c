"""Where a model's server is, and whether it may have patient data."""

import ipaddress
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from curbside.config import Config
from curbside.errors import InputError

HOSTED = {"openai": "https://api.openai.com/v1", "gemini": "https://generativelanguage.googleapis.com/"}


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    model: str
    url: str
    key_variable: str
    key: str = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def hosted(self) -> bool:
        return self.host == urlsplit(HOSTED[self.scheme]).hostname

    def check(self, allow_remote: bool) -> None:
        check_host(f"{self.scheme}:{self.model}", self.host, allow_remote)
        if self.hosted and not self.key:
            raise InputError(f"{self.scheme}:{self.model} needs a key. Set {self.key_variable}.")

    def client_options(self) -> dict[str, Any]:
        """A redirect, or a proxy in front of this machine's own server, would send data to an unchecked host."""
        return {"follow_redirects": False, "trust_env": not is_loopback(self.host)}


def is_loopback(host: str) -> bool:
    """By its spelling alone: any other name could resolve elsewhere tomorrow."""
    try:
        return host.casefold() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check_host(who: str, host: str, allow_remote: bool) -> None:
    if not allow_remote and not is_loopback(host):
        raise InputError(
            f"{who} would send patient data to {host}. To permit that, pass --allow-remote or set allow_remote."
        )


def endpoint_of(name: str, config: Config) -> Endpoint | None:
    """The server of `scheme:model` or `scheme:model@URL`; None for a model that has none."""
    scheme, _, rest = name.partition(":")
    if scheme not in HOSTED:
        return None
    model, marker, tail = rest.partition("@http")
    if scheme == "openai":
        url, variable = (
            config.remote.openai_base_url or os.environ.get("OPENAI_BASE_URL"),
            config.remote.openai_key_variable or "OPENAI_API_KEY",
        )
    else:
        url = config.remote.gemini_base_url or os.environ.get("GOOGLE_GEMINI_BASE_URL")
        variable = (
            "GOOGLE_API_KEY"
            if "GOOGLE_API_KEY" in os.environ and "GEMINI_API_KEY" not in os.environ
            else "GEMINI_API_KEY"
        )
    url = f"http{tail}" if marker else url or HOSTED[scheme]
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query
    except ValueError:
        sound = False
    if not sound or "@" in url or "\\" in url:
        raise InputError(
            f"{scheme}:{model}: give its server as http(s)://host[:port]/path, with any key in {variable}."
        )
    return Endpoint(scheme, model, url, variable, os.environ.get(variable, "").strip())
