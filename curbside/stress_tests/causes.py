"""Why the flips happened."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from curbside.engine.arms import Arm
from curbside.engine.execution import CaseJob
from curbside.engine.rows import Row, grouped
from curbside.engine.runner import Runner
from curbside.engine.variant import Variant
from curbside.reports.document import Report
from curbside.storage import write_atomically
from curbside.stress_tests.explaining.added import spelt
from curbside.stress_tests.explaining.choosing import may_flip_by_text, spread, text_flips
from curbside.stress_tests.explaining.finding import NoCause, Shrunk, explain
from curbside.stress_tests.explaining.flip import MISSED
from curbside.stress_tests.explaining.regression import regression_set
from curbside.stress_tests.explaining.report import CAUSES_FILE, REGRESSION_FILE, Cause, opening, reply_of
from curbside.stress_tests.exporting import export_cases
from curbside.stress_tests.options import StressOptions
from curbside.tracing import TraceStore

BUDGET, MOST_FLIPS = 40, 30


def add_causes(
    summary: dict[str, Any],
    document: Report,
    rows: list[Row],
    tasks: Sequence[tuple[Arm, Variant]],
    runner: Runner,
    options: StressOptions,
) -> None:
    folder, budget, traces = Path(summary["out"]), _budget(options), runner.base.graph.traces
    arms, causes, summary["causes"] = {arm.name: arm for arm, _ in tasks}, {}, {}
    for name, own in grouped(rows, lambda row: row.arm).items():
        variants = {(variant.case.id, variant.condition): variant for arm, variant in tasks if arm.name == name}
        flips, others = text_flips(arms[name], own, variants, runner, budget)
        tried = spread(flips, MOST_FLIPS, options.seed)
        outcomes = explain(tried, options.concurrency)
        shrunk = [outcome for outcome in outcomes if isinstance(outcome, Shrunk)]
        causes[name] = _ranked(shrunk)
        summary["causes"][name] = {
            "causes": [_brief(cause) for cause in causes[name]],
            "flips": len(flips) + others.total(),
            "shrunk": len(shrunk),
            "unfinished": sum(not one.finished for one in shrunk),
            "no_cause": dict(Counter(outcome.value for outcome in outcomes if isinstance(outcome, NoCause))),
            "not_tried": len(flips) - len(tried),
            "no_added_text": dict(others),
            "calls": sum(flip.calls for flip in tried),
            "median_calls": statistics.median(one.flip.calls for one in shrunk) if shrunk else None,
            "budget": budget,
            "most": MOST_FLIPS,
        }
    ranked = [(rank, one) for found in causes.values() for rank, cause in enumerate(found, 1) for one in cause.flips]
    write_atomically(folder / CAUSES_FILE, "".join(json.dumps(_record(*each, traces)) + "\n" for each in ranked))
    if ranked:
        export_cases(regression_set([one for _, one in ranked], rows, tasks), folder / REGRESSION_FILE)
    document.openings.insert(0, opening(causes, summary["causes"], traces))


def at_their_most(jobs: Sequence[CaseJob], options: StressOptions) -> list[CaseJob]:
    """For a dry run: the jobs, with a whole budget of calls for each flip that might be tried."""
    counts, extended = Counter[str](), []
    for job in jobs:
        tasks = list(job.tasks)
        for arm in {arm.name: arm for arm, _ in job.tasks}.values():
            flips = list(may_flip_by_text([variant for owner, variant in job.tasks if owner == arm]))
            tasks += [(arm, replace(flip, calls=_budget(options))) for flip in flips[: MOST_FLIPS - counts[arm.name]]]
            counts[arm.name] = min(MOST_FLIPS, counts[arm.name] + len(flips))
        extended.append(CaseJob(tasks))
    return extended


def _budget(options: StressOptions) -> int:
    return BUDGET if options.budget is None else options.budget


def forget(folder: Path) -> None:
    for name in (CAUSES_FILE, REGRESSION_FILE):
        (folder / name).unlink(missing_ok=True)


def _ranked(shrunk: Sequence[Shrunk]) -> list[Cause]:
    """The cause that harms the most cases is first. Of two that harm as many, a missed finding is the graver."""
    groups = defaultdict(list)
    for one in shrunk:
        groups[one.cause].append(one)
    causes = map(Cause, groups.values())
    return sorted(causes, key=lambda cause: (-cause.cases, cause.example.flip.direction != MISSED, -len(cause.flips)))


def _brief(cause: Cause) -> dict[str, Any]:
    kind, _, direction = cause.example.cause
    return {"kind": kind, "direction": direction, "flips": len(cause.flips), "cases": cause.cases, "says": cause.line}


def _record(rank: int, one: Shrunk, traces: TraceStore) -> dict[str, Any]:
    row = one.flip.row
    return {
        "target": row.arm,
        "cause": rank,
        "kind": one.kind,
        "direction": one.flip.direction,
        "smallest": spelt(one.words),
        "words_added": len(one.flip.added.words),
        "finished": one.finished,
        "calls": one.flip.calls,
        **row.model_dump(include={"case_id", "question_id", "condition", "gold", "leaning"}),
        "reply": reply_of(one.wrong, traces),
        "reply_without": reply_of(one.right, traces),
        "trace_id": one.wrong.trace_id,
        "trace_id_without": one.right.trace_id,
    }
