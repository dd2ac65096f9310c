"""`atlas`."""

from typing import Annotated

import typer

from curbside.cli import shared
from curbside.errors import InputError

app = typer.Typer(
    help="Keep labelled images, to be shown as look-alikes when a consult asks for them.", no_args_is_help=True
)


@app.command()
def add(
    data: shared.DataArgument,
    name: Annotated[str | None, typer.Option(help="The collection's name. Default: the data's.")] = None,
    split: Annotated[str | None, typer.Option(help="Default: every case, else the train split.")] = None,
    limit: shared.LimitOption = None,
    label: shared.LabelOption = None,
    finding: shared.FindingOption = None,
    specialty: shared.SpecialtyOption = None,
    uncertain: shared.UncertainOption = "skip",
    blank: shared.BlankOption = None,
    config: shared.ConfigOption = None,
) -> None:
    """Add labelled images. A copy of each is kept in the home."""
    from curbside.evaluation.data import as_dataset
    from curbside.knowledge_base.atlas import Atlas
    from curbside.reports.progress import progress
    from curbside.tools import Toolkit
    from curbside.tools.look_alikes import add_case

    tools = Toolkit(shared.settings(config, allow_remote=True))
    labels = shared.labels(label, finding, specialty, uncertain, blank)
    dataset = as_dataset(data, split, tools.config, prefer=("all", "train"), labels=labels).sample(limit)
    atlas, added, skipped = Atlas(tools.config.home), 0, []
    for case in progress(dataset.cases, len(dataset.cases), "Images"):
        try:
            count = add_case(tools, atlas, case, name or dataset.name)
            skipped += [] if count else [f"Case {case.id} has no label, or no usable image."]
            added += count
        except InputError as error:
            skipped.append(str(error))
    done = f"Added {added} images. `curbside consult --look-alikes 3` shows the nearest."
    shared.out.print(*dataset.notes(), *skipped, done, sep="\n", markup=False)
    if skipped:
        raise typer.Exit(1)


@app.command("list")
def list_collections(as_json: shared.JsonOption = False, config: shared.ConfigOption = None) -> None:
    """List the collections."""
    from curbside.knowledge_base.atlas import Atlas
    from curbside.reports.terminal import table

    found = Atlas(shared.settings(config).home).collections()
    if as_json:
        shared.print_json(found)
    else:
        shared.out.print(table(["collection", "specialty", "images"], [list(row.values()) for row in found]))


@app.command()
def remove(name: Annotated[str, typer.Argument(help="The collection.")], config: shared.ConfigOption = None) -> None:
    """Remove a collection, with its images."""
    from curbside.purge import remove_collection

    if not (count := remove_collection(shared.settings(config), name)):
        raise InputError(f"The atlas has no collection {name!r}. `curbside atlas list` shows them.")
    shared.out.print(f"Removed {count} images.")
