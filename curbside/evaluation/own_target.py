"""A user's own system, named `module:attr`: a function or a Runnable from a case to its answers."""

import asyncio
import inspect
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from curbside.cases import Answer, Case
from curbside.cases.case import YES_NO
from curbside.cases.evidence import Query
from curbside.config import Config
from curbside.errors import InputError, describe
from curbside.evaluation.arms import NAMES, Arm, parse_arms, single
from curbside.evaluation.bare import answered, failed
from curbside.models.registry import is_model_name
from curbside.models.replies import parse_choice

# Targets that were passed as objects, by the name under which their run is stored.
given: dict[str, Any] = {}


def named_arms(targets: Any, config: Config) -> list[Arm]:
    """Arms by name, a user's own agents as `module:attr`, and functions or Runnables as they are."""
    if isinstance(targets, str):
        targets = targets.split(",")
    arms: list[Arm] = []
    for target in targets if isinstance(targets, list | tuple) else [targets]:
        if isinstance(target, Arm):
            arms.append(target)
        elif not isinstance(target, str):
            name = f"{getattr(target, '__module__', 'own')}:{getattr(target, '__name__', type(target).__name__)}"
            if any(arm.name == name for arm in arms):
                name += f"-{len(arms) + 1}"
            given[name] = target
            arms.append(Arm(name=name, kind="own", subject=name))
        elif target == "model":
            arms.append(single("likelihood", config.panel[0].model))
        elif target.startswith(("http://", "https://")):
            raise InputError(f"Name the server's model as well: openai:MODEL@{target}")
        elif ":" in target and not is_model_name(target) and target.partition(":")[0] not in NAMES:
            arms.append(Arm(name=target, kind="own", subject=target))
        else:
            arms += parse_arms([target], config)
    return arms


def load_target(name: str) -> Any:
    if name in given:
        return given[name]
    module, _, attribute = name.rpartition(":")
    folder = Path(module).absolute().parent if module.endswith(".py") else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        target = getattr(import_module(Path(module).stem if module.endswith(".py") else module), attribute)
    except Exception as error:  # importing runs the user's code
        raise InputError(f"Target {name!r} cannot be loaded ({describe(error)}). Name it as module:attr.") from None
    if not callable(target) and not hasattr(target, "invoke"):
        raise InputError(f"Target {name!r} is neither a function nor a Runnable.")
    return target


def ask_own(name: str, case: Case, queries: list[Query], text_only: bool) -> list[Answer]:
    """The target gets the case as in a case file, with no label and no metadata."""
    record = case.model_dump(mode="json", exclude={"metadata", "format_version"})
    record["questions"] = [query.model_dump(include={"id", "text", "options", "max_answers"}) for query in queries]
    record["images"] = [] if text_only else record["images"]
    target = load_target(name)
    output = target.invoke(record) if hasattr(target, "invoke") else target(record)
    if inspect.iscoroutine(output):
        output = asyncio.run(output)
    return [_answer(query, _part_for(query, output)) for query in queries]


def _part_for(query: Query, output: Any) -> Any:
    if hasattr(output, "content"):  # a chat message
        return str(output.text)
    output = output.model_dump() if isinstance(output, BaseModel) else output
    if not isinstance(output, Mapping):
        return output
    output = output.get("result", output)
    if isinstance(output, Mapping) and isinstance(output.get("answers"), list):
        return next((item for item in output["answers"] if item.get("question_id") == query.id), None)
    return output.get(query.id, output) if isinstance(output, Mapping) else output


def _answer(query: Query, said: Any) -> Answer:
    details = said if isinstance(said, Mapping) else {"answer": said}
    said = details.get("leaning") or details.get("answer")
    said = YES_NO[not said] if isinstance(said, bool) else said
    text = ", ".join(map(str, said)) if isinstance(said, list | tuple) else str(said or "")
    labels = {f"#{number}": option for number, option in enumerate(query.options)}
    leaning, outcome = parse_choice(text, labels, query.max_answers) if labels else ([text] * bool(text), "unparsed")
    answer = answered(query, leaning) if leaning else failed(query, f"{outcome}: {text[:200]}")
    if details.get("status") == "abstained":
        answer.status, answer.answer, answer.reason = "abstained", [], details.get("reason")
    answer.conflict = bool(details.get("conflict"))
    return answer
