"""Where a model's server is, which key was set for it, and whether it may have patient data."""

import ipaddress
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from curbside.config import Config
from curbside.errors import InputError

HOW_TO_GIVE_A_KEY = 'To give a server its own key, set remote.servers = [{ url = "...", key_variable = "..." }]'
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class _Service:
    """The variables are those that the service's own SDK reads, in its order. `hosts` matches its own servers."""

    url_variable: str
    key_variables: tuple[str, ...]
    url: str = ""
    hosts: str = ""


_SERVICES = {
    "openai": _Service(
        "OPENAI_BASE_URL", ("OPENAI_API_KEY",), "https://api.openai.com/v1", r"(\w+\.)?api\.openai\.com"
    ),
    "gemini": _Service(
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "https://generativelanguage.googleapis.com/",
        r"generativelanguage\.googleapis\.com",
    ),
    "vertex": _Service(
        "GOOGLE_VERTEX_BASE_URL", ("GOOGLE_API_KEY",), hosts=r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com"
    ),
    # Each customer has a server of their own, so no address is Azure's own.
    "azure": _Service("AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")),
}


@dataclass(frozen=True)
class Endpoint:
    """A `default` server is the service's own, or one at the address that the user set for the service.

    Only that gets what the service's variables hold. With no `key_variable`, no key was set for this server. A key
    is `presumed` to be its own if the user gave no address with it, and the settings name no likelier server.
    `project` and `location` are Vertex AI's, and `api_version` is Azure's.
    """

    scheme: str
    model: str
    url: str
    key_variable: str = ""
    key: str = field(default="", repr=False)
    project: str = ""
    location: str = ""
    api_version: str = ""
    default: bool = False
    presumed: bool = False

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def origin(self) -> str:
        return _origin(self.url)

    @property
    def hosted(self) -> bool:
        """Whether it is a service's own server, and not one that imitates it."""
        return bool(re.fullmatch(f"https://(?:{_SERVICES[self.scheme].hosts}):443", self.origin))

    @property
    def key_advice(self) -> str:
        """What to say when the server wants a key, or another one."""
        if self.key or self.project:
            return f"The key was not accepted; check {self.key_variable}"
        if self.key_variable:
            return f"It needs a key. Set {self.key_variable}"
        service = _SERVICES[self.scheme]
        return (
            f"It gets no key: {_first_set(*service.key_variables)} is held back from every server but the service's "
            f"own and the one in {service.url_variable}. {HOW_TO_GIVE_A_KEY}"
        )

    def check(self, allow_remote: bool) -> None:
        name = f"{self.scheme}:{self.model}"
        check_host(name, self.host, allow_remote)
        if self.key or self.project:
            return
        if self.scheme == "vertex" and self.default:
            raise InputError(f"{name} needs GOOGLE_CLOUD_PROJECT, or a key in GOOGLE_API_KEY.")
        if self.hosted or (self.scheme in ("azure", "vertex") and not is_loopback(self.host)):
            raise InputError(f"{name}: {self.key_advice}.")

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
    if not (endpoint := _server_of(name, config)):
        return None
    endpoint = _with_key_variable(endpoint, config)
    project = _variable("GOOGLE_CLOUD_PROJECT")
    if endpoint.scheme == "vertex" and endpoint.default and project:  # it signs in by Application Default Credentials
        return replace(endpoint, key_variable="your Google credentials", project=project, location=_vertex_location())
    api_version = _variable("OPENAI_API_VERSION") if endpoint.scheme == "azure" else ""
    return replace(endpoint, key=_variable(endpoint.key_variable), api_version=api_version)


def _server_of(name: str, config: Config) -> Endpoint | None:
    scheme, _, rest = name.partition(":")
    if scheme == "gemini" and _sdk_is_set_to_vertex():
        scheme = "vertex"
    if scheme not in _SERVICES:
        return None
    model, marker, tail = rest.partition("@http")
    url = f"http{tail}" if marker else _default_url(scheme, config)
    if not url:
        raise InputError("azure: needs its server. Set AZURE_OPENAI_ENDPOINT, or name it as azure:DEPLOYMENT@URL.")
    if not _origin(url):
        raise InputError(f"{scheme}:{model}: give its server as http(s)://host[:port]/path. {HOW_TO_GIVE_A_KEY}.")
    endpoint = Endpoint(scheme, model, url)
    return replace(endpoint, default=endpoint.hosted or endpoint.origin in map(_origin, _set_urls(scheme, config)))


def _with_key_variable(endpoint: Endpoint, config: Config) -> Endpoint:
    """A key goes only to the server that it was set for."""
    scheme, origin = endpoint.scheme, endpoint.origin
    for server in config.remote.servers:
        if _origin(server.url) == origin:
            return replace(endpoint, key_variable=server.key_variable)
    usual = _first_set(*_SERVICES[scheme].key_variables)
    named = config.remote.openai_key_variable if scheme == "openai" else None
    addressed = bool(_set_urls(scheme, config))
    if named and addressed and origin == _origin(_default_url(scheme, config)):
        return replace(endpoint, key_variable=named)
    if (named or scheme == "azure") and not addressed:
        others = filter(None, (_server_of(name, config) for name in config.models))
        if all(other.origin == origin for other in others if other.scheme == scheme):
            return replace(endpoint, key_variable=named or usual, presumed=True)
    return replace(endpoint, key_variable=usual) if endpoint.default else endpoint


def _set_urls(scheme: str, config: Config) -> list[str]:
    """The addresses that the user has set for a service: in the settings, and then in its SDK's variable."""
    settings = {"openai": config.remote.openai_base_url, "gemini": config.remote.gemini_base_url}
    return [url for url in (settings.get(scheme), _variable(_SERVICES[scheme].url_variable)) if url]


def _default_url(scheme: str, config: Config) -> str:
    """The server of a model that is named with no `@URL`."""
    if urls := _set_urls(scheme, config):
        return urls[0]
    if scheme != "vertex":
        return _SERVICES[scheme].url
    location = _vertex_location()
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com/"
    region = "" if location == "global" else f"{location}-"
    return f"https://{region}aiplatform.googleapis.com/"


def _vertex_location() -> str:
    location = _variable("GOOGLE_CLOUD_LOCATION") or "global"
    if not re.fullmatch(r"[a-z0-9-]+", location):
        raise InputError("GOOGLE_CLOUD_LOCATION must be a location such as europe-west4, eu or global.")
    return location


def _sdk_is_set_to_vertex() -> bool:
    return _variable(_first_set("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")).lower() in ("true", "1")


def _origin(url: str) -> str:
    """The scheme, host and port, which make a server. It is empty for a URL that could hide a key or another host."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in _PORTS and parts.hostname and parts.port != 0 and not parts.query
    except ValueError:
        return ""
    if not sound or "@" in url or "\\" in url:
        return ""
    return f"{parts.scheme}://{parts.hostname}:{parts.port or _PORTS[parts.scheme]}"


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _first_set(*names: str) -> str:
    return next(filter(_variable, names), names[0])
