"""`eval` and `score`."""

from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.cli.shared import comma_list, out, print_json
from curbside.evaluation.options import EvalOptions


@shared.with_flags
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
    sweep: Annotated[list[str] | None, typer.Option(help="SETTING=a,b,c, or `panel`; may be repeated.")] = None,
    as_json: shared.JsonOption = False,
    *,
    options: EvalOptions,
) -> None:
    """Evaluate on a data set. The same command resumes a killed run."""
    from curbside.evaluation.evaluate import evaluate

    swept = {item.partition("=")[0]: comma_list(item.partition("=")[2]) for item in sweep or []}
    shared.show_run(evaluate(data, comma_list(arms), options=options, sweep=swept), as_json)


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
