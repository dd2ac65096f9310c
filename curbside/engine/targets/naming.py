"""From what `--target` and `--arms` say to the arms of a run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from curbside.config import Config
from curbside.engine.arms import NAMES, Arm, is_url, parse_arms, single
from curbside.engine.options import RunOptions
from curbside.engine.targets.loading import name_of
from curbside.engine.targets.url import check_url, token_variables
from curbside.errors import InputError
from curbside.models.registry import is_model_name

# A name has no colon or slash, so the "=" in a URL's query never ends one.
_NAMED = re.compile(r"([^=:/\\]*)=(.*)", re.S)


def arms_for(targets: Any, options: RunOptions) -> list[Arm]:
    return with_reading(named_arms(targets, options.settings), options.parser, options.judge, options.timeout)


def named_arms(targets: Any, config: Config) -> list[Arm]:
    """Arms by name, a user's own agents as `module:attr` or a URL, and functions or Runnables as they are.

    `NAME=TARGET`, or a dict of targets by name, gives them names of the user's own.
    """
    arms: list[Arm] = []
    given = list(_with_names(targets.split(",") if isinstance(targets, str) else targets))
    for name, target in given:
        found = _arms_of(target, config, [arm.subject for arm in arms])
        if name is not None and len(found) > 1:
            raise InputError(f"{name}={target}: is {len(found)} arms, and a name is for one. Name each by itself.")
        arms += found if name is None else [found[0].model_copy(update={"name": name})]
    if twice := [name for name, _ in given if sum(arm.name == name for arm in arms) > 1]:
        raise InputError(f"Two targets are named {twice[0]}. Give each its own name.")
    tokens = token_variables([arm.subject for arm in arms if arm.is_url], config)
    for arm in arms:
        if arm.is_url and arm.token_variable is None:
            arm.token_variable = tokens[arm.subject]
    return arms


def _with_names(targets: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(targets, list | tuple):
        for target in targets:
            yield from _with_names(target)
    elif isinstance(targets, str) and (named := _NAMED.fullmatch(targets)):
        yield from _with_names({named[1]: named[2].strip()})
    elif isinstance(targets, Mapping):
        if not targets:
            raise InputError("Give at least one target.")
        for name, target in targets.items():
            if not str(name).strip() or not str(name).isprintable() or target in ("", None):
                raise InputError("Give both a name and a target, as in old=my_agent:answer.")
            yield str(name).strip(), target
    else:
        yield None, targets


def _arms_of(target: Any, config: Config, taken: list[str]) -> list[Arm]:
    if isinstance(target, Arm):
        return [target.model_copy()]
    if not isinstance(target, str):
        name = name_of(target, taken)
        return [Arm(name=name, kind="own", subject=name)]
    if target == "model":
        return [single("likelihood", config.panel[0].model)]
    if is_url(target):
        check_url(target, config.allow_remote)
        return [Arm(name=urlsplit(target)._replace(query="").geturl(), kind="own", subject=target)]
    if ":" in target and not is_model_name(target) and target.partition(":")[0] not in NAMES:
        return [Arm(name=target, kind="own", subject=target)]
    return parse_arms([target], config)


def with_reading(arms: list[Arm], parser: Any, judge: str | None, timeout: float | None) -> list[Arm]:
    """The arms, with how to read the replies of the user's own, and how long to wait for one."""
    if (parser or judge) and not any(arm.kind == "own" for arm in arms):
        raise InputError("A parser or a judge reads the replies of your own agent, and no target is one.")
    if parser and judge:
        raise InputError("Give a parser or a judge, and not both.")
    if timeout is not None and timeout <= 0:
        raise InputError("The timeout must be more than 0 seconds.")
    if parser and not isinstance(parser, str):
        parser = name_of(parser, taken=[arm.subject for arm in arms])
    changes = {"parser": parser or "", "judge": judge or "", "timeout": timeout}
    return [arm.model_copy(update=changes) if arm.kind == "own" else arm for arm in arms]
