"""Options and output that several commands share."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from rich.console import Console

from curbside.errors import InputError

if TYPE_CHECKING:
    from curbside.config import Config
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


ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="A settings file. Default: curbside.toml, if there is one.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print JSON alone on standard output.", callback=_for_json_alone)
]
TextOnlyOption = Annotated[bool, typer.Option("--text-only", help="Read no image, and answer from the text.")]
RemoteOption = Annotated[
    bool, typer.Option("--allow-remote", help="Let hosts other than this machine get patient data.")
]
DataArgument = Annotated[
    Path, typer.Argument(help="A folder for each class, a table of labels, a file of cases, or a published data set.")
]
SplitOption = Annotated[str | None, typer.Option(help="The split. Default: test if it has labels, else validation.")]
QuestionsOption = Annotated[str | None, typer.Option(help="Only these question ids or types, or `yes-no`.")]
LimitOption = Annotated[int | None, typer.Option(min=1, help="A seeded, stratified sample of this many cases.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seeds every draw.")]
OutOption = Annotated[Path | None, typer.Option("--out", help="The run's folder. Default: one under runs/.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Check the input and count the calls; run nothing.")]
RetryOption = Annotated[bool, typer.Option("--retry-failed", help="On a resume, run the failed cases again.")]
RestartOption = Annotated[
    bool, typer.Option("--restart", help="Set aside what the folder holds, and run it all again.")
]
ConcurrencyOption = Annotated[int, typer.Option(min=1, max=256, help="Make this many calls at once.")]
ParserOption = Annotated[
    str | None, typer.Option(metavar="MODULE:FUNCTION", help="Your own function from your agent's reply to its answer.")
]
JudgeOption = Annotated[str | None, typer.Option(metavar="MODEL", help="A model that reads your agent's replies.")]
TimeoutOption = Annotated[
    float | None, typer.Option(help="Seconds to wait for your agent. Default: 600, and for a URL remote.timeout.")
]
SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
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
err = Console(stderr=True, highlight=False)


def print_json(value: Any) -> None:
    print(json.dumps(value), file=_reserved[-1] if _reserved else None, flush=True)


def comma_list(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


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


def settings(file: Path | None, allow_remote: bool = False, profile: str | None = None, **changes: Any) -> "Config":
    """The settings, with the flags that were given laid over them."""
    from curbside.config import load_config

    given = {name: value for name, value in changes.items() if value is not None}
    return load_config(file, profile).changed(**given | ({"allow_remote": True} if allow_remote else {}))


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
