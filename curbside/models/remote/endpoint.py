"""Where a model's server is, and whether it may have patient data."""

import ipaddress
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from curbside.config import Config
from curbside.errors import InputError

HOSTED = {"openai": "https://api.openai.com/v1", "gemini": "https://generativelanguage.googleapis.com/"}
_NO_AZURE_ENDPOINT = "azure: needs its server. Set AZURE_OPENAI_ENDPOINT, or name it as azure:DEPLOYMENT@URL."


@dataclass(frozen=True)
class Endpoint:
    """`project` and `location` are Vertex AI's, and `api_version` is Azure's."""

    scheme: str
    model: str
    url: str
    key_variable: str
    key: str = field(repr=False)
    project: str = ""
    location: str = ""
    api_version: str = ""

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def hosted(self) -> bool:
        """Whether it is a service's own server, and not one that imitates it."""
        if self.scheme in HOSTED:
            return self.host == urlsplit(HOSTED[self.scheme]).hostname
        return not is_loopback(self.host)

    def check(self, allow_remote: bool) -> None:
        check_host(f"{self.scheme}:{self.model}", self.host, allow_remote)
        if self.scheme == "vertex" and not (self.key or self.project):
            raise InputError(f"vertex:{self.model} needs GOOGLE_CLOUD_PROJECT, or a key in GOOGLE_API_KEY.")
        if self.hosted and not (self.key or self.project):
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
    """The server of `scheme:model` or `scheme:model@URL`; None for a model that has none.

    The environment variables are those that each service's own SDK reads.
    """
    scheme, _, rest = name.partition(":")
    model, marker, tail = rest.partition("@http")
    given = f"http{tail}" if marker else ""
    if scheme == "openai":
        url = given or config.remote.openai_base_url or _variable("OPENAI_BASE_URL") or HOSTED[scheme]
        return _checked(scheme, model, url, config.remote.openai_key_variable or "OPENAI_API_KEY")
    if scheme == "azure":
        if not (url := given or _variable("AZURE_OPENAI_ENDPOINT")):
            raise InputError(_NO_AZURE_ENDPOINT)
        variable = _first_set("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
        return replace(_checked(scheme, model, url, variable), api_version=_variable("OPENAI_API_VERSION"))
    if scheme == "vertex" or (scheme == "gemini" and _sdk_is_set_to_vertex()):
        return _vertex(model, given)
    if scheme == "gemini":
        url = given or config.remote.gemini_base_url or _variable("GOOGLE_GEMINI_BASE_URL") or HOSTED[scheme]
        return _checked(scheme, model, url, _first_set("GEMINI_API_KEY", "GOOGLE_API_KEY"))
    return None


def _sdk_is_set_to_vertex() -> bool:
    return _variable(_first_set("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")).lower() in ("true", "1")


def _vertex(model: str, given: str) -> Endpoint:
    """With a project, it signs in by Application Default Credentials. With none, a key is used."""
    project, location = _variable("GOOGLE_CLOUD_PROJECT"), _variable("GOOGLE_CLOUD_LOCATION") or "global"
    if not re.fullmatch(r"[a-z0-9-]+", location):
        raise InputError("GOOGLE_CLOUD_LOCATION must be a location such as europe-west4, eu or global.")
    host = f"{location}-aiplatform.googleapis.com"
    if location == "global":
        host = "aiplatform.googleapis.com"
    elif location in ("us", "eu"):
        host = f"aiplatform.{location}.rep.googleapis.com"
    url = given or _variable("GOOGLE_VERTEX_BASE_URL") or f"https://{host}/"
    endpoint = _checked("vertex", model, url, "GOOGLE_API_KEY")
    if project:
        return replace(endpoint, key="", key_variable="your Google credentials", project=project, location=location)
    return endpoint


def _checked(scheme: str, model: str, url: str, variable: str) -> Endpoint:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query
    except ValueError:
        sound = False
    if not sound or "@" in url or "\\" in url:
        raise InputError(
            f"{scheme}:{model}: give its server as http(s)://host[:port]/path, with any key in {variable}."
        )
    return Endpoint(scheme, model, url, variable, _variable(variable))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _first_set(*names: str) -> str:
    return next(filter(_variable, names), names[0])
