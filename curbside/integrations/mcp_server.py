"""The guarded consult over the Model Context Protocol."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from curbside import __version__
from curbside.errors import CurbsideError
from curbside.integrations.service import ConsultService, Reply
from curbside.reports import NOTICE


def create_server(service: ConsultService) -> MCPServer:
    server: MCPServer = MCPServer("curbside", version=__version__, instructions=NOTICE, log_level="WARNING")
    for method in (service.consult, service.follow_up, service.search_knowledge):
        server.tool()(_with_plain_errors(method))
    return server


def _with_plain_errors(method: Callable[..., Reply]) -> Callable[..., Reply]:
    @wraps(method)
    def run(**arguments: Any) -> Reply:
        try:
            return method(**arguments)
        except CurbsideError as error:
            raise ToolError(str(error)) from None

    return run
