"""`probe eval --probe`: a fitted probe by itself, with its scores on what it accepts and how much it declines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curbside import metrics
from curbside.engine.options import DataOptions
from curbside.engine.planning import Run, default_folder
from curbside.engine.reading import ReaderScorer, unread_warnings
from curbside.engine.rows import Row
from curbside.engine.run_folder import RunFolder
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.data import Data, Splits
from curbside.evaluation.summary import score_plots
from curbside.probing.probe import Probe
from curbside.readers.probe import ProbeReader
from curbside.reports.document import Report, Table
from curbside.text.questions.queries import queries_of
from curbside.tools import Toolkit

_HEADINGS = {
    "accuracy": "accuracy",
    "span": "95% interval",
    "macro_f1": "macro-F1",
    "auroc": "AUROC",
    "ece": "ECE",
    "difference": "less the probe",
    "mcnemar_p": "McNemar p",
}


def score_probe(name: str, data: Data, model: str | None, options: DataOptions) -> Run:
    """`name` may be the path of its file."""
    tools = Toolkit(options.settings)
    probe = tools.probes.get(name)
    _check(probe, name, model)
    text_only = not probe.sources(image=True)
    dataset, seen = leakage.without_seen(Splits(data, options, text_only).chosen(), [probe], tools.catalog)
    labelled = [case for case in dataset.cases if any(question.gold for question in case.questions)]
    cases = [(case, queries_of(case, tools.catalog)) for case in labelled]

    settings = {"data": dataset.fingerprint(), "probe": probe.identity, "seed": options.seed}
    folder = RunFolder(Path(options.out or default_folder("probe", dataset, settings)))
    with folder.open("probe", settings, tools.config.home):
        scorer = ReaderScorer(tools, ProbeReader(probe, tools.features, not text_only), folder.id, text_only=text_only)
        reads = [read for scored in scorer.score(cases) for read in scored if read.row.gold]
        if not reads:
            raise InputError(f"{dataset.name} has no labelled question that probe {name} was fitted for.")
        taken = [read.row for read in reads if read.row.status == "answered"]
        if not taken:
            raise InputError(f"Probe {name} reads none of the examples: {reads[0].row.reason}.")
        scores, declined = method_scores(taken, options.seed), sum(read.declined for read in reads)
        note = f"On the {len(taken)} examples that it accepts. It declined {declined}."
        document = Report(f"Probe {name}", [*dataset.notes(), probe.card.limits])
        document.warnings = probe.card.warnings + seen + unread_warnings(reads)
        document.tables = [methods_table("Scores", {name: scores}, note)]
        document.plots = score_plots({probe.card.name: taken}, [scores["span"]])
        summary = scores | {"declined": declined, "failed": len(reads) - len(taken) - declined}
        summary |= {"warnings": document.warnings, "out": str(folder.path)}
        rows = [read.row for read in reads]
        folder.finish(rows, summary, document)
    return Run(summary, document, folder.path, rows)


def _check(probe: Probe, name: str, model: str | None) -> None:
    if model and model not in (source.model for source in probe.card.sources):
        raise InputError(f"Probe {name} was not fitted on {model}, and cannot read another model's states.")
    if probe.card.target.scope == "open":
        raise InputError(
            "Score a correctness probe through consults: curbside eval DATA --open-ended --arms vote,graph"
        )
    if probe.card.attention:
        raise InputError(f"Score an attention probe with: curbside validate DATA --reader {name}")


def method_scores(rows: Sequence[Row], seed: int) -> dict[str, Any]:
    return metrics.scores(rows) | {"span": metrics.accuracy_interval(rows, seed)}


def methods_table(title: str, methods: dict[str, dict[str, Any]], note: str) -> Table:
    rows = [[name, *map(scores.get, _HEADINGS)] for name, scores in methods.items()]
    return Table(title, ["method", *_HEADINGS.values()], rows, note)
