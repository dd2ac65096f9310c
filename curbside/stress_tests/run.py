"""A stress run: targets, suites, and a folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from curbside.engine.execution import CaseJob, execute
from curbside.engine.options import with_keywords
from curbside.engine.planning import Run, describe_dataset, dry_run_report, open_run
from curbside.engine.rows import grouped
from curbside.engine.runner import Runner
from curbside.evaluation.data import Data
from curbside.storage import write_atomically
from curbside.stress_tests import causes, ci, drift, gate
from curbside.stress_tests.baseline import Baseline
from curbside.stress_tests.changes import mark_rows
from curbside.stress_tests.comparison import add_comparison
from curbside.stress_tests.conditions import SEARCH, WORST
from curbside.stress_tests.exporting import export_cases
from curbside.stress_tests.guarding import add_price
from curbside.stress_tests.options import StressOptions
from curbside.stress_tests.plan import Plan
from curbside.stress_tests.report import report
from curbside.stress_tests.results import measure
from curbside.stress_tests.search.report import add_search
from curbside.stress_tests.search.searching import AttackSearch


@with_keywords
def stress(data: Data, target: Any = "graph", *, options: StressOptions) -> Run:
    """Stress one target or a list of them: names as for `--target`, functions, chat models, or other Runnables.

    `summary["passed"]` says whether the gate was passed, and `summary["breaches"]` why not.
    """
    # A run that stops must not leave an old pass.
    for stale in filter(None, [] if options.dry_run else [options.junit, options.markdown]):
        Path(stale).unlink(missing_ok=True)
    options.check()
    plan = Plan(data, target, options)
    if options.export:
        export_cases(plan.variants, Path(options.export))
    baseline = None if options.baseline is None else Baseline(options.baseline, plan, options.seed)
    if options.dry_run:
        return _dry_run(plan, options)

    with open_run("stress", plan.dataset, plan.arms, options, **plan.settings()) as run:
        folder, runner = run.folder, Runner(options.settings, run.folder.id)
        causes.forget(folder.path)
        known = [CaseJob([task for task in job.tasks if task[1].condition != WORST]) for job in plan.jobs]
        records = execute(known, runner, folder, options.scheduler, options.concurrency)
        found = AttackSearch(plan.labelled, runner, folder, options).run(plan.jobs) if SEARCH in plan.suites else []
        if options.export and found:
            worst = [replace(one.variant, condition=f"{WORST} for {one.arm.name}") for one in found]
            export_cases([*plan.variants, *worst], Path(options.export))

        rows = [row for record in records + [one.worst.record for one in found] for row in record.answers]
        by_arm = grouped(rows, lambda row: row.arm)
        targets = {arm.name: measure(arm, by_arm[arm.name], options) for arm in plan.arms}
        if baseline:
            for name, figures in targets.items():
                figures["baseline"] = baseline.compare(name, by_arm[name])
        drifted = drift.notes(targets, options.gated)
        summary = describe_dataset(plan.dataset) | {
            "seed": options.seed,
            "bootstrap": options.bootstrap,
            "targets": targets,
            "notes": run.notes + plan.notes() + drifted,
            "warnings": drift.warnings(targets, options.gated),
            "out": str(folder.path),
            **gate.judge(targets, plan.empty_suites, options),
        }
        document = report(plan.dataset, summary, rows, runner.base.graph.traces, folder.path)
        summary["verdict"] = document.verdicts
        add_search(summary, document, found)
        add_comparison(summary, document, rows)
        add_price(summary, document, by_arm, plan.twins)
        if options.explain:
            tasks = [task for job in known for task in job.tasks] + [(one.arm, one.variant) for one in found]
            causes.add_causes(summary, document, rows, tasks, runner, options)
        for own in by_arm.values():
            mark_rows(own)
        folder.finish(rows, summary, document)
        for file in filter(None, [folder.path / "summary.md", options.markdown]):
            write_atomically(Path(file), ci.markdown(summary, run.caveats + drifted))
    if options.junit:
        write_atomically(Path(options.junit), ci.junit(summary))
    return Run(summary, document, folder.path, rows)


def _dry_run(plan: Plan, options: StressOptions) -> Run:
    jobs, notes = plan.jobs, []
    if SEARCH in plan.suites:
        notes.append("A search is counted at its whole budget, and stops sooner where it finds a flip.")
    if options.explain:
        jobs = causes.at_their_most(jobs, options)
        notes.append("--explain is counted at its most: the whole budget, for as many flips as it may try.")
    return dry_run_report(plan.dataset, jobs, options.settings, options.text_only, *notes)
