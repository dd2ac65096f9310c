"""`traces export` and `traces upload`."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curbside.cli.shared import ConfigOption, RemoteOption, check_writable, out, settings
from curbside.cli.traces import CaseOption, InventedOption, SearchOption, StatusOption, open_store, say_left_out
from curbside.errors import InputError, needing_extra

if TYPE_CHECKING:
    from curbside.tracing import TraceStore

TraceIds = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="Trace ids, their starts, or 'last'. Or use the filters.")
]
AllOption = Annotated[bool, typer.Option("--all", help="Every trace, invented test cases too.")]
LimitOption = Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")]
ProjectOption = Annotated[str, typer.Option(help="The project in LangSmith or Phoenix.")]
RedactOption = Annotated[
    bool | None,
    typer.Option("--redact/--no-redact", help="Leave out patient text, images and file names. Default: for OTLP."),
]


def export(
    trace: TraceIds = None,
    target: Annotated[Path | None, typer.Option("--out", help="Write here, not to standard output.")] = None,
    redact: RedactOption = None,
    config: ConfigOption = None,
    otlp: Annotated[bool, typer.Option("--otlp", help="Write OTLP's JSON, one trace a line.")] = False,
    project: ProjectOption = "curbside",
    case: CaseOption = "",
    search: SearchOption = "",
    status: StatusOption = "",
    limit: LimitOption = None,
    everything: AllOption = False,
    invented: InventedOption = False,
) -> None:
    """Print traces as JSON Lines, one run a line, with LangSmith's run fields."""
    from curbside.storage import writing_atomically

    if otlp:
        with needing_extra("otlp"):
            from curbside.integrations.otlp import as_json
    if target:
        check_writable(target)
    store = open_store(config)
    names = _names(store, trace, everything, invented, limit, case_id=case, search=search, status=status)
    with writing_atomically(target) if target else nullcontext(sys.stdout.buffer) as file:
        for runs in _traces(store, names, otlp if redact is None else redact):
            lines = [as_json(runs, project)] if otlp else map(json.dumps, runs)
            file.writelines(f"{line}\n".encode() for line in lines)


def upload(
    trace: TraceIds = None,
    project: ProjectOption = "curbside",
    redact: RedactOption = None,
    allow_remote: RemoteOption = False,
    config: ConfigOption = None,
    otlp: Annotated[str | None, typer.Option(metavar="URL", help="Send them to this OTLP/HTTP receiver.")] = None,
    case: CaseOption = "",
    search: SearchOption = "",
    status: StatusOption = "",
    limit: LimitOption = None,
    everything: AllOption = False,
    invented: InventedOption = False,
) -> None:
    """Send traces over OTLP, or to LangSmith, at LANGSMITH_ENDPOINT if that is set. Nothing else ever uploads one."""
    from curbside.integrations.langsmith_upload import LangSmith

    if otlp is not None:
        with needing_extra("otlp"):
            from curbside.integrations.otlp import Collector
    allowed = settings(config, allow_remote).allow_remote
    server, store = LangSmith(allowed) if otlp is None else Collector(otlp, allowed), open_store(config)
    names = _names(store, trace, everything, invented, limit, case_id=case, search=search, status=status)
    redacted, count = otlp is not None if redact is None else redact, 0
    for runs in _traces(store, names, redacted):
        server.send(runs, project)
        count += len(runs)
    how = "redacted" if redacted else "with the patients' text"
    out.print(f"Sent {count} runs to {server.url}, project {project}. Traces: {len(names)}, {how}.", markup=False)


def _names(
    store: "TraceStore", given: list[str] | None, everything: bool, invented: bool, limit: int | None, **only: Any
) -> list[str]:
    from curbside.tracing import Filter

    filtered = everything or bool(limit) or any(only.values())
    if bool(given) == filtered:
        raise InputError("Name the traces by their ids, or else by --case, --search, --status, --limit or --all.")
    if given:
        return list(dict.fromkeys(map(store.resolve, given)))
    wanted = Filter(**only, invented=invented or everything)
    say_left_out(store, wanted)
    if not (found := store.recent(limit or -1, wanted)):
        raise InputError("No trace matches. `curbside traces list` takes the same filters.")
    return [summary.trace_id for summary in reversed(found)]


def _traces(store: "TraceStore", names: list[str], redacted: bool) -> Iterator[list[dict[str, Any]]]:
    from curbside.specialties import Catalog
    from curbside.tracing.redaction import redact

    catalog = Catalog()
    for name in names:
        yield redact(store.runs(name), catalog) if redacted else store.runs(name)
