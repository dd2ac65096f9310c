"""The options that runs share. Each is declared once, as a field, and is both a keyword in Python and a flag."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from curbside.config import Config, ConfigLike, load_config
from curbside.errors import InputError

if TYPE_CHECKING:
    from curbside.datasets import Labels

T = TypeVar("T")


def flag(default: Any, help: str, kind: type | None = None, **more: Any) -> Any:
    """A field that is a flag too. `kind` is its type there, if Python takes more. `more` is for `typer.Option`."""
    return field(default=default, metadata={"kind": kind, "option": {"help": help, **more}})


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """Which cases, under which settings, and where the result goes."""

    split: str | None = flag(None, "The split. Default: test if it has labels, else validation.")
    questions: Sequence[str] = flag((), "Only these question ids or types, or `yes-no`.", str)
    limit: int | None = flag(None, "A seeded, stratified sample of this many cases.", min=1)
    seed: int = flag(0, "Seeds every draw.", min=0)
    out: Path | str | None = flag(None, "The run's folder. Default: one under runs/.", Path)
    labels: "Labels | None" = None
    config: ConfigLike = None

    @cached_property
    def settings(self) -> Config:
        return load_config(self.config)


@dataclass(frozen=True, kw_only=True)
class RunOptions(DataOptions):
    """And how the cases are put to the arms of an evaluation, or the targets of a stress test."""

    text_only: bool = flag(False, "Read no image, and answer from the text.")
    dry_run: bool = flag(False, "Check the input and count the calls; run nothing.")
    retry_failed: bool = flag(False, "On a resume, run the failed cases again.")
    restart: bool = flag(False, "Set aside what the folder holds, and run it all again.")
    parser: str | Callable[..., Any] | None = flag(
        None, "Your own function from your agent's reply to its answer.", str, metavar="MODULE:FUNCTION"
    )
    judge: str | None = flag(None, "A model that reads your agent's replies.", metavar="MODEL")
    timeout: float | None = flag(None, "Seconds to wait for your agent. Default: 600, and for a URL remote.timeout.")
    concurrency: int = flag(1, "Make this many calls at once.", min=1, max=256)
    scheduler: str | None = flag(None, "Run on this Dask scheduler.", metavar="ADDRESS")

    @cached_property
    def settings(self) -> Config:
        """Servers take as many calls at once as the run makes."""
        if self.concurrency < 1:
            raise InputError("The concurrency must be at least 1.")
        config = load_config(self.config)
        most = max(self.concurrency, config.remote.concurrency)
        return config.changed(remote=config.remote.model_dump() | {"concurrency": most})


def with_keywords(function: Callable[..., T]) -> Callable[..., T]:
    """Let a function of `options` take each of their fields as a keyword, beside the object or in its place."""
    signature = inspect.signature(function)
    kind = signature.parameters["options"].annotation
    keywords = inspect.signature(kind).parameters

    @wraps(function)
    def call(*args: Any, options: Any = None, **given: Any) -> T:
        changes = {name: given.pop(name) for name in keywords if name in given}
        return function(*args, options=replace(options or kind(), **changes), **given)

    own = [each.replace(default=None) if each.name == "options" else each for each in signature.parameters.values()]
    call.__signature__ = signature.replace(parameters=[*own, *keywords.values()])  # type: ignore[attr-defined]
    return call
