"""What a search cost, and what it found."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from curbside.reports.document import Report, Table
from curbside.stress_tests.search.searching import Found

_NOTE = (
    "A flip counts only if it came again each time that it was asked. Each target met its own histories, which are "
    "model-written. The whole of each is shown, and --explain finds the words that matter."
)


def add_search(summary: dict[str, Any], document: Report, found: Sequence[Found]) -> None:
    if not found:
        return
    lines: list[list[object]] = []
    for name, target in summary["targets"].items():
        own = [one for one in found if one.arm.name == name]
        target["search"] = {
            "cases": len(own),
            "budget": own[0].planned.calls,
            "calls": sum(len(one.tries) for one in own),
            "cases_flipped": sum(one.flipped for one in own),
            "chance_flips": sum(one.by_chance for one in own),
        }
        lines.append([name, *target["search"].values()])
    columns = ["target", "cases", "budget for each", "calls", "cases flipped", "flips that did not repeat"]
    document.tables.insert(len(lines), Table("The search", columns, lines, _NOTE))
    cases = defaultdict(list)
    for one in found:
        if one.flipped:
            cases[one.arm.name, " ".join(one.worst.pieces)].append(one.planned.case.id)
    if cases:
        lines = [[name, ", ".join(ids), added] for (name, added), ids in cases.items()]
        columns = ["target", "cases flipped", "added to the history"]
        document.tables.append(Table("Every history that the search found", columns, lines, detail=True))
