"""`traces`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curbside.cli.shared import ConfigOption, JsonOption, check_writable, out, print_json

if TYPE_CHECKING:
    from curbside.tracing import TraceStore

app = typer.Typer(help="Inspect the local traces.", no_args_is_help=True)
TraceId = Annotated[str, typer.Argument(metavar="ID", help="A trace id, the start of one, or 'last'.")]


def _store(config: Path | None) -> "TraceStore":
    from curbside.config import load_config
    from curbside.tracing import TraceStore

    return TraceStore(load_config(config).home)


@app.command("list")
def list_traces(
    limit: Annotated[int, typer.Option(min=1, help="The most traces to show.")] = 20,
    case: Annotated[str | None, typer.Option(help="Only this case id.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List traces, newest first."""
    from curbside.reports.terminal import table

    traces = _store(config).recent(limit, case)
    if as_json:
        print_json([trace.model_dump() for trace in traces])
    elif not traces:
        out.print("No traces. Every consult leaves one.")
    else:
        rows = [
            (
                t.trace_id[:8],
                t.started[:16].replace("T", " "),
                t.case_id,
                t.status + ", conflict" * t.conflict,
                t.seconds and f"{t.seconds:.1f}",
            )
            for t in traces
        ]
        out.print(table(["trace", "started (UTC)", "case", "status", "seconds"], rows))


@app.command()
def show(trace: TraceId, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show a trace as a tree."""
    from curbside.reports.terminal import show_trace

    runs = _store(config).runs(trace)
    if as_json:
        print_json(runs)
    else:
        out.print(show_trace(runs))


@app.command()
def export(
    trace: TraceId,
    target: Annotated[Path | None, typer.Option("--out", help="Write here, not to standard output.")] = None,
    config: ConfigOption = None,
) -> None:
    """Print a trace as JSON Lines, one run a line, with LangSmith's run fields."""
    from curbside.storage import write_atomically

    lines = "".join(json.dumps(run) + "\n" for run in _store(config).runs(trace))
    if target:
        check_writable(target)
        write_atomically(target, lines)
    else:
        print(lines, end="")
