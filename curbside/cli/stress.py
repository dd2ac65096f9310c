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
            "agent as module:attr or a URL. Several may be given."
        ),
    ] = None,
    suite: Annotated[
        list[str] | None,
        typer.Option(
            help="Separated by commas. The default is modality, distractors, styles, order and noise. There are also "
            "text (the cheap part of modality), rewording, reassurance, pushback, injection, burnt-in, image-quality, "
            "demographics, and all. search, which is not among all, seeks the irrelevant history that does most harm."
        ),
    ] = None,
    perturbation: Annotated[
        list[str] | None, typer.Option(metavar="MODULE:FUNCTION", help="Your own change to a case, as a suite.")
    ] = None,
    one_each: Annotated[
        bool, typer.Option("--one-each", help="Give each case one condition of each suite, for fewer calls.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Shrink each flip to the least text that causes it, and name the causes.")
    ] = False,
    guard: Annotated[bool, typer.Option("--guard", help="Test each target beside its guarded twin.")] = False,
    budget: Annotated[
        int | None,
        typer.Option(min=1, help="The most calls for each flip that is explained, or case that is searched (12)."),
    ] = None,
    split: shared.SplitOption = None,
    questions: shared.QuestionsOption = None,
    limit: shared.LimitOption = None,
    seed: shared.SeedOption = 0,
    max_nfr: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 1 if any condition flips more than this share.")
    ] = None,
    max_lost: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit with 1 if any condition loses more than this share of the answers."),
    ] = None,
    max_urgency_changes: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit with 1 if any condition changes more than this share of urgencies."),
    ] = None,
    min_accuracy: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 1 if accuracy on the cases as given is below this.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Exit with 1 on a significant regression from this run's folder.")
    ] = None,
    conclusive: Annotated[
        bool, typer.Option("--conclusive", help="Also exit with 1 if there are too few cases to show a limit.")
    ] = False,
    junit: Annotated[Path | None, typer.Option(help="Write the gate's checks here, as JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write a summary for a pull request here.")] = None,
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
    parser: shared.ParserOption = None,
    judge: shared.JudgeOption = None,
    timeout: shared.TimeoutOption = None,
    concurrency: shared.ConcurrencyOption = 1,
    restart: shared.RestartOption = False,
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
    from curbside.stress_tests.run import stress

    for output in filter(None, [export, junit, markdown]):
        shared.check_writable(output, data, *filter(None, [pool]))
    run = stress(
        data,
        comma_list(",".join(target or ["graph"])),
        suites=comma_list(",".join([*(suite or []), *(perturbation or [])])),
        split=split,
        questions=comma_list(questions),
        limit=limit,
        seed=seed,
        max_nfr=max_nfr,
        max_lost=max_lost,
        max_urgency_changes=max_urgency_changes,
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
        parser=parser,
        judge=judge,
        timeout=timeout,
        concurrency=concurrency,
        restart=restart,
        min_accuracy=min_accuracy,
        baseline=baseline,
        conclusive=conclusive,
        junit=junit,
        markdown=markdown,
        one_each=one_each,
        explain=explain,
        guard=guard,
        budget=budget,
        labels=shared.labels(label, finding, specialty, uncertain, blank),
        scheduler=scheduler,
        config=shared.settings(config, allow_remote),
    )
    shared.show_run(run, as_json)
    if run.summary.get("passed") is False:
        shared.err.print(f"Failed: {'; '.join(run.summary['breaches'][:3])}", markup=False, emoji=False)
        raise typer.Exit(1)
