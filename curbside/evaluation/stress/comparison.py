"""The agents side by side."""

from typing import Any

from curbside.evaluation.rows import Row
from curbside.reports.document import Document


def add_comparison(summary: dict[str, Any], document: Document, rows: list[Row], seed: int) -> None:
    return
