"""`stress`."""

from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.cli.shared import comma_list


def stress(
    data: shared.DataArgument,
    target: Annotated[
        list[str] | None,
        typer.Option(
            help="graph (the default), graph-no-guard, vote, model, hf:NAME, openai:MODEL@URL, or your own "
            "module:attr. Several may be given."
        ),
    ] = None,
    suite: Annotated[
        str | None,
        typer.Option(
            help="Any of modality, distractors, styles, order and noise; or text, the cheap part of modality."
        ),
    ] = None,
    split: shared.SplitOption = None,
    questions: shared.QuestionsOption = None,
    limit: shared.LimitOption = None,
    seed: shared.SeedOption = 0,
    max_nfr: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 1 if misleading text flips more than this share.")
    ] = None,
    defences: Annotated[
        bool, typer.Option("--defences", help="Add the two prompt-only defences as baselines.")
    ] = False,
    repeats: Annotated[int, typer.Option(min=1, help="How many cases the noise suite runs twice.")] = 10,
    pool: Annotated[Path | None, typer.Option(help="Draw distractors from your own reports, in JSON Lines.")] = None,
    writer: Annotated[str | None, typer.Option(help="Have this model write the distractors.")] = None,
    bootstrap: Annotated[str, typer.Option(help="clustered, or the context paper's own: paper.")] = "clustered",
    text_only: shared.TextOnlyOption = False,
    export: Annotated[Path | None, typer.Option(help="Also write the perturbed cases here, as JSON Lines.")] = None,
    folder: shared.OutOption = None,
    dry_run: shared.DryRunOption = False,
    retry_failed: shared.RetryOption = False,
    label: shared.LabelOption = None,
    finding: shared.FindingOption = None,
    specialty: shared.SpecialtyOption = None,
    uncertain: shared.UncertainOption = "skip",
    blank: shared.BlankOption = None,
    scheduler: shared.SchedulerOption = None,
    allow_remote: shared.RemoteOption = False,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Stress-test an agent with misleading context."""
    from curbside.evaluation.stress.run import stress

    if export:
        shared.check_writable(export, data, *filter(None, [pool]))
    run = stress(
        data,
        comma_list(",".join(target or ["graph"])),
        suites=comma_list(suite),
        split=split,
        questions=comma_list(questions),
        limit=limit,
        seed=seed,
        max_nfr=max_nfr,
        defences=defences,
        repeats=repeats,
        pool=pool,
        writer=writer,
        bootstrap=bootstrap,
        text_only=text_only,
        export=export,
        out=folder,
        dry_run=dry_run,
        retry_failed=retry_failed,
        labels=shared.labels(label, finding, specialty, uncertain, blank),
        scheduler=scheduler,
        config=shared.settings(config, allow_remote),
    )
    shared.show_run(run, as_json)
    if run.summary.get("passed") is False:
        shared.err.print(f"Failed --max-nfr {max_nfr}: {'; '.join(run.summary['breaches'])}", markup=False)
        raise typer.Exit(1)
