"""Each target beside its guarded twin."""

from collections.abc import Sequence
from typing import Any

from curbside.evaluation.arms import Arm
from curbside.evaluation.rows import Row
from curbside.reports.document import Document


def twins(arms: Sequence[Arm]) -> list[Arm]:
    raise NotImplementedError


def add_price(summary: dict[str, Any], document: Document, rows: list[Row], arms: Sequence[Arm]) -> None:
    return
