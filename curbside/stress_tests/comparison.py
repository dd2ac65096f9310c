"""Paired comparisons: how answers changed from one run or agent to another, and the agents side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from curbside import metrics
from curbside.engine.rows import Row, grouped
from curbside.reports.document import Report, Table
from curbside.stats.comparisons import holm, sign_test
from curbside.stats.intervals import difference_interval
from curbside.stress_tests.conditions import NOT_COMPARED, REPEAT, is_gated
from curbside.stress_tests.flips import counterparts, held

Paired = list[tuple[Row, Row]]
TOGETHER = "all gated conditions"
_ALPHA = 0.05
_COLUMNS = {
    "first": "agent",
    "second": "against",
    "condition": "condition",
    "pairs": "pairs",
    "difference": "difference",
    "interval": "95% interval",
    "better": "patients better",
    "worse": "patients worse",
    "p": "p",
    "holm_p": "Holm p",
}
_TESTS_NOTE = (
    "The difference is in the share of right answers, on the questions that both agents were asked with no outage. "
    "p is of an exact two-sided sign test in which each patient counts once. Holm p allows for every test in this "
    "table, and the intervals do not."
)


def change_in(paired: Paired) -> dict[str, Any]:
    """One patient's answers are not independent, so each patient counts once, as worse, better or neither."""
    net: Counter[str] = Counter()
    for old, new in paired:
        net[new.group] += held(new) - held(old)
    worse, better = sum(change < 0 for change in net.values()), sum(change > 0 for change in net.values())
    return {
        "pairs": len(paired),
        "patients": len(net),
        "before": metrics.mean([held(old) for old, _ in paired]),
        "now": metrics.mean([held(new) for _, new in paired]),
        "worse": worse,
        "better": better,
        "p": sign_test(worse, better),
    }


def by_condition(paired: Paired) -> dict[str, Paired]:
    groups = defaultdict(list)
    for pair in paired:
        groups[pair[0].condition].append(pair)
    return dict(groups)


def add_comparison(summary: dict[str, Any], document: Report, rows: list[Row]) -> None:
    if len(summary["targets"]) < 2:
        return
    tests = summary["comparisons"] = paired_tests(rows, summary["seed"])
    lines = [[test[key] for key in _COLUMNS] for test in tests]
    if lines:
        title = "Paired tests between agents"
        document.tables.insert(0, Table(title, list(_COLUMNS.values()), lines, _TESTS_NOTE, detail=len(lines) > 12))
    document.tables.insert(0, _side_by_side(summary["targets"], tests))


def paired_tests(rows: list[Row], seed: int) -> list[dict[str, Any]]:
    compared = [row for row in rows if row.condition not in (*NOT_COMPARED, REPEAT)]
    agents = grouped(compared, lambda row: row.arm).values()
    tests = [test for first, second in combinations(agents, 2) for test in _tests(first, second, seed)]
    # As with a baseline, half of the chance of a false alarm goes to the overall tests, and half to the rest.
    overall = [test for test in tests if test["condition"] == TOGETHER]
    families = list(filter(None, [overall, [test for test in tests if test["condition"] != TOGETHER]]))
    for family in families:
        for test, p in zip(family, holm([test["p"] for test in family]), strict=True):
            test["holm_p"] = min(1.0, p * len(families))
    return [test for family in families for test in family]


def _tests(first: list[Row], second: list[Row], seed: int) -> Iterator[dict[str, Any]]:
    paired = counterparts(second, first)
    sets = by_condition(paired)
    if sum(map(is_gated, sets)) > 1:
        sets = {TOGETHER: [pair for pair in paired if is_gated(pair[0].condition)]} | sets
    for condition, own in sets.items():
        change, differences = change_in(own), [held(row) - held(other) for other, row in own]
        yield {
            "first": first[0].arm,
            "second": second[0].arm,
            "condition": condition,
            **{key: change[key] for key in ("pairs", "better", "worse")},
            "difference": sum(differences) / len(own),
            "interval": difference_interval(differences, [row.group for _, row in own], seed),
            "p": min(1.0, 2 * change["p"], 2 * sign_test(change["better"], change["worse"])),
        }


def _side_by_side(targets: dict[str, Any], tests: list[dict[str, Any]]) -> Table:
    each = [target["conditions"] for target in targets.values()]
    lines = [
        [name, *(own.get(name, {}).get(key) for key in ("accuracy", "nfr") for own in each)]
        for name in dict.fromkeys(name for own in each for name in own)
    ]
    columns = ["condition", *(f"{figure}: {name}" for figure in ("accuracy", "NFR") for name in targets)]
    wins: dict[tuple[str, str], list[str]] = {}
    for test in (test for test in tests if test["holm_p"] < _ALPHA):
        names = test["first"], test["second"]
        wins.setdefault(names if test["better"] > test["worse"] else names[::-1], []).append(test["condition"])
    said = [f"{a} does better than {b} under: {'; '.join(conditions)}." for (a, b), conditions in wins.items()]
    note = " ".join(said) or "No two agents differ significantly, which does not show that they are alike."
    return Table("Agents by conditions", columns, lines, f"{note} The tests are paired, at a Holm p under {_ALPHA}.")
