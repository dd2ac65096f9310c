"""`stress`."""

from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.cli.shared import comma_list
from curbside.stress_tests.options import StressOptions


@shared.with_flags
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
    as_json: shared.JsonOption = False,
    *,
    options: StressOptions,
) -> None:
    """Stress-test an agent with misleading context."""
    from curbside.stress_tests.run import stress

    inputs = [data, Path(options.pool)] if options.pool else [data]
    for output in filter(None, [options.export, options.junit, options.markdown]):
        shared.check_writable(Path(output), *inputs)
    suites = comma_list(suite) + comma_list(perturbation)
    run = stress(data, comma_list(target or "graph"), suites=suites, options=options)
    shared.show_run(run, as_json)
    if run.summary.get("passed") is False:
        shared.err.print(f"Failed: {'; '.join(run.summary['breaches'][:3])}", markup=False, emoji=False)
        raise typer.Exit(1)
