"""`text`."""

from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared

app = typer.Typer(help="See how a history is read, and teach the reader a wording.", no_args_is_help=True)


@app.command()
def read(
    history: str,
    specialty: Annotated[str, typer.Option(help="Whose findings and form to look for.")] = "radiology",
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Show each segment of a history, what it mentions, and the rule or model behind each mention."""
    from curbside.text.parsing import parse
    from curbside.tools import Toolkit

    tools = Toolkit(shared.settings(config))
    document = parse(history, tools.catalog.get(specialty), tools.text_reader())
    if as_json:
        shared.print_json(document.model_dump(mode="json"))
        return
    for segment in document.segments:
        print(" ".join(segment.text.split()) + (" (not English, and not read)" if segment.foreign else ""))
        for mention in segment.mentions:
            said = [mention.state, *["hedged"] * (not mention.certain), *["earlier"] * mention.earlier]
            by = [mention.by, mention.cue and f'cue "{mention.cue}"', mention.score and f"score {mention.score:g}"]
            name = f"{mention.concept} = {mention.value}" if mention.value else mention.concept
            print(f"  {mention.kind}: {name}; {', '.join(said)} ({', '.join(str(part) for part in by if part)})")


@app.command()
def signs() -> None:
    """List the warning signs that the reader knows."""
    from curbside.text.signs import table

    for title, rows in (("Red flags", table()["red_flags"]), ("Emergencies", table()["emergencies"])):
        print(title, *(f"  {name}: {row['means']}" for name, row in rows.items()), sep="\n")


@app.command()
def fit(
    folder: Annotated[Path, typer.Option("--out", help="Where to write the reader.")],
    examples: Annotated[list[Path] | None, typer.Argument(help="Files or folders of your own examples.")] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Rebuild the reader from the examples that ship and your own. It takes about 25 minutes on two cores."""
    from curbside.fitting.text_card import build_reader

    card = build_reader(folder, examples or [])
    if as_json:
        shared.print_json(card.model_dump(mode="json"))
        return
    print(f"Fitted {card.name} on {card.examples:,} examples. On {card.record['histories']:.0f} held-out histories:")
    print(*(f"  {name}: {share:.1%}" for name, share in card.record.items() if name != "histories"), sep="\n")
    print(f'To use it, set text_reader = "{folder.resolve().as_posix()}" in curbside.toml.')
