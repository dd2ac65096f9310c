"""`eval` and `score`."""

from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.cli.shared import comma_list, out, print_json


def evaluate(
    data: shared.DataArgument,
    arms: Annotated[
        str | None,
        typer.Option(
            help="Separated by commas: constant, text-only, likelihood, free-text, single (both), vote, probe, graph, "
            "graph-no-retrieval, graph-no-reflection, graph-no-guard, reasoning-layer, a model's name, or your own "
            "agent as module:attr or a URL."
        ),
    ] = None,
    split: shared.SplitOption = None,
    questions: shared.QuestionsOption = None,
    limit: shared.LimitOption = None,
    seed: shared.SeedOption = 0,
    sweep: Annotated[list[str] | None, typer.Option(help="SETTING=a,b,c, or `panel`; may be repeated.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="Also break scores down by this metadata column.")] = None,
    text_only: shared.TextOnlyOption = False,
    open_ended: Annotated[bool, typer.Option("--open-ended", help="A benchmark's open questions instead.")] = False,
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
    """Evaluate on a data set. The same command resumes a killed run."""
    from curbside.evaluation.evaluate import evaluate

    run = evaluate(
        data,
        comma_list(arms),
        split=split,
        questions=comma_list(questions),
        limit=limit,
        seed=seed,
        sweep={item.partition("=")[0]: comma_list(item.partition("=")[2]) for item in sweep or []},
        by=comma_list(",".join(by or [])),
        text_only=text_only,
        open_ended=open_ended,
        out=folder,
        dry_run=dry_run,
        retry_failed=retry_failed,
        parser=parser,
        judge=judge,
        timeout=timeout,
        concurrency=concurrency,
        restart=restart,
        labels=shared.labels(label, finding, specialty, uncertain, blank),
        scheduler=scheduler,
        config=shared.settings(config, allow_remote),
    )
    shared.show_run(run, as_json)


def score(
    gold: Annotated[Path, typer.Argument(help="A 27-slot answer file, a file of labelled cases, or a data set.")],
    predictions: Annotated[Path, typer.Argument(help="A 27-slot submission, or the output of consult --json.")],
    split: shared.SplitOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Score predictions against gold labels."""
    from curbside.evaluation.scoring import score
    from curbside.reports.document import Report, Table

    scores = score(gold, predictions, split)
    if as_json:
        print_json(scores)
        return
    rows = [("all", scores["accuracy"]), ("all, without padding", scores["accuracy_unpadded"])]
    table = Table(f"{scores['n']} questions", ["question", "accuracy"], rows + list(scores["by_question"].items()))
    missing = [f"{scores['missing']} questions have no prediction, and score nothing."] * bool(scores["missing"])
    out.print(Report("Score", warnings=missing, tables=[table]).terminal())
