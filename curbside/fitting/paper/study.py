"""`probe eval`: the probing paper on a data set."""

import json
from collections import defaultdict
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from curbside.engine.arms import short
from curbside.engine.options import with_keywords
from curbside.engine.planning import Run, default_folder
from curbside.engine.rows import Row
from curbside.engine.run_folder import RunFolder
from curbside.evaluation.data import CUT, Data, Splits
from curbside.evaluation.fitted_probe import method_scores, methods_table
from curbside.fitting import contamination
from curbside.fitting.extraction import Extractor
from curbside.fitting.options import StudyOptions
from curbside.fitting.paper.analyses import Experiment
from curbside.fitting.tasks import Example, examples_of, for_target, tasks_in
from curbside.metrics.paired import compare
from curbside.reports import plots
from curbside.reports.document import Report, Table
from curbside.storage import write_atomically

_PAPER_LIMIT = 1000


@with_keywords
def study(data: Data, *, options: StudyOptions) -> Run:
    """Fit on train and score on the held-out split. Data with no splits is cut by patient, a quarter held out."""
    config, model, seed = options.settings, options.probed_model, options.seed
    extractor, splits = Extractor(config, options.scheduler), Splits(data, options, open_ended=options.open_ended)
    fitting, held = splits.train_and_held_out()
    limit = options.limit or _PAPER_LIMIT
    tested = max(1, limit // 2)
    fitting, held, elsewhere = fitting.sample(limit, seed), held.sample(tested, seed), []
    if options.transfer:
        other = replace(splits, data=options.transfer).load(None)
        elsewhere = examples_of(other.sample(tested, seed), extractor.catalog)

    settings = {"data": [fitting.fingerprint(), held.fingerprint()], "model": model, "seed": seed}
    folder = RunFolder(Path(options.out or default_folder("probe", fitting, settings)))
    document = Report(f"Probing {short(model)} on {fitting.name}", fitting.notes()[:1] + held.notes())
    summary: dict[str, Any] = {"model": model, "tasks": {}, "out": str(folder.path)}
    with folder.open("probe", settings, config.home):
        for task in tasks_in(fitting, extractor.catalog):
            test = for_target(task.name, task.target, examples_of(held, extractor.catalog), extractor.catalog)
            if task.target.multi or not test.examples:
                document.notes.append(f"{task.name} is left out: it has several answers, or no held-out example.")
                continue
            found = summary["tasks"][task.name] = {}
            if held.split != CUT:
                found["zero_shot"] = contamination.check(extractor, model, task.examples, test.examples, seed)
                if found["zero_shot"]["contaminated"]:
                    document.warnings.append(contamination.warning(found["zero_shot"]))
            train, test = extractor.with_candidates(task, model, True), extractor.with_candidates(test, model, False)
            found |= _analyse(Experiment(extractor, model, train, test, seed), options, elsewhere, document)
        summary["warnings"] = document.warnings
        write_atomically(folder.path / "summary.json", json.dumps(summary, indent=1))
        document.save(folder.path)
    return Run(summary, document, folder.path)


def _analyse(
    experiment: Experiment, wanted: StudyOptions, elsewhere: list[Example], document: Report
) -> dict[str, Any]:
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
        method: method_scores(each, experiment.seed)
        | ({} if method == "probe" else compare(each, rows["probe"], experiment.seed))
        for method, each in rows.items()
    }
    if wanted.transfer:
        task = for_target(name, experiment.train.target, elsewhere, experiment.extractor.catalog)
        if task.examples:
            moved = experiment.rows(probe, experiment.states(task), task)
            found["methods"][f"probe, moved to {wanted.transfer.name}"] = method_scores(moved, experiment.seed)
        else:
            document.notes.append(f"{wanted.transfer.name} has no {name} question to transfer to.")
    share = np.bincount(experiment.test.heads[0]).max() / len(experiment.test.examples)
    note = (
        f"Layer {layer}, C = {found['C']:g}, {len(experiment.test.examples)} held-out examples. The commonest "
        f"label is {share:.3f} of them."
    )
    document.tables.append(methods_table(name, found["methods"], note))
    document.plots.append(plots.lines(f"{name}: accuracy by layer", "layer", "validation accuracy", by_layer))
    if wanted.sample_efficiency:
        found["sample_efficiency"] = experiment.sample_efficiency()
        document.plots.append(
            plots.lines(f"{name}: sample efficiency", "examples", "accuracy", {"probe": found["sample_efficiency"]})
        )
    return found


def _reranking(experiment: Experiment, rows: list[Row]) -> dict[str, float]:
    """`rows` are of the candidates, of which each question has several."""
    asked, right = {}, defaultdict(list)
    for row, example in zip(rows, experiment.test.examples, strict=True):
        asked[example.case_id, example.query.id] = example
        right[example.case_id, example.query.id].append((row.probabilities["yes"], row.gold == ["yes"]))
    return {
        "a sample at random": fmean(fmean(hit for _, hit in own) for own in right.values()),
        "the model's likeliest": fmean(experiment.extractor.zero_shot(experiment.model, list(asked.values()))),
        "the probe's": fmean(max(own, key=itemgetter(0))[1] for own in right.values()),
        "an oracle's": fmean(any(hit for _, hit in own) for own in right.values()),
    }
