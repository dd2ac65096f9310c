"""`kb`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curbside.cli import shared
from curbside.cli.shared import err, out, print_json
from curbside.errors import InputError

if TYPE_CHECKING:
    from curbside.knowledge_base import KnowledgeBase

app = typer.Typer(help="Manage and search the knowledge base.", no_args_is_help=True)
Collection = Annotated[
    str | None, typer.Option("--collection", "--specialty", help="A specialty. Default: all of them.")
]


def _open(config: Path | None, collection: str | None = None) -> tuple["KnowledgeBase", str | None]:
    from curbside.knowledge_base import KnowledgeBase
    from curbside.specialties import Catalog

    settings = shared.settings(config)
    return KnowledgeBase(settings), collection and Catalog(settings.specialties).get(collection).name


@app.command()
def add(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Files and folders: Markdown, text, HTML, PDF, DOCX, CSV, JSON Lines, Parquet, XML."),
    ],
    collection: Collection = None,
    licence: Annotated[str, typer.Option("--licence", "--license", help="Shown with their citations.")] = "",
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Add documents. An unchanged file is left alone, and an edited one replaces its passages."""
    from curbside.reports.progress import progress
    from curbside.reports.terminal import plain

    knowledge, collection = _open(config, collection)
    tally = knowledge.add(paths, collection or "", licence, progress)
    for problem in tally.problems + tally.unread:
        err.print(plain(f"Warning: {problem}"), soft_wrap=True)
    if not tally.added + tally.replaced + tally.unchanged:
        raise InputError(f"{paths[0]}: nothing could be added. Give files of the kinds in `curbside kb add --help`.")
    if as_json:
        print_json(asdict(tally))
    else:
        out.print(
            f"Files: {tally.added} added, {tally.replaced} replaced, {tally.unchanged} unchanged. New "
            f"passages: {tally.passages}."
        )


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="medlineplus")],
    url: Annotated[str | None, typer.Option(help="A mirror of its download page, or of its topics file.")] = None,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Download a public reference and add it."""
    from curbside.knowledge_base import medlineplus

    if name.casefold() != "medlineplus":
        raise InputError(f"{name!r} cannot be fetched. The one known reference is medlineplus.")
    add([medlineplus.fetch(_open(config)[0].folder, url or medlineplus.INDEX)], as_json=as_json, config=config)
    err.print(medlineplus.CREDIT)


@app.command()
def search(
    query: str,
    count: Annotated[int, typer.Option("--count", "--limit", "-k", min=1, max=100, help="The most passages.")] = 5,
    collection: Collection = None,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Search as the agents do."""
    from curbside.reports.terminal import plain

    knowledge, collection = _open(config, collection)
    hits = knowledge.search(query, count, collection)
    if problem := knowledge.problem():
        err.print(plain(f"Warning: {problem}"))
    if as_json:
        print_json([hit.model_dump() for hit in hits])
        return
    for hit in hits:
        origin = ", ".join(filter(None, [hit.source, f"page {hit.page}" if hit.page else "", hit.licence]))
        out.print(plain(hit.heading, "bold"), plain(hit.text), plain(origin, "dim"), "", sep="\n")
    out.print("" if hits else "Nothing relevant was found.\n", end="")


@app.command("list")
def list_documents(as_json: shared.JsonOption = False, config: shared.ConfigOption = None) -> None:
    """List the documents that were added."""
    from curbside.reports.terminal import table

    documents = _open(config)[0].library.documents()
    if as_json:
        print_json(documents)
    elif documents:
        rows = [(each["path"], each["collection"] or "all", each["passages"]) for each in documents]
        out.print(table(["file", "collection", "passages"], rows))
    else:
        out.print("Only the starter glossary, which is model-written. Add documents with `curbside kb add`.")


@app.command()
def remove(
    names: Annotated[list[str] | None, typer.Argument(help="Files or folders, as they were added.")] = None,
    collection: Collection = None,
    config: shared.ConfigOption = None,
) -> None:
    """Remove documents, or a whole collection. The files themselves are not touched."""
    if not names and not collection:
        raise InputError("Name the files to remove, or a --collection.")
    knowledge, collection = _open(config, collection)
    out.print(f"Files removed: {knowledge.remove(names or [], collection)}.")


@app.command()
def rebuild(config: shared.ConfigOption = None) -> None:
    """Embed every passage again, as is needed after a change of embedder."""
    from curbside.reports.progress import progress

    knowledge = _open(config)[0]
    knowledge.rebuild(progress)
    out.print(f"The index now uses {knowledge.embedder}.", markup=False)
