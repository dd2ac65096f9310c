"""`mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.errors import needing_extra


def mcp(
    folder: Annotated[
        list[Path] | None, typer.Option(help="A folder whose images may be read; may be repeated. Default: none.")
    ] = None,
    allow_remote: shared.RemoteOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Serve consult, follow_up and search_knowledge to an MCP client, on standard input and output."""
    from curbside.integrations.service import ConsultService

    with needing_extra("mcp"):
        from curbside.integrations.mcp_server import create_server

    create_server(ConsultService(shared.settings(config, allow_remote), folder or [])).run()
