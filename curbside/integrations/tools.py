"""The guarded consult as LangChain tools."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

from langchain_core.tools import BaseTool, StructuredTool, ToolException, create_schema_from_function
from pydantic import BaseModel, ValidationError, model_validator

from curbside.config import ConfigLike
from curbside.errors import InputError, invalid
from curbside.integrations.service import ConsultService, raising_as, without_nulls


class _StrictArguments(BaseModel, extra="forbid"):
    """An unknown argument would be dropped in silence, and it may be the history."""

    _without_nulls = model_validator(mode="before")(staticmethod(without_nulls))


def consult_tools(config: ConfigLike = None, folders: Sequence[Path | str] = ()) -> list[BaseTool]:
    """`consult`, `follow_up` and `search_knowledge`. They read files only under `folders`."""
    service = ConsultService(config, [folders] if isinstance(folders, str | Path) else folders)
    return [_tool(method) for method in service.methods]


def _tool(method: Callable[..., Any]) -> BaseTool:
    """Bad input goes back to the calling model as an error that it can put right."""
    schema = create_schema_from_function(method.__name__, method)
    return StructuredTool.from_function(
        raising_as(ToolException, InputError, method),
        args_schema=type(schema.__name__, (schema, _StrictArguments), {}),
        handle_tool_error=lambda error: f"Error: {error}",
        handle_validation_error=lambda error: f"Error: {invalid(method.__name__, cast(ValidationError, error))}",
    )
