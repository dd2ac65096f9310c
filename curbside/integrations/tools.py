"""The guarded consult as LangChain tools."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from curbside.config import ConfigLike
from curbside.errors import InputError
from curbside.integrations.service import ConsultService, Reply


def consult_tools(config: ConfigLike = None, folders: Sequence[Path | str] = ()) -> list[BaseTool]:
    """`consult`, `follow_up` and `search_knowledge`. They read files only under `folders`."""
    service = ConsultService(config, [folders] if isinstance(folders, str | Path) else folders)
    return [_tool(method) for method in (service.consult, service.follow_up, service.search_knowledge)]


def _tool(method: Callable[..., Reply]) -> BaseTool:
    """Bad input goes back to the calling model as an error that it can put right."""

    @wraps(method)
    def run(**arguments: Any) -> Reply:
        try:
            return method(**arguments)
        except InputError as error:
            raise ToolException(f"Error: {error}") from None

    return StructuredTool.from_function(run, handle_tool_error=True)
