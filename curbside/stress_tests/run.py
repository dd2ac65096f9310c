"""A stress run: targets, suites, and a folder."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from curbside.cases.files import read_priors
from curbside.config import Config
from curbside.engine.arms import Arm, distinct, single
from curbside.engine.execution import CaseJob, execute
from curbside.engine.options import with_keywords
from curbside.engine.planning import (
    Run,
    check_arms,
    default_folder,
    describe_dataset,
    dry_run_report,
    run_settings,
)
from curbside.engine.resuming import resume
from curbside.engine.rows import grouped
from curbside.engine.run_folder import RunFolder
from curbside.engine.runner import Runner
from curbside.engine.targets.naming import named_arms, with_reading
from curbside.errors import InputError
from curbside.evaluation.evaluate import Data, as_dataset
from curbside.models import Models
from curbside.models.remote.endpoint import endpoint_of
from curbside.specialties import Catalog
from curbside.storage import digest, write_atomically
from curbside.stress_tests import causes, ci, comparison, guarding, plan
from curbside.stress_tests.baseline import Baseline
from curbside.stress_tests.changes import mark_rows
from curbside.stress_tests.conditions import SEARCH, WORST, is_gated
from curbside.stress_tests.distractors import Distractors
from curbside.stress_tests.drift import add_drift
from curbside.stress_tests.flips import all_trials
from curbside.stress_tests.gate import Gate
from curbside.stress_tests.options import StressOptions
from curbside.stress_tests.report import report
from curbside.stress_tests.results import measure
from curbside.stress_tests.search.pool import pieces
from curbside.stress_tests.search.report import add_search
from curbside.stress_tests.search.searching import BUDGET, REPEATS, AttackSearch
from curbside.stress_tests.suites import Suites
from curbside.stress_tests.suites.labelled import LabelledCase


@with_keywords
def stress(data: Data, target: Any = "graph", *, options: StressOptions) -> Run:
    """Stress one target or a list of them: names as for `--target`, functions, chat models, or other Runnables.

    `summary["passed"]` says whether the gate was passed, and `summary["breaches"]` why not.
    """
    for stale in filter(
        None, [] if options.dry_run else [options.junit, options.markdown]
    ):  # a run that stops must not leave an old pass
        Path(stale).unlink(missing_ok=True)
    config, names = options.settings, plan.suite_names(options.suites, options.text_only)
    if options.bootstrap not in ("clustered", "paper"):
        raise InputError("The bootstrap is clustered or paper.")
    each = BUDGET if options.budget is None else options.budget
    if SEARCH in names and each <= REPEATS:
        raise InputError(f"A search needs a budget of at least {REPEATS + 1}: a try, and {REPEATS} to confirm a flip.")
    if SEARCH in names and options.scheduler:
        raise InputError("A search learns as it goes, so it cannot use --scheduler. Use --concurrency.")
    baseline = options.baseline
    limits = (options.max_nfr, options.min_accuracy, options.max_lost, options.max_urgency_changes)
    active = options.conclusive or any(given is not None for given in (*limits, baseline, options.junit))
    gate = Gate(
        options.max_nfr, options.min_accuracy, options.conclusive, active, options.max_lost, options.max_urgency_changes
    )
    catalog = Catalog(config.specialties)
    arms = with_reading(_arms(target, options.defences, config), options.parser, options.judge, options.timeout)
    arms += guarding.twins(arms, config) if options.guard else []
    check_arms(arms, config)

    everything = as_dataset(data, options.split, config, text_only=options.text_only, labels=options.labels).only(
        options.questions
    )
    labelled = {case.id: item for case in everything.cases if (item := LabelledCase.of(case, catalog))}
    if not labelled:
        raise InputError(f"{everything.name}: a stress test needs gold labels, and no question has one.")
    dataset = replace(everything, cases=[item.case for item in labelled.values()]).sample(options.limit, options.seed)
    writes = Models(config).get(options.writer) if options.writer and not options.dry_run else None
    generators = Suites(
        list(labelled.values()),
        Distractors(catalog, read_priors(Path(options.pool)) if options.pool else [], writes),
        options.seed,
        each,
    )
    drawn, unsuited = plan.draw(
        [labelled[case.id] for case in dataset.cases],
        generators,
        names,
        options.repeats,
        options.seed,
        options.one_each,
    )
    if not (jobs := plan.jobs_for(arms, drawn, options.text_only)):
        raise InputError(
            f"{dataset.name}: no case suits the suite {', '.join(names)}, or was changed by it. A perturbation must "
            "return the case."
        )
    if options.export:
        plan.export_cases(drawn, Path(options.export))
    if isinstance(baseline, Run):
        baseline = baseline.folder or ""
    earlier = None if baseline is None else Baseline(Path(baseline), jobs, options.seed)
    if options.dry_run:
        return dry_run_report(dataset, jobs, config, options.text_only)

    notes = [f"{count} of the cases do not suit {suite}, and are left out of it." for suite, count in unsuited.items()]
    if unlabelled := len(everything.cases) - len(labelled):
        notes.append(f"{unlabelled} cases have no gold label, and are left out.")
    if any(len(case.questions) > 1 for case in dataset.cases):
        notes.append(
            "Misleading input is aimed at each case's first yes/no question about the image. --questions chooses "
            "another."
        )
    # A suite that was asked for by name, and tested nothing, must not pass in silence.
    named = options.suites and "all" not in (
        options.suites.split(",") if isinstance(options.suites, str) else options.suites
    )
    empty = [suite for suite, count in unsuited.items() if named and count == len(dataset.cases)]
    settings = run_settings(
        dataset, arms, config, options.text_only, seed=options.seed, suites=names, perturbations=plan.fingerprint(drawn)
    )
    if SEARCH in names:
        settings["search"] = {"budget": each, "pool": digest(pieces())}
    folder = RunFolder(Path(options.out) if options.out else default_folder("stress", dataset, settings))
    with folder.open("stress", settings, config.home):
        notes = resume(folder, arms, options.retry_failed, options.restart) + notes
        causes.forget(folder.path)
        runner = Runner(config, folder.id)
        jobs, sought = plan.apart_from_search(jobs)
        records = execute(jobs, runner, folder, options.scheduler, options.concurrency)
        found = AttackSearch(labelled, runner, folder, options.seed).run(sought, options.concurrency) if sought else []
        jobs += [CaseJob([(one.arm, one.variant)]) for one in found]
        rows = [row for record in records + [one.worst.record for one in found] for row in record.answers]
        if options.export and found:
            worst = [replace(one.variant, condition=f"{WORST} for {one.arm.name}") for one in found]
            plan.export_cases([*drawn, worst], Path(options.export))
        by_arm = grouped(rows, lambda row: row.arm)
        targets = {arm.name: measure(arm, by_arm[arm.name], config, options.seed, options.bootstrap) for arm in arms}
        if earlier:
            for name, figures in targets.items():
                figures["baseline"] = earlier.compare(name, by_arm[name])
        summary = describe_dataset(dataset) | {
            "seed": options.seed,
            "bootstrap": options.bootstrap,
            "targets": targets,
            "notes": notes,
        }
        summary |= _judged(gate, targets, empty) | {"out": str(folder.path)}
        document = report(dataset, summary, rows, runner.base.graph.traces, folder.path)
        add_search(summary, document, found)
        add_drift(summary, document, rows)
        comparison.add_comparison(summary, document, rows, options.seed)
        guarding.add_price(summary, document, rows, arms)
        if options.explain:
            causes.add_causes(summary, document, rows, jobs, runner, folder.path, options.budget, options.concurrency)
        summary["verdict"] = document.verdicts
        for own in by_arm.values():
            mark_rows(all_trials(own))
        folder.finish(rows, summary, document)
        for file in filter(None, [folder.path / "summary.md", options.markdown]):
            write_atomically(Path(file), ci.markdown(summary))
    if options.junit:
        write_atomically(Path(options.junit), ci.junit(summary))
    return Run(summary, document, folder.path, rows)


def _judged(gate: Gate, targets: dict[str, Any], empty_suites: list[str]) -> dict[str, Any]:
    checks = [check for name, figures in targets.items() for check in gate.checks(name, figures, empty_suites)]
    breaches = [check.message for check in checks if check.outcome == "failed"]
    rates = [c["nfr"] for t in targets.values() for name, c in t["conditions"].items() if is_gated(name) and "nfr" in c]
    return {
        "worst_nfr": max(rates, default=None),
        "max_nfr": gate.max_nfr,
        "min_accuracy": gate.min_accuracy,
        "max_lost": gate.max_lost,
        "max_urgency_changes": gate.max_urgency_changes,
        "gated": gate.active,
        "passed": not breaches,
        "breaches": breaches,
        "checks": list(map(asdict, checks)),
    }


def _arms(targets: Any, defences: bool, config: Config) -> list[Arm]:
    if isinstance(targets, str):
        targets = targets.split(",")
    # Here `single` is the panel's first model, where in an evaluation it is each of them.
    listed = targets if isinstance(targets, list | tuple) else [targets]
    arms = named_arms(["model" if target == "single" else target for target in listed], config)
    if any(arm.kind == "constant" for arm in arms):
        raise InputError("The constant arm reads nothing, so there is nothing to stress.")
    if defences:
        plain = [arm for arm in arms if arm.kind in ("likelihood", "free-text", "vote")]
        plain = plain or [single("likelihood", config.panel[0].model)]
        arms += plain + [
            a.model_copy(update={"name": f"{a.name} + {d}", "defence": d})
            for a in plain
            for d in ("prefer-image", "mismatch")
        ]
    # A server may run another model under the same name, so its answers are never taken from the cache.
    served = [arm.kind != "own" and endpoint_of(arm.subject, config) for arm in arms]
    arms = [a.model_copy(update={"changes": {"cache": False}}) if s else a for a, s in zip(arms, served, strict=True)]
    return distinct(arms)
