"""Results and traces in the terminal."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from curbside.cases.results import Result
from curbside.reports import wording
from curbside.reports.outline import Outline, computed
from curbside.tracing.diff import Step
from curbside.tracing.invented import WARNING


def plain(text: object, style: str = "") -> Text:
    """Users' text stays text: no markup, and no control characters."""
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", str(text)), style)


def table(columns: Sequence[str], rows: Sequence[Sequence[object]], title: str | None = None) -> Table:
    grid = Table(
        title=title and plain(title, "bold"), title_justify="left", box=None, pad_edge=False, header_style="bold"
    )
    for column in columns:
        grid.add_column(plain(column), overflow="fold")
    for row in rows:
        grid.add_row(*(plain("" if cell is None else cell) for cell in row))
    return grid


def show_outline(top: Outline, side: str = "Trace") -> RenderableType:
    parts: list[RenderableType] = [plain(f"{side} {top.root['id'][:8]}: {top.name}", "bold")]
    parts += [plain(WARNING, "bold red")] * top.invented + [plain(f"Error: {top.error}", "red")] * bool(top.error)
    if top.impression:
        parts.append(plain(f"{wording.banner(top.impression)}. {top.impression.summary}"))
    for answer in top.answers:
        verdict = plain(answer.verdict, "bold").append(plain(f" {answer.certainty}", "not bold dim"))
        parts += ["", plain(answer.question), Padding.indent(Group(verdict, *map(plain, answer.reasons)), 2)]
    texts = [("History", top.history)] * bool(top.history) + [(f"Prior {n}", p) for n, p in enumerate(top.priors, 1)]
    for name, text in top.steps + [(name, text[:600] + "…" * (len(text) > 600)) for name, text in texts]:
        parts += ["", plain(name, "dim"), Padding.indent(plain(text), 2)]
    return Group(*parts, "")


def show_trace(runs: Sequence[dict[str, Any]]) -> Tree:
    branches: dict[str, Tree] = {}
    for run in runs:
        label = plain(run["name"], "bold" if run["run_type"] == "chain" else "")
        label.append(plain(f"  {run['run_type']}, {_details(run)}", "not bold dim"))
        if run["error"]:
            label.append(plain(f"  {run['error'].split('Traceback')[0][:200]}", "red"))
        parent = branches.get(run["parent_run_id"])
        branches[run["id"]] = parent.add(label) if parent else Tree(label)
    return branches[runs[0]["id"]]


def _details(run: dict[str, Any]) -> str:
    if not run["end_time"]:
        return "unfinished"
    seconds = (datetime.fromisoformat(run["end_time"]) - datetime.fromisoformat(run["start_time"])).total_seconds()
    return f"{seconds:.2f} s{computed(run)}"


def show_diff(steps: Sequence[Step]) -> RenderableType:
    parts: list[RenderableType] = []
    for step in (step for step in steps if step.differs):
        side = "" if step.left and step.right else f" (only in the {'first' if step.left else 'second'})"
        name = (" > ".join(step.path) or "the case") + side + ("  FIRST DIFFERENCE" if step.first else "")
        parts.append(plain(name, "bold red" if step.first else "bold"))
        shown = step.changes[: 8 if step.first else 3]
        parts += [plain(f"  {c.where}: {c.left!r:.150} → {c.right!r:.150}") for c in shown]
        parts += [plain(f"  and {len(step.changes) - len(shown)} more", "dim")] * (len(step.changes) > len(shown))
    return Group(*parts or [plain("The two traces do not differ.")])


def show_result(result: Result) -> RenderableType:
    """The released path of `terminal_result.show_result`, which imports this module."""
    from curbside.reports import terminal_result

    return terminal_result.show_result(result)
