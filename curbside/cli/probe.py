"""`probe`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.cli.shared import comma_list
from curbside.errors import InputError
from curbside.fitting.options import FitOptions, StudyOptions

app = typer.Typer(help="Fit, evaluate, list and remove probes.", no_args_is_help=True)


@app.command()
@shared.with_flags
def fit(
    data: shared.DataArgument,
    region: Annotated[str | None, typer.Option(help="What the images show, such as limb.")] = None,
    group: Annotated[str | None, typer.Option(help="Keep rows that agree in this column in one fold.")] = None,
    as_json: shared.JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Fit a probe for each of a data set's questions. They join every later consult."""
    from curbside.fitting.run import fit_probes

    labels = options.labels and replace(options.labels, region=region, group=options.labels.group or group)
    shared.show_run(fit_probes(data, options=options, labels=labels), as_json)


@app.command("eval")
@shared.with_flags
def evaluate(
    data: shared.DataArgument,
    probe: Annotated[
        str | None, typer.Option(help="Score this fitted probe, by name or file, instead of fitting.")
    ] = None,
    as_json: shared.JsonOption = False,
    *,
    options: StudyOptions,
) -> None:
    """Run the probing paper's method, with accuracy by layer and any of its analyses; or score a fitted probe."""
    from curbside.evaluation.fitted_probe import score_probe
    from curbside.fitting.paper.study import study

    if probe and options.has_analyses:
        raise InputError("The analyses fit probes of their own. Run them without --probe.")
    run = score_probe(probe, data, options.model, options) if probe else study(data, options=options)
    shared.show_run(run, as_json)


@app.command("list")
def list_probes(as_json: shared.JsonOption = False, config: shared.ConfigOption = None) -> None:
    """List the probes that consults use, with their limits."""
    from curbside.fitting.run import cards_table
    from curbside.probing.store import ProbeStore
    from curbside.reports.document import Report

    store = ProbeStore(shared.settings(config))
    cards = [probe.card for probe in store.probes()]
    if as_json:
        shared.print_json([card.model_dump() for card in cards])
        return
    warnings = store.problems + [f"{card.name}: {warning}" for card in cards for warning in card.warnings]
    shared.out.print(
        Report("Probes", [f"{c.name}: {c.limits}" for c in cards], warnings, [cards_table(cards)]).terminal()
    )


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="As `probe list` shows it.")], config: shared.ConfigOption = None
) -> None:
    """Delete a probe that was fitted in this home."""
    from curbside.probing.store import ProbeStore

    ProbeStore(shared.settings(config)).remove(name)
    shared.out.print(f"Removed {name}.", markup=False)


@app.command()
def rebuild(
    data: Annotated[Path, typer.Argument(help="A folder that holds pad-ufes-20, vqa-rad, nih-cxr14 and fracatlas.")],
    folder: Annotated[Path, typer.Option("--out", help="Where to write them.")],
    only: Annotated[str | None, typer.Option(help="Some of lesion, kind, chest, fracture and check.")] = None,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Rebuild the probes that ship with the package."""
    from curbside.fitting.rebuilding.run import rebuild

    shared.show_run(rebuild(data, folder, shared.settings(config), comma_list(only)), as_json)
