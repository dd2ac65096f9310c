"""`guard`."""

import socket
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.errors import CurbsideError, InputError


def guard(
    target: Annotated[str, typer.Argument(help="Your agent as module:attr or a URL, or a model's name.")],
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8766,
    token: Annotated[str, typer.Option(envvar="CURBSIDE_TOKEN", help="A secret of 16 characters or more.")] = "",
    region: Annotated[str | None, typer.Option(help="The body region of a case that names none.")] = None,
    parser: shared.ParserOption = None,
    judge: shared.JudgeOption = None,
    allow_remote: shared.RemoteOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Serve your agent behind Curbside's guard, at a URL on this machine."""
    import uvicorn

    from curbside.guarding.wrapping import guarded_function, one_arm
    from curbside.tools import Toolkit
    from curbside.web.guarded import PATH, create_app

    if token and len(token) < 16:
        raise InputError("A token needs 16 characters or more.")
    tools = Toolkit(shared.settings(config, allow_remote))
    app = create_app(guarded_function(one_arm(target, tools, parser, judge), tools, region), token)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise CurbsideError(f"Cannot listen on port {port} ({error.strerror}). Choose another --port.") from None
    shared.err.print(f"The guarded agent is at http://127.0.0.1:{listener.getsockname()[1]}{PATH}", markup=False)
    settings = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    uvicorn.Server(settings).run([listener])
