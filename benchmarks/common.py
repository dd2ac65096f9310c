"""What the benchmarks share: the data, the default consult, and how a figure is printed."""

import csv
import json
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from curbside import Case, Config, Result
from curbside.cases.results import Impression
from curbside.graph import Consultant
from curbside.stats.ranking import auroc, auroc_interval

DATA = Path(os.environ.get("CURBSIDE_DATA", "data"))
URGENCIES = ["routine", "review", "emergency"]


@cache
def consultant() -> Consultant:
    return Consultant(Config(profile="cpu", retrieval=False))


def consult(case: Case | dict[str, Any]) -> Result:
    return consultant().consult(case)


def impression(result: Result) -> Impression:
    assert result.impression
    return result.impression


def gold(case: Case, question_id: str) -> str:
    return next(question.gold[0] for question in case.questions if question.id == question_id)


def csv_rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / name).read_text(encoding="utf-8").splitlines()))


def json_lines(name: str) -> list[dict[str, Any]]:
    return list(map(json.loads, (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()))


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def share(values: Iterable[Any]) -> str:
    hits = [bool(value) for value in values]
    return f"{sum(hits):,}/{len(hits):,} ({sum(hits) / max(1, len(hits)):.0%})"


def area(scores: Sequence[float], present: Sequence[bool]) -> str:
    found = auroc(np.array(scores), np.array(present))
    low, high = auroc_interval(found, sum(present), len(present) - sum(present))
    return f"{found:.3f} ({low:.2f}–{high:.2f})"


def triage(groups: dict[str, list[tuple[Result, bool]]]) -> None:
    """How results sort the well from the sick. Each comes with whether its patient is sick."""
    rows = []
    for name, results in groups.items():
        tops, sick = [impression(result) for result, _ in results], np.array([own for _, own in results])
        routine = np.array([top.urgency == "routine" for top in tops])
        places = np.array([URGENCIES.index(top.urgency) + (top.priority or 0) / 2 for top in tops])
        rows.append([name, share(routine[~sick]), share(routine[sick]), f"{auroc(places, sick):.2f}"])
    table(["Cases", "Well, and routine", "Sick, and routine", "AUROC of the list's order"], rows)


def grades(subject: str, graded: list[tuple[str | None, bool]]) -> None:
    parts = []
    for grade in ("likely", "possible", "unlikely", "not seen"):
        parts.append(f"{share(present for given, present in graded if given == grade)} graded `{grade}`")
    print(f"{subject} is there in {', '.join(parts[:-1])} and {parts[-1]}.")


def in_a_box(point: Sequence[float], boxes: Iterable[Sequence[float]]) -> bool:
    return any(left <= point[0] <= right and top <= point[1] <= bottom for left, top, right, bottom in boxes)
