"""From what `--target` and `--arms` say to the arms of a run."""

from typing import Any
from urllib.parse import urlsplit

from curbside.config import Config
from curbside.errors import InputError
from curbside.evaluation.arms import NAMES, Arm, parse_arms, single
from curbside.evaluation.targets.loading import name_of
from curbside.evaluation.targets.url import check_url, is_url
from curbside.models.registry import is_model_name


def named_arms(targets: Any, config: Config) -> list[Arm]:
    """Arms by name, a user's own agents as `module:attr` or a URL, and functions or Runnables as they are."""
    if isinstance(targets, str):
        targets = targets.split(",")
    arms: list[Arm] = []
    for target in targets if isinstance(targets, list | tuple) else [targets]:
        if isinstance(target, Arm):
            arms.append(target)
        elif not isinstance(target, str):
            name = name_of(target, taken=[arm.name for arm in arms])
            arms.append(Arm(name=name, kind="own", subject=name))
        elif target == "model":
            arms.append(single("likelihood", config.panel[0].model))
        elif is_url(target):
            check_url(target, config.allow_remote)
            arms.append(Arm(name=urlsplit(target)._replace(query="").geturl(), kind="own", subject=target))
        elif ":" in target and not is_model_name(target) and target.partition(":")[0] not in NAMES:
            arms.append(Arm(name=target, kind="own", subject=target))
        else:
            arms += parse_arms([target], config)
    return arms


def with_reading(arms: list[Arm], parser: Any, judge: str | None, timeout: float | None) -> list[Arm]:
    """The arms, with how to read the replies of the user's own, and how long to wait for one."""
    if (parser or judge) and not any(arm.kind == "own" for arm in arms):
        raise InputError("A parser or a judge reads the replies of your own agent, and no target is one.")
    if parser and judge:
        raise InputError("Give a parser or a judge, and not both.")
    if timeout is not None and timeout <= 0:
        raise InputError("The timeout must be more than 0 seconds.")
    if parser and not isinstance(parser, str):
        parser = name_of(parser, taken=[arm.name for arm in arms])
    changes = {"parser": parser or "", "judge": judge or "", "timeout": timeout}
    return [arm.model_copy(update=changes) if arm.kind == "own" else arm for arm in arms]
