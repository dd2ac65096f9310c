"""`doctor` and `panel`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.errors import ModelError

panel = typer.Typer(help="Work with the panel of models.", no_args_is_help=True)


def doctor(
    download: Annotated[bool, typer.Option("--download", help="Fetch every model that these settings need.")] = False,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
    check: Annotated[
        bool, typer.Option("--check", help="Send each model a tiny synthetic case, and say what works.")
    ] = False,
    allow_remote: shared.RemoteOption = False,
) -> None:
    """Show devices, decoders, cached models, and every host that could receive data. Only --check contacts one."""
    from curbside.doctor import check_models, examine
    from curbside.reports.document import Report, Table

    settings = shared.settings(config, allow_remote)
    found = examine(settings, download)
    if check:
        found["checks"] = check_models(settings)
    problems = [f"{row['model']}: {row['problem']}" for row in found.get("checks", []) if row["problem"]]
    if as_json:
        shared.print_json(found)
    else:
        for row in found.get("checks", []):
            del row["problem"]
        tables = [
            Table(name.capitalize(), list(rows[0]), [list(row.values()) for row in rows])
            for name, rows in found.items()
            if rows
        ]
        notes = [f"Python {sys.version.split()[0]}"]
        notes += [] if found["hosts"] else ["No host is set to receive patient data."]
        shared.out.print(Report("Curbside on this machine", notes, tables=tables).terminal())
    if problems:
        raise ModelError("\n".join(problems))


@panel.command()
def save(
    data: shared.DataArgument,
    folder: Annotated[Path, typer.Option("--out", help="Where to write a file for each model.")],
    split: shared.SplitOption = None,
    questions: shared.QuestionsOption = None,
    limit: shared.LimitOption = None,
    seed: shared.SeedOption = 0,
    allow_remote: shared.RemoteOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Run the panel on a data set, one model at a time, and save its predictions for use without the models."""
    from curbside.engine.panel import prefetch
    from curbside.evaluation.data import as_dataset

    settings = shared.settings(config, allow_remote)
    shared.check_writable(folder / "predictions")
    dataset = as_dataset(data, split, settings).only(shared.comma_list(questions)).sample(limit, seed)
    files = prefetch(dataset.cases, settings, folder.absolute())
    members = [
        f"{{ model = 'saved:{file}', weight = {m.weight:g} }}" for file, m in zip(files, settings.panel, strict=True)
    ]
    print(f"# To use them, put this in curbside.toml:\npanel = [{', '.join(members)}]")
