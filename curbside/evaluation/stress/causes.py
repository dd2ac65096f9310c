"""Why the flips happened."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curbside.evaluation.execution import Job
from curbside.evaluation.rows import Row
from curbside.evaluation.runner import Runner
from curbside.reports.document import Document


def add_causes(
    summary: dict[str, Any],
    document: Document,
    rows: list[Row],
    jobs: Sequence[Job],
    runner: Runner,
    folder: Path,
    budget: int | None,
    concurrency: int,
) -> None:
    raise NotImplementedError
