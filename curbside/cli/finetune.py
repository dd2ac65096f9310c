"""`finetune` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from curbside.cli import shared
from curbside.cli.shared import comma_list
from curbside.engine.options import DataOptions


def finetune(
    data: Annotated[list[Path], typer.Argument(help="One data set or several, each a folder or a file of cases.")],
    folder: Annotated[Path, typer.Option("--out", help="The run's folder. The tuned model is OUT/model.")],
    model: Annotated[str | None, typer.Option(help="Default: the panel's first.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Train every weight, and not a LoRA adapter.")] = False,
    rank: int = 8,
    alpha: int = 16,
    dropout: float = 0.05,
    learning_rate: float = 1e-4,
    batch: Annotated[int, typer.Option(help="The effective batch size.")] = 32,
    epochs: float = 3,
    save_steps: Annotated[int, typer.Option(help="Steps between checkpoints.")] = 50,
    questions: shared.QuestionsOption = None,
    limit: shared.LimitOption = None,
    held_out: Annotated[int, typer.Option(min=1, help="How many held-out cases to score before and after.")] = 200,
    seed: shared.SeedOption = 0,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Fine-tune a panel member. The same command resumes a killed run."""
    from pydantic import ValidationError

    from curbside.errors import invalid
    from curbside.finetuning.recipe import Recipe
    from curbside.finetuning.run import finetune

    try:
        recipe = Recipe(
            full=full,
            rank=rank,
            alpha=alpha,
            dropout=dropout,
            learning_rate=learning_rate,
            batch=batch,
            epochs=epochs,
            save_steps=save_steps,
            seed=seed,
        )
    except ValidationError as error:
        raise invalid("the command line", error) from None
    run = finetune(
        data,
        folder,
        model=model,
        recipe=recipe,
        questions=comma_list(questions),
        limit=limit,
        held_out=held_out,
        config=shared.settings(config),
    )
    shared.show_run(run, as_json)


@shared.with_flags
def compare(
    data: shared.DataArgument,
    tuned: Annotated[str, typer.Option(help="The tuned panel, separated by commas.")],
    base: Annotated[str | None, typer.Option(help="The base panel. Default: the settings' own.")] = None,
    dry_run: shared.DryRunOption = False,
    scheduler: shared.SchedulerOption = None,
    as_json: shared.JsonOption = False,
    *,
    options: DataOptions,
) -> None:
    """Run the agents paper's six configurations: direct, reasoning layer and agentic RAG, each base and tuned."""
    from curbside.evaluation.configurations import compare_configurations

    given: dict[str, Any] = vars(options) | {"dry_run": dry_run, "scheduler": scheduler}
    shared.show_run(compare_configurations(data, comma_list(tuned), comma_list(base), **given), as_json)
