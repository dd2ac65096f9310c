"""An evaluation's figures, as data and as a report."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from curbside import metrics
from curbside.datasets import Dataset
from curbside.engine.failures import dead_models, failure_warnings, failures
from curbside.engine.planning import describe_dataset
from curbside.engine.rows import Row, grouped
from curbside.engine.run_folder import CaseRecord
from curbside.evaluation import leakage
from curbside.metrics import clinical
from curbside.metrics.grouping import by_question, grouped_by, subgroup_names
from curbside.metrics.paired import compare
from curbside.reports import plots
from curbside.reports.document import Report, Table
from curbside.stats.calibration import reliability
from curbside.stats.intervals import Interval

_MOST_QUESTIONS = 20
_HEADINGS = {
    "macro_f1": "macro-F1",
    "auroc": "AUROC",
    "coverage": "coverage",
    "accuracy_when_answered": "when answered",
    "brier": "Brier",
    "ece": "ECE",
    "failed": "failed",
}


def _form(row: Row) -> str:
    if not row.options:
        return "open-ended"
    return "multi-answer" if row.max_answers > 1 else "binary" if len(row.options) == 2 else "multiclass"


def _breakdowns(rows: Sequence[Row], columns: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The scores within each type of question, each form, and each value of these columns."""
    values = {"type": [row.type for row in rows], "form": list(map(_form, rows))}
    values |= {column: subgroup_names((row.metadata for row in rows), column) for column in columns}
    return {
        name: {value: metrics.scores(part) for value, part in grouped_by(rows, own).items()}
        for name, own in values.items()
    }


def summarise(
    dataset: Dataset, records: Sequence[CaseRecord], by: Sequence[str], seed: int
) -> tuple[dict[str, Any], Report]:
    everything = [row for record in records for row in record.answers]
    arms = grouped([row for row in everything if row.gold], lambda row: row.arm)
    scored: dict[str, Any] = {}
    tested: dict[tuple[str, str], dict[str, Any]] = {}
    for arm, rows in arms.items():
        findings = {name: clinical.diagnostic(own, seed=seed) for name, own in _findings(rows).items()}
        tested |= {(arm, name): figures for name, figures in findings.items()}
        scored[arm] = metrics.scores(rows) | {
            "interval": metrics.accuracy_interval(rows, seed),
            "failures": failures(rows),
            "dead_models": dead_models(rows),
            "seconds": sum(record.seconds for record in records if record.arm == arm),
            "by": _breakdowns(rows, by),
            "clinical": findings,
        }
    compared = [{"first": b, "second": a, **compare(arms[b], arms[a], seed)} for a, b in combinations(arms, 2)]
    document = Report(f"Evaluation on {dataset.name}", dataset.notes(), failure_warnings(everything))
    if unlabelled := sum(not row.gold for row in everything):
        document.warnings.append(f"{unlabelled} answers have no gold label. They are in the rows, and in no score.")
    if scored:
        document.warnings += leakage.constant_predictions(everything) + leakage.shortcuts(next(iter(arms.values())))
        document.tables = _tables(scored, compared)
        document.tables += clinical.tables(tested, 0.9, "arm") if tested else []
        document.plots = _plots(scored, compared, arms)
    return describe_dataset(dataset) | {"seed": seed, "arms": scored, "comparisons": compared}, document


def _findings(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Each yes/no question by itself, unless nearly every case has its own."""
    questions = by_question(rows)
    if len(questions) > _MOST_QUESTIONS:
        return {"all yes/no questions": [row for own in questions.values() for row in own]}
    return questions


def _tables(scored: dict[str, Any], compared: list[dict[str, Any]]) -> list[Table]:
    graded = any(s["accuracy"] != s["exact_match"] for s in scored.values())
    headings = ({"accuracy_unpadded": "unpadded", "exact_match": "exact"} if graded else {}) | _HEADINGS
    tables = [
        Table(
            "Scores",
            ["arm", "accuracy", "95% interval", *headings.values()],
            [[arm, s["accuracy"], s["interval"], *(s[name] for name in headings)] for arm, s in scored.items()],
            "Accuracy is on the leaning, with the official partial credit where a question has several answers. "
            "Intervals take one patient's answers together, else one image's.",
        )
    ]
    for name, values in next(iter(scored.values()))["by"].items():
        if len(values) > 1:
            rows = [[v, values[v]["n"], *(s["by"][name][v]["accuracy"] for s in scored.values())] for v in values]
            tables.append(Table(f"Accuracy by {name}", [name, "n", *scored], rows))
            full = [
                [v, arm, *(s["by"][name][v][k] for k in ["accuracy", *headings])]
                for v in values
                for arm, s in scored.items()
            ]
            columns = [name, "arm", "accuracy", *headings.values()]
            tables.append(Table(f"All scores by {name}", columns, full, detail=True))
    if compared:
        columns = ["arm", "against", "difference", "paired 95% interval", "McNemar p", "agreement"]
        rows = [list(comparison.values()) for comparison in compared]
        tables.append(Table("Paired comparisons", columns, rows, detail=len(rows) > 6))
    return tables


def score_plots(arms: dict[str, list[Row]], intervals: Sequence[Interval]) -> list[plots.Plot]:
    """Each arm's accuracy, and its calibration if it gives probabilities."""
    accuracy = [fmean(row.credit for row in rows) for rows in arms.values()]
    made, curves = [plots.bars("Accuracy, with 95% intervals", list(arms), {"": accuracy}, {"": intervals})], {}
    for arm, rows in arms.items():
        if weighed := metrics.with_probabilities(rows):
            bins = reliability([row.confidence for row in weighed], [row.correct for row in weighed])
            curves[arm] = {said: was for said, was, _ in bins}
    if curves:
        made.append(plots.lines("Calibration", "confidence", "accuracy", curves, diagonal=True))
    return made


def _plots(scored: dict[str, Any], compared: list[dict[str, Any]], arms: dict[str, list[Row]]) -> list[plots.Plot]:
    made = score_plots(arms, [s["interval"] for s in scored.values()])
    types = list(next(iter(scored.values()))["by"]["type"])
    if 3 <= len(types) <= 16:
        series = {arm: [s["by"]["type"][name]["accuracy"] for name in types] for arm, s in scored.items()}
        made.append(plots.radar("Accuracy by question type", types, series))
    if len(arms) > 2:
        agree = {frozenset((c["first"], c["second"])): c["agreement"] for c in compared}
        shares = [[agree.get(frozenset((a, b)), 1.0) for b in arms] for a in arms]
        made.append(plots.heatmap("Agreement", list(arms), shares))
    return made
