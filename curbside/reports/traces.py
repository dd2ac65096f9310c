"""Traces as HTML: a waterfall, and two side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from curbside.reports import html
from curbside.reports.outline import outline, seconds, tokens
from curbside.tracing.diff import diff
from curbside.tracing.runs import Run, time_of
from curbside.tracing.store import Trace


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
    start = time_of(runs[0]["start_time"])
    end = max(time_of(run["end_time"] or run["start_time"]) for run in runs)
    bars, whole = [], max(end - start, timedelta.resolution)
    for run in runs:
        begun, ended = time_of(run["start_time"]), time_of(run["end_time"]) if run["end_time"] else end
        left, width = 100 * (begun - start) / whole, 100 * (ended - begun) / whole
        bars.append(Bar(run, run["dotted_order"].count("."), seconds(run), left, width, tokens(run)))
    return bars


def diff_report(left: Sequence[Run], right: Sequence[Run]) -> str:
    tops, pictures = [outline(left), outline(right)], _pictures(left) | _pictures(right)
    return html.render("diff_report.html", steps=diff(left, right), tops=tops, pictures=pictures)


def trace_report(runs: Sequence[Run]) -> str:
    return html.render("trace_report.html", runs=runs, top=outline(runs), pictures=_pictures(runs))


def _pictures(runs: Sequence[Run]) -> dict[str, str]:
    if not isinstance(runs, Trace):
        return {}
    stored = [image for image in outline(runs).images if runs.images.path(image).exists()]
    return {image: html.data_url(runs.images.get(image).jpeg(480), "jpeg") for image in stored}
