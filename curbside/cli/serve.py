"""`serve`."""

import socket
from typing import TYPE_CHECKING, Annotated

import typer

from curbside.cli import shared
from curbside.errors import CurbsideError, InputError

if TYPE_CHECKING:
    from fastapi import FastAPI


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8765,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[str, typer.Option(envvar="CURBSIDE_TOKEN", help="A secret of 16 characters or more.")] = "",
    queue: Annotated[int, typer.Option(min=1, help="How many consults may wait or run before one gets 429.")] = 32,
    allow_remote: shared.RemoteOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Start the local web application and its JSON API."""
    from curbside.models.remote.endpoint import is_loopback
    from curbside.web.app import create_app

    if (token or not is_loopback(host)) and len(token) < 16:
        raise InputError(f"Serving on {host} with a token needs one of 16 characters or more. Set CURBSIDE_TOKEN.")
    app = create_app(shared.settings(config, allow_remote), token=token, queue=queue, any_host=bool(token))
    run_server(app, host, port, "Curbside is at {}/")


def run_server(app: "FastAPI", host: str, port: int, announcement: str) -> None:
    """The address takes the place of the braces in `announcement`."""
    import uvicorn

    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CurbsideError(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port.") from None
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    shared.err.print(announcement.format(address), markup=False)
    # The access log would hold search words and the token.
    settings = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    uvicorn.Server(settings).run([listener])
