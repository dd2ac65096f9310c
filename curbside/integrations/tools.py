"""The guarded consult as LangChain tools."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, cast

from langchain_core.tools import BaseTool, StructuredTool, ToolException, create_schema_from_function
from pydantic import ConfigDict, ValidationError

from curbside.config import ConfigLike
from curbside.errors import InputError, invalid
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

    schema = create_schema_from_function(method.__name__, method)
    # An unknown argument would be dropped in silence, and it may be the history.
    strict = type(schema.__name__, (schema,), {"model_config": ConfigDict(extra="forbid")})
    return StructuredTool.from_function(
        run,
        args_schema=strict,
        handle_tool_error=True,
        handle_validation_error=lambda error: f"Error: {invalid(method.__name__, cast(ValidationError, error))}",
    )
