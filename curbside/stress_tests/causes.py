"""Why the flips happened."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curbside.engine.execution import CaseJob
from curbside.engine.rows import Row, grouped
from curbside.engine.runner import Runner
from curbside.reports.document import Report
from curbside.storage import write_atomically
from curbside.stress_tests.explaining.added import spelt
from curbside.stress_tests.explaining.choosing import spread, text_flips
from curbside.stress_tests.explaining.finding import Shrunk, explain
from curbside.stress_tests.explaining.flip import MISSED
from curbside.stress_tests.explaining.regression import regression_set
from curbside.stress_tests.explaining.report import CAUSES_FILE, REGRESSION_FILE, Cause, opening, reply_of
from curbside.stress_tests.plan import export_cases
from curbside.tracing import TraceStore

BUDGET, MOST_FLIPS = 40, 30


def add_causes(
    summary: dict[str, Any],
    document: Report,
    rows: list[Row],
    jobs: Sequence[CaseJob],
    runner: Runner,
    folder: Path,
    budget: int | None,
    concurrency: int,
) -> None:
    forget(folder)
    budget, traces = BUDGET if budget is None else budget, runner.base.graph.traces
    tasks = [task for job in jobs for task in job.tasks]
    arms, causes, summary["causes"] = {arm.name: arm for arm, _ in tasks}, {}, {}
    for name, own in grouped(rows, lambda row: row.arm).items():
        variants = {(variant.case.id, variant.condition): variant for arm, variant in tasks if arm.name == name}
        flips, others = text_flips(arms[name], own, variants, runner, budget)
        tried = spread(flips, MOST_FLIPS, summary["seed"])
        outcomes = explain(tried, concurrency)
        shrunk = [outcome for outcome in outcomes if isinstance(outcome, Shrunk)]
        causes[name] = _ranked(shrunk)
        summary["causes"][name] = {
            "causes": [_brief(cause) for cause in causes[name]],
            "flips": len(flips) + others.total(),
            "shrunk": len(shrunk),
            "unfinished": sum(not one.finished for one in shrunk),
            "no_cause": dict(Counter(outcome for outcome in outcomes if isinstance(outcome, str))),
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
        export_cases([regression_set([one for _, one in ranked], rows, tasks)], folder / REGRESSION_FILE)
    document.openings.insert(0, opening(causes, summary["causes"], traces))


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
