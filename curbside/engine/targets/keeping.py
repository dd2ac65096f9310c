"""All that an agent returned, as steps of the trace that is being written."""

from collections.abc import Mapping
from typing import Any

from langchain_core.callbacks import CallbackManager
from langchain_core.runnables.config import ensure_config, get_callback_manager_for_config
from pydantic_core import to_jsonable_python

from curbside.engine.targets.replies import as_plain


def keep(output: Any) -> None:
    """The output is the step `reply`, and any `steps` that it lists lie under that."""
    manager = get_callback_manager_for_config(ensure_config())
    if manager.parent_run_id:
        _step(manager, {"name": "reply", "output": _storable(output)}, _storable(_steps_of(as_plain(output))))


def _steps_of(record: Any) -> list[Any]:
    steps = record.get("steps") if isinstance(record, Mapping) else None
    return list(steps) if isinstance(steps, list | tuple) else []


def _step(manager: CallbackManager, step: Mapping[str, Any], inner: Any) -> None:
    run = manager.on_chain_start(None, {"input": step["input"]} if "input" in step else {}, name=str(step["name"]))
    for number, each in enumerate(inner if isinstance(inner, list) else [], 1):
        named = each if isinstance(each, Mapping) and each.get("name") else {"name": f"step {number}", "output": each}
        _step(run.get_child(), named, _steps_of(named))
    if step.get("error"):
        run.on_chain_error(RuntimeError(step["error"]))
    else:
        run.on_chain_end({key: value for key, value in step.items() if key not in ("name", "input", "steps")})


def _storable(value: Any) -> Any:
    try:
        return to_jsonable_python(
            value,
            bytes_mode="base64",
            inf_nan_mode="strings",
            fallback=lambda other: other.tolist() if getattr(other, "ndim", None) == 0 else repr(other),
        )
    except (ValueError, TypeError):  # such as a record that holds itself
        return repr(value)
