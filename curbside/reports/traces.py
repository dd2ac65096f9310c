"""Traces as HTML: a waterfall, and two side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from curbside.reports import html
from curbside.tracing.diff import diff
from curbside.tracing.store import Run


@dataclass(frozen=True)
class Bar:
    """A run in the waterfall. `left` and `width` are percentages of the whole trace."""

    run: Run
    depth: int
    seconds: float | None
    left: float
    width: float
    tokens: int


def waterfall(runs: Sequence[Run]) -> list[Bar]:
    def time(text: str) -> float:
        return datetime.fromisoformat(text).timestamp()

    start = time(runs[0]["start_time"])
    end = max(time(run["end_time"] or run["start_time"]) for run in runs)
    bars, whole = [], max(end - start, 1e-6)
    for run in runs:
        begun, ended = time(run["start_time"]), time(run["end_time"]) if run["end_time"] else end
        usage = (
            ((run["outputs"] or {}).get("llm_output") or {}).get("token_usage", {}) if run["run_type"] == "llm" else {}
        )
        seconds = ended - begun if run["end_time"] else None
        bars.append(
            Bar(
                run,
                run["dotted_order"].count("."),
                seconds,
                100 * (begun - start) / whole,
                100 * (ended - begun) / whole,
                sum(usage.values()),
            )
        )
    return bars


def diff_report(left: Sequence[Run], right: Sequence[Run]) -> str:
    return html.render("diff_report.html", steps=diff(left, right))


def trace_report(runs: Sequence[Run]) -> str:
    return html.render("trace_report.html", runs=runs)
