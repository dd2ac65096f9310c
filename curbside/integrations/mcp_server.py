"""The guarded consult over the Model Context Protocol."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from curbside import __version__
from curbside.errors import CurbsideError
from curbside.integrations.service import ConsultService, Reply
from curbside.reports import NOTICE


class _Server(MCPServer):
    def __init__(self, service: ConsultService) -> None:
        super().__init__("curbside", version=__version__, instructions=NOTICE, log_level="WARNING")
        methods: list[Callable[..., Reply]] = [service.consult, service.follow_up, service.search_knowledge]
        self._offered = {method.__name__: method for method in methods}
        for method in methods:
            self.tool()(_with_plain_errors(method))

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """The SDK would drop an unknown argument in silence, and it may be the history."""
        known = inspect.signature(self._offered[name]).parameters if name in self._offered else arguments
        if unknown := [key for key in arguments if key not in known]:
            raise ToolError(f"Unknown arguments: {', '.join(unknown)}. This tool takes: {', '.join(known)}.")
        return await super().call_tool(name, arguments, context)


def create_server(service: ConsultService) -> MCPServer:
    return _Server(service)


def _with_plain_errors(method: Callable[..., Reply]) -> Callable[..., Reply]:
    @wraps(method)
    def run(**arguments: Any) -> Reply:
        try:
            return method(**arguments)
        except CurbsideError as error:
            raise ToolError(str(error)) from None

    return run
