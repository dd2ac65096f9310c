"""`traces`."""

import difflib
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curbside.cli.shared import ConfigOption, JsonOption, check_writable, out, print_json, settings
from curbside.errors import InputError

if TYPE_CHECKING:
    from curbside.tracing import TraceStore

app = typer.Typer(help="Inspect the local traces.", no_args_is_help=True)
TraceId = Annotated[str, typer.Argument(metavar="ID", help="A trace id, the start of one, or 'last'.")]
CaseOption = Annotated[str, typer.Option(help="Only this case id.")]
SearchOption = Annotated[str, typer.Option(help="Words in the history, priors, questions, answers or ids.")]
StatusOption = Annotated[str, typer.Option(help="answered, abstained, failed, error or unfinished.")]


def _store(config: Path | None) -> "TraceStore":
    from curbside.tracing import TraceStore

    return TraceStore(settings(config).home)


@app.command("list")
def list_traces(
    limit: Annotated[int, typer.Option(min=1, help="The most traces to show.")] = 20,
    case: CaseOption = "",
    search: SearchOption = "",
    status: StatusOption = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List traces, newest first."""
    from curbside.reports.terminal import table
    from curbside.tracing import Filter

    store, only = _store(config), Filter(case_id=case, search=search, status=status)
    traces = store.recent(limit, only)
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
                f"{t.status}, conflict" if t.conflict else t.status,
                t.question[:60],
                t.history[:60],
            )
            for t in traces
        ]
        out.print(table(["trace", "started (UTC)", "case", "status", "question", "history"], rows))
        out.print(f"{len(traces)} of {sum(store.counts(only).values())}", style="dim")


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
def diff(first: TraceId, second: TraceId, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show where two traces part."""
    from curbside.reports.terminal import show_diff
    from curbside.tracing.diff import as_data, diff

    store = _store(config)
    steps = diff(store.runs(first), store.runs(second))
    if as_json:
        print_json(as_data(steps))
    else:
        out.print(show_diff(steps))


@app.command()
def replay(
    trace: TraceId,
    agent: Annotated[str, typer.Argument(help="An agent that ran in the trace, such as reasoning.")],
    prompt: Annotated[str, typer.Option(help="The text that takes the place of the agent's prompt.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Run one agent again on its stored input, and show what changes."""
    from curbside.graph import replay

    before, after = replay(trace, agent, prompt, settings(config))
    if as_json:
        print_json({"before": before, "after": after})
        return
    old, new = (json.dumps(side, indent=1, sort_keys=True, ensure_ascii=False).split("\n") for side in (before, after))
    changes = "\n".join(difflib.unified_diff(old, new, "before", "after", lineterm=""))
    out.print(changes or "Nothing changed.", markup=False, highlight=False)


@app.command()
def labels(
    folder: Annotated[Path, typer.Option("--out", help="The folder to write.")], config: ConfigOption = None
) -> None:
    """Export reviewed answers as labelled cases, for `probe fit` and `eval`."""
    from curbside.storage import write_atomically
    from curbside.tracing.reviews import Reviews

    check_writable(folder / "cases.jsonl")
    for name, content in Reviews(settings(config).home).export():
        write_atomically(folder / name, content)
    out.print(f"Wrote {folder / 'cases.jsonl'}", markup=False)


@app.command()
def purge(
    case: CaseOption = "",
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Days, or an age such as 12h, 30d or 4w.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every trace.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Delete traces, with their reviews, checkpoints, cached model outputs and stored images."""
    from curbside.purge import purge

    age = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([hdw]?)", older_than or "0")
    if not age or everything == bool(case or older_than):
        raise InputError("Say what to delete: --case ID, --older-than AGE (such as 30d), or --all.")
    before = (
        datetime.now(UTC) - timedelta(hours=float(age[1]) * {"h": 1, "w": 168}.get(age[2], 24)) if older_than else None
    )
    counts = purge(settings(config), case, before)
    if as_json:
        print_json(counts)
    else:
        out.print("Deleted: " + ", ".join(f"{count} {name}" for name, count in counts.items()) + ".")
        out.print("Run folders, reports and exports that you made are yours to delete.", style="dim")
