"""`probe`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from curbside.cli import shared
from curbside.cli.shared import comma_list

app = typer.Typer(help="Fit, evaluate and list probes.", no_args_is_help=True)
Model = Annotated[str | None, typer.Option(help="The model whose states are read. Default: the panel's first.")]
OpenEnded = Annotated[
    bool, typer.Option("--open-ended", help="A benchmark's open questions, for the correctness probe.")
]


@app.command()
def fit(
    data: shared.DataArgument,
    split: Annotated[str | None, typer.Option(help="Default: train, else every case.")] = None,
    questions: shared.QuestionsOption = None,
    features: Annotated[
        str | None,
        typer.Option(
            help="Any of states (the default), vision, encoder, pooled and history; "
            "or patches alone, for an attention probe with maps."
        ),
    ] = None,
    model: Model = None,
    layers: Annotated[int, typer.Option(min=1, help="Combine this many of each source's best layers.")] = 1,
    name: Annotated[
        str | None, typer.Option(help="Default: the data set's. A probe of the same name is replaced.")
    ] = None,
    limit: shared.LimitOption = None,
    seed: shared.SeedOption = 0,
    text_only: shared.TextOnlyOption = False,
    open_ended: OpenEnded = False,
    folder: Annotated[Path | None, typer.Option("--out", help="Save here, where consults will not look.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the data and say what would be fitted; run nothing.")
    ] = False,
    label: shared.LabelOption = None,
    finding: shared.FindingOption = None,
    specialty: shared.SpecialtyOption = None,
    uncertain: shared.UncertainOption = "skip",
    blank: shared.BlankOption = None,
    region: Annotated[str | None, typer.Option(help="What the images show, such as limb.")] = None,
    group: Annotated[str | None, typer.Option(help="Keep rows that agree in this column in one fold.")] = None,
    boxes: Annotated[Path | None, typer.Option(help="For patches: a table of boxes around the findings.")] = None,
    framing: Annotated[
        Literal["standard-film", "stretched-film", "photo"] | None,
        typer.Option(help="For patches. Default: standard-film if grey, else photo. Limbs suit stretched-film."),
    ] = None,
    views: Annotated[int, typer.Option(min=1, help="For patches: views of each image, all but one distorted.")] = 1,
    repeats: Annotated[int, typer.Option(min=1, help="For patches: deal the folds this many times.")] = 1,
    scheduler: shared.SchedulerOption = None,
    allow_remote: shared.RemoteOption = False,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Fit a probe for each of a data set's questions. They join every later consult."""
    from curbside.fitting.linear import fit_probes

    run = fit_probes(
        data,
        split=split,
        questions=comma_list(questions),
        features=comma_list(features),
        model=model,
        layers=layers,
        name=name,
        limit=limit,
        seed=seed,
        text_only=text_only,
        open_ended=open_ended,
        out=folder,
        labels=shared.labels(label, finding, specialty, uncertain, blank, region, group),
        boxes=boxes,
        framing=framing,
        views=views,
        repeats=repeats,
        dry_run=dry_run,
        scheduler=scheduler,
        config=shared.settings(config, allow_remote),
    )
    shared.show_run(run, as_json)


@app.command("eval")
def evaluate(
    data: shared.DataArgument,
    probe: Annotated[
        str | None, typer.Option(help="Score this fitted probe, by name or file, instead of fitting.")
    ] = None,
    split: shared.SplitOption = None,
    questions: shared.QuestionsOption = None,
    model: Model = None,
    baselines: Annotated[bool, typer.Option("--baselines", help="Against free text and option likelihood.")] = False,
    controls: Annotated[
        bool, typer.Option("--controls", help="Blank images, shuffled images, shuffled labels.")
    ] = False,
    order: Annotated[bool, typer.Option("--order", help="The right option first, last and anywhere.")] = False,
    sample_efficiency: Annotated[bool, typer.Option("--sample-efficiency", help="With fewer examples.")] = False,
    mlp: Annotated[bool, typer.Option("--mlp", help="A small MLP on the same layer.")] = False,
    few_shot: Annotated[int, typer.Option(min=0, max=8, help="Prompt with this many worked examples.")] = 0,
    transfer: Annotated[Path | None, typer.Option(help="Also score on this other data set.")] = None,
    compare: Annotated[str | None, typer.Option(help="Also probe this other model.")] = None,
    open_ended: OpenEnded = False,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Fit on this many cases and test on half as many. Default: 1,000.")
    ] = None,
    seed: shared.SeedOption = 0,
    folder: shared.OutOption = None,
    scheduler: shared.SchedulerOption = None,
    allow_remote: shared.RemoteOption = False,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Run the probing paper's method, with accuracy by layer and any of its analyses; or score a fitted probe."""
    from curbside.fitting.paper.analyses import Analyses
    from curbside.fitting.paper.study import score_probe, study

    settings = shared.settings(config, allow_remote)
    wanted = Analyses(baselines, controls, order, sample_efficiency, mlp, few_shot, transfer, compare)
    if probe:
        run = score_probe(probe, data, split, model, wanted, limit, seed, settings)
    else:
        run = study(
            data,
            wanted,
            split=split,
            questions=comma_list(questions),
            model=model,
            open_ended=open_ended,
            limit=limit,
            seed=seed,
            out=folder,
            scheduler=scheduler,
            config=settings,
        )
    shared.show_run(run, as_json)


@app.command("list")
def list_probes(as_json: shared.JsonOption = False, config: shared.ConfigOption = None) -> None:
    """List the probes that consults use, with their limits."""
    from curbside.fitting.linear import cards_table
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
