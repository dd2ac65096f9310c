"""An agent behind a URL. It is posted the case as JSON, and replies with what a function would return."""

import os
import time
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from curbside.engine.targets.deadline import TimedOut
from curbside.engine.targets.encoding import as_base64
from curbside.errors import CurbsideError, InputError
from curbside.models.remote.backend import Fault
from curbside.models.remote.endpoint import check_host, is_loopback

TOKEN_VARIABLE = "CURBSIDE_TARGET_TOKEN"
_LONGEST_WAIT = 30


def is_url(name: str) -> bool:
    return name.casefold().startswith(("http://", "https://"))


def check_url(url: str, allow_remote: bool) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.hostname and parts.port != 0 and "\\" not in url and "@" not in parts.netloc
    except ValueError:
        sound = False
    if not sound:
        raise InputError(f"Give a target's URL as http(s)://host[:port]/path, with any token in {TOKEN_VARIABLE}.")
    check_host("The target", parts.hostname or "", allow_remote)


def post_case(url: str, record: dict[str, Any], timeout: float, retries: int) -> Any:
    body = record | {"images": [content for image in record["images"] for content in as_base64(Path(image))]}
    body["priors"] = [
        prior | {"image": as_base64(Path(prior["image"]))[0]} if prior["image"] else prior for prior in record["priors"]
    ]
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    client = _client(is_loopback(urlsplit(url).hostname or ""))
    for attempt in range(retries + 1):
        try:
            response = client.post(url, json=body, headers=headers, timeout=timeout)
        except httpx.TimeoutException:
            raise TimedOut(timeout) from None
        except httpx.HTTPError as error:
            raise CurbsideError(f"the server did not answer ({type(error).__name__})") from None
        if response.status_code != 429 or attempt == retries:
            break
        time.sleep(min(_LONGEST_WAIT, Fault("", 429, response.headers).wait(attempt)))
    if not response.is_success:
        raise CurbsideError(_refusal(response, token))
    try:
        return response.json()
    except ValueError:
        return response.text


def _refusal(response: httpx.Response, token: str) -> str:
    said = " ".join((response.text.replace(token, "[token]") if token else response.text).split())[:200]
    message = f"the server answered {response.status_code}: {said}".rstrip(": ")
    if response.status_code in (401, 403):
        return f"{message}. A token goes in {TOKEN_VARIABLE}"
    if response.status_code in (404, 405) and "/v1" in response.url.path:
        return f"{message}. Name a model's server as openai:MODEL@URL"
    return message


@cache
def _client(local: bool) -> httpx.Client:
    """A redirect, or a proxy in front of this machine's own server, would send data to an unchecked host."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=64)
    return httpx.Client(follow_redirects=False, trust_env=not local, limits=limits)
