"""`validate` and `records`."""

from typing import Annotated

import typer

from curbside.cli import shared
from curbside.errors import InputError
from curbside.evaluation.options import ValidateOptions

records = typer.Typer(help="List and undo the records that `validate --adopt` stored.", no_args_is_help=True)


@shared.with_flags
def validate(
    data: shared.DataArgument,
    reader: Annotated[
        list[str] | None, typer.Option(help="Only this reader, `panel` or `reasoner`; may be repeated.")
    ] = None,
    reasoner: Annotated[str | None, typer.Option(help="A capable model to measure, as for a consult.")] = None,
    as_json: shared.JsonOption = False,
    *,
    options: ValidateOptions,
) -> None:
    """Measure the readers on your own labelled images, and write one report."""
    from curbside.validation import validate

    config = options.settings.changed(reasoner=reasoner) if reasoner else options.settings
    shared.show_run(validate(data, reader or [], options=options, config=config), as_json)


@records.command("list")
def list_records(as_json: shared.JsonOption = False, config: shared.ConfigOption = None) -> None:
    """List the local records, and whether each is in use."""
    from curbside.cases.evidence import standing
    from curbside.readers.local import LocalRecords
    from curbside.reports.terminal import table
    from curbside.tools import Toolkit

    tools = Toolkit(shared.settings(config, allow_remote=True))  # no model is called
    known = [*tools.specialists.all(), tools.panel, tools.reasoner("image_analysis")]
    readers = {reader.name: reader for reader in known if reader}
    listed = [
        local.model_dump(include={"reader", "finding", "adopted", "record"})
        | {
            "standing": standing(local.record, tools.config.min_auroc),
            "in_use": local.reader in readers and readers[local.reader].identity() == local.identity,
            "measured": local.record.describe()
            + (f", of which it declined {local.record.declined:.0%}" if local.record.declined else ""),
        }
        for local in LocalRecords(tools.config).all()
    ]
    if as_json:
        shared.print_json(listed)
    elif not listed:
        shared.out.print("There is no local record. `curbside validate DATA --adopt` makes some.")
    else:
        columns = ["reader", "finding", "standing", "measured", "adopted"]
        rows = [
            [*(r[name] for name in columns), "yes" if r["in_use"] else "no: the reader has changed or gone"]
            for r in listed
        ]
        shared.out.print(table([*columns, "in use"], rows))


@records.command()
def remove(
    reader: Annotated[str | None, typer.Argument(help="As `records list` shows it, or `panel`.")] = None,
    finding: Annotated[str | None, typer.Option(help="Only this finding.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every reader's.")] = False,
    config: shared.ConfigOption = None,
) -> None:
    """Undo an adoption. The reader goes back to its own record, if it has one."""
    from curbside.readers.local import LocalRecords

    if everything == bool(reader):
        raise InputError("Name a reader, or give --all.")
    stored = LocalRecords(shared.settings(config))
    names = [reader]
    if reader in ("panel", "reasoner"):
        names = list({local.reader for local in stored.all() if local.reader.startswith(f"{reader} (")})
    gone = [local for name in names for local in stored.remove(name, finding)]
    if not gone and not everything:
        raise InputError(f"{reader} has no such local record. `curbside records list` shows them.")
    shared.out.print(f"Removed {len(gone)} local records.")
