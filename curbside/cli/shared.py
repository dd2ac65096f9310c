"""Options and output that several commands share."""

import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import Field, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from rich.console import Console

from curbside.config import Config, load_config
from curbside.console import err
from curbside.engine.options import RunOptions
from curbside.errors import InputError

if TYPE_CHECKING:
    from curbside.datasets import Labels
    from curbside.engine.planning import Run

# Standard output, while all else that is printed goes to standard error.
_reserved: list[TextIO] = []


@contextmanager
def _reserving_stdout() -> Iterator[None]:
    with ExitStack() as undo:
        stream = sys.stdout
        if stream is sys.__stdout__:  # a subprocess or a C library writes straight to the descriptor
            sys.stdout.flush()
            stream = undo.enter_context(os.fdopen(os.dup(1), "w"))
            undo.callback(os.dup2, stream.fileno(), 1)
            undo.callback(sys.stdout.flush)
            os.dup2(2, 1)
        _reserved.append(stream)
        undo.callback(_reserved.pop)
        undo.enter_context(redirect_stdout(sys.stderr))
        yield


def _for_json_alone(context: typer.Context, given: bool) -> bool:
    """These commands run the user's own code, which may print."""
    if given and context.info_name in ("eval", "stress"):
        context.with_resource(_reserving_stdout())
    return given


def _option(field: Field[Any]) -> Any:
    return typer.Option(f"--{field.name.replace('_', '-')}", **field.metadata["option"])


def _shared(name: str) -> Any:
    """One flag of `RunOptions`, for a command that takes only some."""
    return _option(RunOptions.__dataclass_fields__[name])


ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="A settings file. Default: curbside.toml, if there is one.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print JSON alone on standard output.", callback=_for_json_alone)
]
TextOnlyOption = Annotated[bool, _shared("text_only")]
RemoteOption = Annotated[
    bool, typer.Option("--allow-remote", help="Let hosts other than this machine get patient data.")
]
DataArgument = Annotated[
    Path, typer.Argument(help="A folder for each class, a table of labels, a file of cases, or a published data set.")
]
SplitOption = Annotated[str | None, _shared("split")]
QuestionsOption = Annotated[str | None, _shared("questions")]
LimitOption = Annotated[int | None, _shared("limit")]
SeedOption = Annotated[int, _shared("seed")]
DryRunOption = Annotated[bool, _shared("dry_run")]
ParserOption = Annotated[str | None, _shared("parser")]
JudgeOption = Annotated[str | None, _shared("judge")]
SchedulerOption = Annotated[str | None, _shared("scheduler")]
LabelOption = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="NAME=FINDING",
        help='What a column or class is: a finding, "no FINDING", a question, group or ignore. May be repeated.',
    ),
]
FindingOption = Annotated[str | None, typer.Option("--finding", help="What bare labels, such as 1 and 0, are about.")]
SpecialtyOption = Annotated[
    str | None, typer.Option("--specialty", help="The specialty of the labels. Default: told from their names.")
]
UncertainOption = Annotated[
    str, typer.Option("--uncertain", help="An uncertain label, such as -1, is: skip, yes or no.")
]
BlankOption = Annotated[
    str | None, typer.Option("--blank", help="A blank label is: skip, yes or no. Default: skip, and for CheXpert no.")
]

out = Console(highlight=False)


def print_json(value: Any) -> None:
    print(json.dumps(value), file=_reserved[-1] if _reserved else None, flush=True)


def comma_list(given: str | list[str] | None) -> list[str]:
    """The items of a flag, which may have been repeated."""
    text = given if isinstance(given, str) else ",".join(given or [])
    return [item.strip() for item in text.split(",") if item.strip()]


def labels(
    names: list[str] | None,
    finding: str | None,
    specialty: str | None,
    uncertain: Any,
    blank: Any,
    region: str | None = None,
    group: str | None = None,
) -> "Labels":
    from curbside.datasets import Labels

    if not finding and (bad := [name for name in names or [] if "=" not in name]):
        raise InputError(f'--label {bad[0]}: give the name and what it is, as in --label "{bad[0]}=effusion".')
    given = dict((name if "=" in name else f"{name}={finding}").split("=", 1) for name in names or [])
    group = next((name for name, meaning in given.items() if meaning == "group"), group)
    given.pop(group or "", None)
    return Labels(given, finding, specialty, uncertain, blank, region, group)


def check_writable(path: Path, *inputs: Path) -> None:
    """Refuse a bad output path before the work, not after it."""
    if any(path.resolve() == source.resolve() for source in inputs):
        raise InputError(f"{path}: is also an input, and would be overwritten. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot be written. Name a file in a folder that you can write to.")


def settings(file: Path | None, allow_remote: bool = False, profile: str | None = None, **changes: Any) -> Config:
    """The settings, with the flags that were given laid over them."""
    given = {name: value for name, value in changes.items() if value is not None}
    return load_config(file, profile).changed(**given | ({"allow_remote": True} if allow_remote else {}))


def _labels_and_settings(
    *,
    label: LabelOption = None,
    finding: FindingOption = None,
    specialty: SpecialtyOption = None,
    uncertain: UncertainOption = "skip",
    blank: BlankOption = None,
    allow_remote: RemoteOption = False,
    config: ConfigOption = None,
) -> dict[str, Any]:
    """The two fields of `DataOptions` that are made of several flags."""
    return {"labels": labels(label, finding, specialty, uncertain, blank), "config": settings(config, allow_remote)}


def _as_parameter(field: Field[Any]) -> inspect.Parameter:
    kind = field.metadata["kind"] or field.type
    default = None if field.type == Sequence[str] else field.default
    annotation = Annotated[kind, _option(field)]  # type: ignore[valid-type]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each field of its `options`, which are a kind of `DataOptions`."""
    own = dict(inspect.signature(command).parameters)
    kind = own.pop("options").annotation
    flags = [field for field in fields(kind) if field.metadata]
    more = inspect.signature(_labels_and_settings).parameters

    @wraps(command)
    def call(**given: Any) -> None:
        values = _labels_and_settings(**{name: given.pop(name) for name in more})
        for field in flags:
            value = given.pop(field.name)
            values[field.name] = comma_list(value) if field.type == Sequence[str] else value
        command(options=kind(**values), **given)

    parameters = [*own.values(), *map(_as_parameter, flags), *more.values()]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def show_run(run: "Run", as_json: bool) -> None:
    """Print a run. It has failed if its input has problems, if an arm gave no answer at all, or if a model was dead."""
    if as_json:
        print_json(run.summary)
    else:
        (out if out.is_terminal else Console(width=200)).print(run.document.terminal())
    if run.folder:
        err.print(f"Report: {run.folder / 'report.html'}", markup=False, soft_wrap=True)
    if run.summary.get("problems"):
        raise typer.Exit(2)
    if {row.arm for row in run.rows} - {row.arm for row in run.rows if row.status != "failed"}:
        raise typer.Exit(1)
    if any(arm.get("dead_models") for arm in run.summary.get("arms", {}).values()):
        err.print("Failed: a model did not answer, so these are not the figures of the whole system.")
        raise typer.Exit(1)
