"""`mcp`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.errors import needing_extra

# A client starts its servers with almost no environment. These say where things are, and none of them is a secret.
_COPIED = ("CURBSIDE_RUNTIME", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "XDG_CACHE_HOME")
_OF_MODEL_SERVERS = ("HF_", "OPENAI_", "AZURE_OPENAI_", "GEMINI_", "GOOGLE_")


def mcp(
    folder: Annotated[
        list[Path] | None, typer.Option(help="A folder whose images may be read; may be repeated. Default: none.")
    ] = None,
    allow_remote: shared.RemoteOption = False,
    config: shared.ConfigOption = None,
    print_settings: Annotated[
        bool, typer.Option("--print-settings", help="Print the block for the client's settings, and do not serve.")
    ] = False,
) -> None:
    """Serve consult, follow_up and search_knowledge to an MCP client, on standard input and output."""
    from curbside.integrations.service import ConsultService

    with needing_extra("mcp"):
        from curbside.integrations.mcp_server import create_server

    service = ConsultService(shared.settings(config, allow_remote), folder or [])
    if print_settings:
        _print_settings(service.files.folders, allow_remote, config)
    else:
        create_server(service).run()


def _print_settings(folders: list[Path], allow_remote: bool, config: Path | None) -> None:
    """The client has another PATH and another working folder, so every path is absolute."""
    from curbside.storage import default_home

    arguments = ["-P", "-m", "curbside", "mcp", *(["--allow-remote"] if allow_remote else [])]
    for folder in folders:
        arguments += ["--folder", str(folder)]
    file = Path(config or os.environ.get("CURBSIDE_CONFIG") or "curbside.toml")
    if file.is_file():
        arguments += ["--config", str(file.absolute())]
    copied = {name: os.environ[name] for name in _COPIED if name in os.environ}
    server = {"command": sys.executable, "args": arguments, "env": {"CURBSIDE_HOME": str(default_home())} | copied}
    print(json.dumps({"mcpServers": {"curbside": server}}, indent=2))
    if others := sorted(name for name in os.environ if name.startswith(_OF_MODEL_SERVERS) and name not in copied):
        typer.echo(f'These may be secret, so add to "env" any that your models need: {", ".join(others)}.', err=True)
