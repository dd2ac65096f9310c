"""The agents side by side."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from curbside.engine.rows import Row, grouped
from curbside.metrics.inference import difference_interval, sign_test
from curbside.reports.document import Report, Table
from curbside.stress_tests.baseline import NOT_COMPARED, change_in
from curbside.stress_tests.conditions import REPEAT, is_gated
from curbside.stress_tests.flips import held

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


def add_comparison(summary: dict[str, Any], document: Report, rows: list[Row], seed: int) -> None:
    """Each target beside itself at other times, and beside the others if there are any."""
    if len(summary["targets"]) < 2:
        return
    tests = summary["comparisons"] = paired_tests(rows, seed)
    lines = [[test[key] for key in _COLUMNS] for test in tests]
    paired = Table("Paired tests between agents", list(_COLUMNS.values()), lines, _TESTS_NOTE, detail=len(lines) > 12)
    document.tables[:0] = [_by_condition(summary["targets"], tests), *[paired] * bool(lines)]


def paired_tests(rows: list[Row], seed: int) -> list[dict[str, Any]]:
    from statsmodels.stats.multitest import multipletests  # this import is slow

    compared = [row for row in rows if not row.outages and row.condition not in (*NOT_COMPARED, REPEAT)]
    agents = grouped(compared, lambda row: row.arm).values()
    tests = [test for first, second in combinations(agents, 2) for test in _tests(first, second, seed)]
    # As with a baseline, half of the chance of a false alarm goes to the overall tests, and half to the rest.
    overall = [test for test in tests if test["condition"] == TOGETHER]
    families = list(filter(None, [overall, [test for test in tests if test["condition"] != TOGETHER]]))
    for family in families:
        for test, p in zip(family, multipletests([test["p"] for test in family], method="holm")[1], strict=True):
            test["holm_p"] = min(1.0, float(p) * len(families))
    return [test for family in families for test in family]


def _tests(first: list[Row], second: list[Row], seed: int) -> Iterator[dict[str, Any]]:
    others = {(row.condition, *row.key): row for row in second}
    paired = [(other, row) for row in first if (other := others.get((row.condition, *row.key)))]
    sets: dict[str, list[tuple[Row, Row]]] = {}
    for pair in paired:
        sets.setdefault(pair[0].condition, []).append(pair)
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


def _by_condition(targets: dict[str, Any], tests: list[dict[str, Any]]) -> Table:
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
