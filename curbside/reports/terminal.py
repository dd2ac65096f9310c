"""Results and traces in the terminal."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from curbside.cases.results import Answer, Impression, Result
from curbside.reports.wording import URGENCY, candidate, certainty, second_read, verdict, warning_signs
from curbside.tracing.diff import Step

_URGENCY_COLOURS = {"routine": "blue", "review": "yellow", "emergency": "red"}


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


def show_result(result: Result) -> RenderableType:
    subject = ", ".join(filter(None, [result.specialty, result.region]))
    parts: list[RenderableType] = [plain(f"Case {result.case_id} ({subject})", "bold")]
    if result.impression:
        parts.append(_impression(result.impression))
    parts += [plain(f"Warning: {warning}", "yellow") for warning in result.warnings]
    parts += [plain(line, "red") for line in warning_signs(result)]
    for quote, verdicts in second_read(result):
        said = f'The note says "{quote}"' if quote else "The note leaves something out."
        differs = any(disagrees for _, disagrees in verdicts)
        parts.append(plain(f"{said} The image: {'. '.join(text for text, _ in verdicts)}.", "red" if differs else ""))
    if result.changes:
        parts.append(plain(f"Since the earlier image: {'; '.join(f'{c.finding} {c.change}' for c in result.changes)}."))
    parts += [_answer(answer) for answer in result.answers] + [Text()]
    for alike in result.look_alikes:
        parts.append(
            plain(f"Look-alike from your atlas: {alike.case_id}, {', '.join(alike.labels)} ({alike.similarity:.2f})")
        )
    for kind, decisions in (("Prior", result.priors), ("Pasted report", result.pasted_reports)):
        for prior in decisions:
            name = " ".join(filter(None, [f"{kind} {prior.index + 1}", prior.title and f"({prior.title})"]))
            parts.append(plain(f"{name} {'kept' if prior.used else 'set aside'}: {prior.reason}"))
    return Group(*parts, plain(f"Trace: curbside traces show {result.trace_id[:8]}", "dim"))


def _impression(impression: Impression) -> RenderableType:
    body = [plain(impression.summary), plain(f"Next step: {impression.next_step}", "bold")]
    if impression.differential:
        body.append(plain(f"Differential: {', '.join(map(candidate, impression.differential))}"))
    title = plain(URGENCY[impression.urgency], f"bold {_URGENCY_COLOURS[impression.urgency]}")
    return Panel(Group(*body), title=title, title_align="left", border_style=_URGENCY_COLOURS[impression.urgency])


def _answer(answer: Answer) -> RenderableType:
    line = plain(verdict(answer), "bold red" if answer.status == "failed" else "bold")
    if answer.status == "answered":
        line.append(f"  {certainty(answer)}", "not bold")
    if answer.conflict:
        line.append("  CONFLICT", "bold red")
    body = [line, plain(answer.explanation)]
    body += [plain(f'"{citation.quote}" [{citation.source}]', "dim") for citation in answer.citations]
    return Group(Text(), plain(answer.question, "bold"), Padding(Group(*body), (0, 0, 0, 2), expand=False))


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
    counts = (run["outputs"] or {}).get("llm_output") if run["run_type"] == "llm" else None
    return f"{seconds:.2f} s" + (f", {counts['computed']} computed, {counts['cached']} cached" if counts else "")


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
