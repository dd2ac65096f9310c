"""An agent behind a URL. It is posted the case as JSON, and replies with what a function would return."""

import os
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import httpx

from curbside.config import Config
from curbside.engine.arms import Arm
from curbside.engine.targets.deadline import TimedOut
from curbside.engine.targets.encoding import as_base64
from curbside.errors import CurbsideError, InputError
from curbside.models.remote.endpoint import HOW_TO_GIVE_A_KEY, Endpoint, check_host
from curbside.models.remote.fault import Fault

TOKEN_VARIABLE = "CURBSIDE_TARGET_TOKEN"
_LONGEST_WAIT = 30


def check_url(url: str, allow_remote: bool) -> None:
    if not _server(url).origin:
        raise InputError(f"Give a target's URL as http(s)://host[:port]/path, with any token in {TOKEN_VARIABLE}.")
    check_host("The target", _server(url).host, allow_remote)


def token_variables(urls: Sequence[str], config: Config) -> dict[str, str]:
    """For each URL of a run, the variable that holds its token, if any. A token goes only to its own server."""
    named = {_server(server.url).origin: server.key_variable for server in config.remote.servers}
    origins = {url: _server(url).origin for url in urls}
    spoken_for, servers = TOKEN_VARIABLE in named.values(), sorted(set(origins.values()))
    if len(servers) > 1 and _token(TOKEN_VARIABLE) and not spoken_for and not named.keys() >= set(servers):
        raise InputError(
            f"{TOKEN_VARIABLE} is set, and could be meant for any of {', '.join(servers)}. {HOW_TO_GIVE_A_KEY}."
        )
    usual = TOKEN_VARIABLE if len(servers) == 1 and not spoken_for else ""
    return {url: named.get(origin, usual) for url, origin in origins.items()}


def post_case(arm: Arm, record: dict[str, Any], timeout: float, retries: int) -> Any:
    body = record | {"images": [content for image in record["images"] for content in as_base64(Path(image))]}
    body["priors"] = [
        prior | {"image": as_base64(Path(prior["image"]))[0]} if prior["image"] else prior for prior in record["priors"]
    ]
    token = _token(arm.token_variable)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    for attempt in range(retries + 1):
        try:
            response = _client(_server(arm.subject)).post(arm.subject, json=body, headers=headers, timeout=timeout)
        except httpx.TimeoutException:
            raise TimedOut(timeout) from None
        except httpx.HTTPError as error:
            raise CurbsideError(f"the server did not answer ({type(error).__name__})") from None
        if response.status_code != 429 or attempt == retries:
            break
        time.sleep(min(_LONGEST_WAIT, Fault("", 429, response.headers).wait(attempt)))
    if not response.is_success:
        raise CurbsideError(_refusal(response, token, arm.token_variable))
    try:
        return response.json()
    except ValueError:
        return response.text


def _server(url: str) -> Endpoint:
    """The URL less its path and query."""
    return Endpoint("target", "", "/".join(url.partition("?")[0].split("/")[:3]))


def _token(variable: str | None) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def _refusal(response: httpx.Response, token: str, variable: str | None) -> str:
    said = " ".join((response.text.replace(token, "[token]") if token else response.text).split())[:200]
    message = f"the server answered {response.status_code}: {said}".rstrip(": ")
    if response.status_code in (401, 403):
        return f"{message}. A token goes in {variable}" if variable else f"{message}. {HOW_TO_GIVE_A_KEY}"
    if response.status_code in (404, 405) and "/v1" in response.url.path:
        return f"{message}. Name a model's server as openai:MODEL@URL"
    return message


@cache
def _client(server: Endpoint) -> httpx.Client:
    """Each server has its own, since a client would send one server's cookies to another port of the same host."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=64)
    return httpx.Client(limits=limits, **server.client_options())
