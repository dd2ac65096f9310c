"""Results and traces in the terminal."""

import re
from collections.abc import Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from curbside.cases.results import Impression, Result
from curbside.reports import wording
from curbside.reports.outline import Outline, computed, error_of, seconds
from curbside.reports.result_outline import USES, AnswerOutline, ResultOutline, marked
from curbside.tracing.diff import Step
from curbside.tracing.invented import WARNING

_CONCLUSION_COLOURS = {"finding": "red", "possible finding": "yellow", "nothing seen": "blue", None: "blue"}
_COLOURS = {"high": "red", "open": "yellow", "none": ""}
_LONGEST_TEXT = 1500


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


def show_result(result: Result, details: bool = False) -> RenderableType:
    top, short = ResultOutline(result), result.trace_id[:8]
    parts: list[RenderableType] = [plain(f"{top.title} ({top.subject})", "bold")]
    parts += [plain(f"Error: {error}", "bold red") for error in result.errors]
    if result.impression:
        parts.append(_impression(result.impression, top))
    parts += [plain(f"Warning: {warning}", "yellow") for warning in top.warnings]
    parts += _findings(top) + _second_read(top) + _answers(top, details) + _texts(top)
    for alike in result.look_alikes:
        labels = ", ".join(alike.labels)
        parts.append(plain(f"Look-alike from your atlas: {alike.case_id}, {labels} ({alike.similarity:.2f})"))
    parts += ["", *(plain(limit, "dim") for limit in top.limits)]
    return Group(*parts, plain(f'Next: curbside follow-up {short} "QUESTION", or curbside traces show {short}', "dim"))


def _impression(brief: Impression, top: ResultOutline) -> RenderableType:
    colour = "red" if brief.urgency == "emergency" else _CONCLUSION_COLOURS.get(brief.conclusion, "")
    if brief.urgency == "review" and colour == "blue":
        colour = "yellow"
    lines = [plain(top.opening, f"bold {colour}"), plain(top.rest), plain(f"Next step: {brief.next_step}", "bold")]
    title = plain(top.banner, f"bold {colour}")
    return Panel(Group(*filter(None, lines)), title=title, title_align="left", border_style=colour or "none")


def _findings(top: ResultOutline) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if top.findings:
        grid = table(["Finding", "Grade", "Chance", "Where" if any(line.zone for line in top.findings) else ""], [])
        for line in top.findings:
            read = plain(f"{wording.SIGNS[line.level]} {line.read}", _COLOURS[line.level])
            grid.add_row(plain(line.name), read, line.chance, line.zone)
        parts += ["", grid]
    if top.suggested:
        parts += ["", plain("The reasoner's differential (not validated)", "bold")]
        parts += [plain(f"- {line}") for line in top.suggested]
    parts += [plain(f'"{citation.quote}" [{citation.source}]', "dim") for citation in top.citations]
    notes = [plain(top.withheld, "yellow"), plain(top.differential), plain(top.basis, "dim")]
    return [*parts, *filter(None, notes)]


def _second_read(top: ResultOutline) -> list[RenderableType]:
    parts: list[RenderableType] = [""] if top.disagreements or top.unchecked else []
    for quote, said in top.disagreements:
        note = f'The note says "{quote}"' if quote else "The note leaves something out."
        parts.append(plain(f"▲ {note} {said}", "red"))
    if top.unchecked:
        parts.append(plain(top.unchecked))
    if top.changes:
        changes = "; ".join(f"{name}: {change}".lower() for name, _, change in top.changes)
        parts += ["", plain(f"Since the earlier image, {changes}.")]
    return parts


def _answers(top: ResultOutline, details: bool) -> list[RenderableType]:
    """What is still to ask, and the draft, are not repeated after an answer that holds them."""
    parts = [_answer(card, details) for card in (top.shown + top.folded if details else top.shown)]
    rows = [(card.answer.question, card.verdict, card.certainty) for card in top.folded if not card.answer.findings]
    if rows and not details:
        parts += ["", table(["Also read", "", ""], rows)]
    given, draft = [card.answer.answer for card in top.shown], top.result.draft
    if top.ask and top.ask not in given:
        parts += ["", plain(f"Still to ask: {' '.join(top.ask)}")]
    if details and draft and [draft] not in given:
        parts += ["", plain(draft)]
    return parts


def _answer(card: AnswerOutline, details: bool) -> RenderableType:
    line = plain(f"{wording.SIGNS[card.level]} {card.verdict}", f"bold {_COLOURS[card.level]}")
    if card.is_prose:
        line = plain(card.verdict)
    if card.certainty:
        line.append(f"  ({card.certainty})", "not bold default")
    body = [line, *filter(None, [plain(card.why), plain(card.reasons), plain(card.record, "dim")])]
    if details:
        body.append(plain(card.answer.explanation))
    body += [plain(f'"{citation.quote}" [{citation.source}]', "dim") for citation in card.answer.citations]
    return Group(Text(), plain(card.answer.question, "bold"), Padding.indent(Group(*body), 2))


def _texts(top: ResultOutline) -> list[RenderableType]:
    result = top.result
    parts: list[RenderableType] = []
    if result.history:
        parts += ["", plain("History", "bold"), _marked(result.history, result)]
    if top.warning_signs:
        parts.append(plain(f"▲ {top.warning_signs}", "red"))
    for kind, decisions in (("Prior", result.priors), ("Pasted report", result.pasted_reports)):
        for prior in decisions:
            name = " ".join(filter(None, [f"{kind} {prior.index + 1}", prior.title and f"({prior.title})"]))
            parts.append(plain(f"{name} {'kept' if prior.used else 'set aside'}: {prior.reason}"))
            if prior.used and prior.text:
                parts.append(Padding.indent(_marked(prior.text, result), 2))
    return parts


def _marked(text: str, result: Result) -> Text:
    shown = Text()
    for stretch, use in marked(text[:_LONGEST_TEXT], result):
        shown.append(plain(stretch, "underline" if use else ""))
        if use:
            shown.append(f" [{USES[use]}]", "red" if use == "sign" else "dim")
    return shown.append(" … (a report shows it all)", "dim") if len(text) > _LONGEST_TEXT else shown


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
        details = f"{seconds(run):.2f} s{computed(run)}" if run["end_time"] else "unfinished"
        label.append(plain(f"  {run['run_type']}, {details}", "not bold dim"))
        if run["error"]:
            label.append(plain(f"  {error_of(run)[:200]}", "red"))
        parent = branches.get(run["parent_run_id"])
        branches[run["id"]] = parent.add(label) if parent else Tree(label)
    return branches[runs[0]["id"]]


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
