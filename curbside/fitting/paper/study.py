"""`probe eval`: the probing paper on a data set, or the score of a fitted probe."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from curbside import metrics
from curbside.config import Config, ConfigLike, load_config
from curbside.engine.arms import short
from curbside.engine.planning import Run, default_folder
from curbside.engine.rows import Row, grouped, normal
from curbside.engine.run_folder import RunFolder
from curbside.errors import InputError
from curbside.evaluation import leakage
from curbside.evaluation.evaluate import CUT, Data, as_dataset, train_and_held_out
from curbside.fitting import contamination
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear import SCORES, rows_from, tasks_in
from curbside.fitting.paper.analyses import Analyses, Experiment
from curbside.fitting.tasks import Example, Task, examples_of, for_target
from curbside.metrics.paired import compare
from curbside.probing.matching import labels_for
from curbside.probing.store import ProbeStore
from curbside.readers import Declined
from curbside.readers.probe import ProbeReader
from curbside.reports import plots
from curbside.reports.document import Report, Table
from curbside.reports.progress import progress
from curbside.storage import write_atomically

_PAPER_LIMIT = 1000


def study(
    data: Data,
    wanted: Analyses | None = None,
    *,
    split: str | None = None,
    questions: Sequence[str] = (),
    model: str | None = None,
    open_ended: bool = False,
    limit: int | None = None,
    seed: int = 0,
    out: Path | str | None = None,
    scheduler: str | None = None,
    config: ConfigLike = None,
) -> Run:
    """Fit on train and score on the held-out split. Data with no splits is cut by patient, a quarter held out."""
    config, wanted, limit = load_config(config), wanted or Analyses(), limit or _PAPER_LIMIT
    model, extractor = model or config.panel[0].model, Extractor(config, scheduler)
    fitting, held = train_and_held_out(data, split, questions, seed, config, open_ended=open_ended)
    fitting, held = fitting.sample(limit, seed), held.sample(max(1, limit // 2), seed)
    elsewhere = []
    if wanted.transfer:
        elsewhere = examples_of(
            as_dataset(wanted.transfer, None, config, open_ended=open_ended).sample(max(1, limit // 2), seed),
            extractor.catalog,
        )

    settings = {"data": [fitting.fingerprint(), held.fingerprint()], "model": model, "seed": seed}
    folder = RunFolder(Path(out) if out else default_folder("probe", fitting, settings))
    document = Report(f"Probing {short(model)} on {fitting.name}", fitting.notes()[:1] + held.notes())
    summary: dict[str, Any] = {"model": model, "tasks": {}, "out": str(folder.path)}
    with folder.open("probe", settings, config.home):
        for task in tasks_in(fitting, extractor):
            test = for_target(task.name, task.target, examples_of(held, extractor.catalog), extractor.catalog)
            if task.target.multi or not test.examples:
                document.notes.append(f"{task.name} is left out: it has several answers, or no held-out example.")
                continue
            found = summary["tasks"][task.name] = {}
            if held.split != CUT:
                found["zero_shot"] = contamination.check(extractor, model, task.examples, test.examples, seed)
                document.warnings += [contamination.warning(found["zero_shot"])] * found["zero_shot"]["contaminated"]
            train, test = extractor.with_candidates(task, model, True), extractor.with_candidates(test, model, False)
            found |= _analyse(Experiment(extractor, model, train, test, seed), wanted, elsewhere, document)
        summary["warnings"] = document.warnings
        write_atomically(folder.path / "summary.json", json.dumps(summary, indent=1))
        document.save(folder.path)
    return Run(summary, document, folder.path)


def _analyse(experiment: Experiment, wanted: Analyses, elsewhere: list[Example], document: Report) -> dict[str, Any]:
    name, probe = experiment.train.name, experiment.probe
    layer, rows = int(probe.layers_[0]), {"probe": experiment.rows(probe, experiment.x_test)}
    by_layer = {short(experiment.model): dict(enumerate(probe.layer_accuracy_.tolist()))}
    found: dict[str, Any] = {"layer": layer, "C": float(probe.C_[layer]), "by_layer": by_layer}
    if experiment.train.target.scope == "open":
        found["reranking"] = _reranking(experiment, rows["probe"])
        document.tables.append(
            Table(f"{name}: reranking sampled answers", ["pick", "accuracy"], list(found["reranking"].items()))
        )
        wanted = replace(wanted, baselines=False, order=False, few_shot=0, transfer=None)
    if wanted.baselines:
        rows |= {way: experiment.prompted(way) for way in ("free text", "likelihood")}
    if wanted.few_shot:
        rows[f"{wanted.few_shot}-shot prompt"] = experiment.prompted("few-shot", shots=wanted.few_shot)
    rows |= experiment.controls() if wanted.controls else {}
    rows |= experiment.order() if wanted.order else {}
    rows |= {"MLP probe": experiment.mlp()} if wanted.mlp else {}
    if wanted.compare:
        other = replace(experiment, model=wanted.compare)
        rows[f"probe on {short(other.model)}"] = other.rows(other.probe, other.x_test)
        by_layer[short(other.model)] = dict(enumerate(other.probe.layer_accuracy_.tolist()))
    found["methods"] = {
        method: _scores(each, experiment.seed)
        | ({} if method == "probe" else compare(each, rows["probe"], experiment.seed))
        for method, each in rows.items()
    }
    if wanted.transfer:
        task = for_target(name, experiment.train.target, elsewhere, experiment.extractor.catalog)
        if task.examples:
            moved = experiment.rows(probe, experiment.states(task), task)
            found["methods"][f"probe, moved to {wanted.transfer.name}"] = _scores(moved, experiment.seed)
        else:
            document.notes.append(f"{wanted.transfer.name} has no {name} question to transfer to.")
    share = np.bincount(experiment.test.heads[0]).max() / len(experiment.test.examples)
    note = (
        f"Layer {layer}, C = {found['C']:g}, {len(experiment.test.examples)} held-out examples. The commonest "
        f"label is {share:.3f} of them."
    )
    document.tables.append(_table(name, found["methods"], note))
    document.plots.append(plots.lines(f"{name}: accuracy by layer", "layer", "validation accuracy", by_layer))
    if wanted.sample_efficiency:
        found["sample_efficiency"] = experiment.sample_efficiency()
        document.plots.append(
            plots.lines(f"{name}: sample efficiency", "examples", "accuracy", {"probe": found["sample_efficiency"]})
        )
    return found


def _scores(rows: list[Row], seed: int) -> dict[str, Any]:
    return metrics.scores(rows) | {"span": metrics.accuracy_interval(rows, seed)}


def _table(title: str, methods: dict[str, Any], note: str) -> Table:
    rows = [
        [name, s["span"], *(s[key] for key in SCORES), s.get("difference"), s.get("mcnemar_p")]
        for name, s in methods.items()
    ]
    columns = ["method", "accuracy", "95% interval", "macro-F1", "AUROC", "ECE", "less the probe", "McNemar p"]
    return Table(title, columns, [[row[0], row[2], row[1], *row[3:]] for row in rows], note)


def _reranking(experiment: Experiment, rows: list[Row]) -> dict[str, float]:
    asked = {(example.case_id, example.query.id): example for example in experiment.test.examples}
    keys = {row.key: (e.case_id, e.query.id) for row, e in zip(rows, experiment.test.examples, strict=True)}
    groups = grouped(rows, lambda row: keys[row.key]).values()
    return {
        "a sample at random": float(np.mean([np.mean([row.gold == ["yes"] for row in group]) for group in groups])),
        "the model's likeliest": float(np.mean(experiment.extractor.zero_shot(experiment.model, list(asked.values())))),
        "the probe's": float(
            np.mean([max(group, key=lambda r: r.probabilities["yes"]).gold == ["yes"] for group in groups])
        ),
        "an oracle's": float(np.mean([any(normal(row.gold) == {"yes"} for row in group) for group in groups])),
    }


def score_probe(
    name: str,
    data: Data,
    split: str | None,
    model: str | None,
    wanted: Analyses,
    limit: int | None,
    seed: int,
    config: Config,
) -> Run:
    """A fitted probe by itself: its scores on what it accepts, and how much it declines."""
    if wanted != Analyses():
        raise InputError("The analyses fit probes of their own. Run them without --probe.")
    probe, extractor = ProbeStore(config).get(name), Extractor(config)
    if model and not any(source.name.partition(":")[2] == model for source in probe.card.sources):
        raise InputError(f"Probe {name} was not fitted on {model}, and cannot read another model's states.")
    if probe.card.target.scope == "open":
        raise InputError(
            "Score a correctness probe through consults: curbside eval DATA --open-ended --arms vote,graph"
        )
    image = bool(probe.sources(True))
    dataset = as_dataset(data, split, config, text_only=not image).sample(limit, seed)
    if probe.card.attention:
        raise InputError(f"Score an attention probe with: curbside validate DATA --reader {name}")
    dataset, seen = leakage.without_seen(dataset, [probe], extractor.catalog)
    task = for_target(name, probe.card.target, examples_of(dataset, extractor.catalog), extractor.catalog)
    if not task.examples:
        raise InputError(f"{dataset.name} has no labelled question that probe {name} was fitted for.")
    taken, values, causes = [], [], []
    for example in progress(task.examples, len(task.examples), "Examples"):
        specialty = extractor.catalog.get(example.specialty)
        reader, queries = ProbeReader(probe, extractor.features, image), [example.query]
        try:
            if image:
                (read,) = reader.read_all(extractor.pictures(example), queries, specialty).values()
            else:
                (read,) = reader.read_history(example.history, queries, specialty).values()
        except Declined as error:
            causes.append(str(error))
            continue
        by_label = {
            label: read.probabilities[o]
            for o, label in (labels_for(task.target, example.query, specialty) or {}).items()
        }
        taken.append(example)
        values.append([by_label.get(label, 0.0) for label in task.target.labels])
    if not taken:
        raise InputError(f"Probe {name} declines every example: {causes[0]}.")
    scores = _scores(rows_from(Task(name, task.target, taken), np.array(values)), seed)
    note = f"On the {len(taken)} examples that it accepts. It declined {len(causes)}."
    document = Report(
        f"Probe {name}",
        [*dataset.notes(), probe.card.limits],
        probe.card.warnings + seen,
        [_table("Scores", {name: scores}, note)],
    )
    return Run(scores | {"declined": len(causes), "warnings": document.warnings}, document)
