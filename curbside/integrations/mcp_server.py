"""The guarded consult over the Model Context Protocol."""

import asyncio
import inspect
from itertools import count
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from curbside import __version__
from curbside.errors import CurbsideError
from curbside.integrations.service import ConsultService, raising_as, without_nulls
from curbside.reports import NOTICE

PROGRESS_SECONDS = 5


class _Server(MCPServer):
    def __init__(self, service: ConsultService) -> None:
        super().__init__("curbside", version=__version__, instructions=NOTICE, log_level="WARNING")
        self._parameters = {method.__name__: inspect.signature(method).parameters for method in service.methods}
        for method in service.methods:
            # A consult stores a trace, and never changes or deletes anything.
            hints = ToolAnnotations(
                read_only_hint=method == service.search_knowledge,
                destructive_hint=False,
                open_world_hint=service.config.allow_remote,
            )
            self.add_tool(raising_as(ToolError, CurbsideError, method), annotations=hints)

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        # The SDK would drop an unknown argument in silence, and it may be the history.
        known = self._parameters.get(name, arguments)
        if unknown := [key for key in arguments if key not in known]:
            raise ToolError(f"Unknown arguments: {', '.join(unknown)}. This tool takes: {', '.join(known)}.")
        reporter = asyncio.create_task(_report_progress(context))
        try:
            return await super().call_tool(name, without_nulls(arguments), context)
        finally:
            reporter.cancel()


async def _report_progress(context: Context | None) -> None:
    """A first call may download models, and a client gives up on a server that is silent for a minute."""
    if context is None:
        return
    for tick in count(1):
        await asyncio.sleep(PROGRESS_SECONDS)
        await context.report_progress(tick, message="Curbside is still working.")


def create_server(service: ConsultService) -> MCPServer:
    return _Server(service)
