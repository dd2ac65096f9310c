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
    from curbside.tracing import Filter, TraceStore, TraceSummary
    from curbside.tracing.search import Snippet

app = typer.Typer(help="Inspect the local traces.", no_args_is_help=True)
TraceId = Annotated[str, typer.Argument(metavar="ID", help="A trace id, the start of one, or 'last'.")]
CaseOption = Annotated[str, typer.Option(help="Only this case id.")]
SearchOption = Annotated[str, typer.Option(help="Words in the history, priors, questions, answers, ids or models.")]
StatusOption = Annotated[str, typer.Option(help="answered, 'partly answered', abstained, failed, error or unfinished.")]
InventedOption = Annotated[bool, typer.Option("--invented", help="Include the invented test cases of stress tests.")]


def open_store(config: Path | None) -> "TraceStore":
    from curbside.tracing import TraceStore

    return TraceStore(settings(config).home)


def say_left_out(store: "TraceStore", only: "Filter") -> None:
    if count := store.left_out(only):
        typer.echo(f"Invented test cases left out: {count}. --invented includes them.", err=True)


@app.command("list")
def list_traces(
    limit: Annotated[int, typer.Option(min=1, help="The most traces to show.")] = 20,
    case: CaseOption = "",
    search: SearchOption = "",
    status: StatusOption = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
    invented: InventedOption = False,
) -> None:
    """List traces, newest first."""
    from curbside.reports.terminal import table
    from curbside.tracing import Filter

    store, only = open_store(config), Filter(case_id=case, search=search, status=status, invented=invented)
    traces = store.recent(limit, only)
    if as_json:
        print_json([trace.model_dump() for trace in traces])
    elif not traces:
        out.print("No trace matches." if case or search or status else "No traces. Every consult leaves one.")
    else:
        titles = ["trace", "started (UTC)", "case", "status", "question", "match" if search else "history"]
        out.print(table(titles, [_row(trace, store.matches(trace, search)) for trace in traces]))
        out.print(f"{len(traces)} of {sum(store.counts(only).values())}", style="dim")
    say_left_out(store, only)


def _row(trace: "TraceSummary", matches: list["Snippet"]) -> list[str]:
    return [
        trace.trace_id[:8],
        trace.started[:16].replace("T", " "),
        f"{trace.case_id} (invented)" if trace.invented else trace.case_id,
        f"{trace.shown_status}, conflict" if trace.conflict else trace.shown_status,
        trace.question[:60],
        "\n".join(f"{m.field}: {m.before}«{m.words}»{m.after}" for m in matches) or trace.history[:60],
    ]


@app.command()
def show(trace: TraceId, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show a trace's questions, answers and reasons, and then its runs as a tree."""
    from curbside.reports.outline import outline
    from curbside.reports.terminal import show_outline, show_trace

    runs = open_store(config).runs(trace)
    if as_json:
        print_json(runs)
    else:
        out.print(show_outline(outline(runs)), show_trace(runs))


@app.command()
def diff(first: TraceId, second: TraceId, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show where two traces part."""
    from curbside.reports.outline import outline
    from curbside.reports.terminal import show_diff, show_outline
    from curbside.tracing.diff import as_data, diff

    store = open_store(config)
    left, right = store.runs(first), store.runs(second)
    steps = diff(left, right)
    if as_json:
        print_json(as_data(steps))
    else:
        out.print(show_outline(outline(left), "First"), show_outline(outline(right), "Second"), show_diff(steps))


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
    from curbside.tracing.invented import WARNING

    before, after = replay(trace, agent, prompt, settings(config))
    invented = open_store(config).summary(trace).invented
    if as_json:
        print_json({"before": before, "after": after} | ({"invented": True} if invented else {}))
        return
    if invented:
        out.print(WARNING, style="bold red")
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
    reviews = Reviews(settings(config).home)
    for name, content in reviews.export():
        write_atomically(folder / name, content)
    out.print(f"Wrote {folder / 'cases.jsonl'}", markup=False)
    if count := reviews.invented():
        out.print(f"Reviews of invented test cases left out: {count}.")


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
    hours = float(age[1]) * {"h": 1, "w": 168}.get(age[2], 24)
    counts = purge(settings(config), case, datetime.now(UTC) - timedelta(hours=hours) if older_than else None)
    if as_json:
        print_json(counts)
    else:
        out.print("Deleted: " + ", ".join(f"{count} {name}" for name, count in counts.items()) + ".")
        out.print("Run folders, reports and exports that you made are yours to delete.", style="dim")
