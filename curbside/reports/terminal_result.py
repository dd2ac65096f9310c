"""A result in the terminal, in the same order as on a page."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from curbside.cases.results import Answer, Impression, Result
from curbside.reports import wording
from curbside.reports.marking import USES, marked
from curbside.reports.terminal import plain, table

_CONCLUSION_COLOURS = {"finding": "red", "possible finding": "yellow", "nothing seen": "blue", None: "blue"}
_COLOURS = {"high": "red", "open": "yellow", "none": ""}
_LONGEST_TEXT = 1500


def show_result(result: Result, details: bool = False) -> RenderableType:
    parts: list[RenderableType] = [plain(f"{wording.title(result)} ({wording.subject(result)})", "bold")]
    parts += [plain(f"Error: {error}", "bold red") for error in result.errors]
    if result.impression:
        parts.append(_impression(result.impression))
    parts += [plain(f"Warning: {warning}", "yellow") for warning in result.warnings if warning not in result.errors]
    parts += _findings(result) + _disagreements(result)
    if result.changes:
        changes = "; ".join(f"{name}: {change}".lower() for name, _, change in wording.changes(result))
        parts += ["", plain(f"Since the earlier image, {changes}.")]
    shown, folded = wording.answers(result)
    parts += [_answer(answer, result, details) for answer in (shown + folded if details else shown)]
    if folded and not details:
        rows = [
            (answer.question, wording.verdict(answer), wording.certainty(answer))
            for answer in folded
            if not answer.findings
        ]
        parts += ["", table(["Also read", "", ""], rows)] if rows else []
    if result.impression and result.impression.ask and not any(a.answer == result.impression.ask for a in shown):
        parts += ["", plain(f"Still to ask: {' '.join(result.impression.ask)}")]
    if details and result.draft and not any(answer.answer == [result.draft] for answer in shown):
        parts += ["", plain(result.draft)]
    parts += _texts(result)
    for alike in result.look_alikes:
        parts.append(
            plain(f"Look-alike from your atlas: {alike.case_id}, {', '.join(alike.labels)} ({alike.similarity:.2f})")
        )
    short = result.trace_id[:8]
    parts += ["", *(plain(limit, "dim") for limit in wording.limits(result))]
    return Group(*parts, plain(f'Next: curbside follow-up {short} "QUESTION", or curbside traces show {short}', "dim"))


def _impression(impression: Impression) -> RenderableType:
    colour = "red" if impression.urgency == "emergency" else _CONCLUSION_COLOURS.get(impression.conclusion, "")
    if impression.urgency == "review" and colour == "blue":
        colour = "yellow"
    first, rest = wording.opening(impression)
    lines = [plain(first, f"bold {colour}"), plain(rest), plain(f"Next step: {impression.next_step}", "bold")]
    title = plain(wording.banner(impression), f"bold {colour}")
    return Panel(Group(*filter(None, lines)), title=title, title_align="left", border_style=colour or "none")


def _findings(result: Result) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if lines := wording.findings(result):
        grid = table(["Finding", "Grade", "Chance", "Where" if any(line.zone for line in lines) else ""], [])
        for line in lines:
            read = plain(f"{wording.SIGNS[line.concern]} {line.read}", _COLOURS[line.concern])
            grid.add_row(plain(line.name), read, line.chance, line.zone)
        parts += ["", grid]
    notes = {
        wording.withheld(result): "yellow",
        wording.differential(result): "",
        wording.findings_basis(result): "dim",
    }
    if suggested := wording.suggested(result):
        parts += [
            "",
            plain("The reasoner's differential (not validated)", "bold"),
            *(plain(f"- {line}") for line in suggested),
        ]
    cited = result.impression.citations if result.impression else []
    parts += [plain(f'"{citation.quote}" [{citation.source}]', "dim") for citation in cited]
    return parts + [plain(note, style) for note, style in notes.items() if note]


def _disagreements(result: Result) -> list[RenderableType]:
    lines = [
        plain(f'▲ The note says "{quote}" {said}' if quote else f"▲ The note leaves something out. {said}", "red")
        for quote, said in wording.disagreements(result)
    ]
    if unchecked := wording.unchecked(result):
        lines.append(plain(unchecked))
    return ["", *lines] if lines else []


def _answer(answer: Answer, result: Result, details: bool) -> RenderableType:
    concern = wording.concern(answer)
    line = plain(f"{wording.SIGNS[concern]} {wording.verdict(answer)}", f"bold {_COLOURS[concern]}")
    if wording.is_prose(answer):
        line = plain(wording.verdict(answer))
    if certainty := wording.certainty(answer):
        line.append(f"  ({certainty})", "not bold default")
    body = [line, *map(plain, filter(None, [wording.why(answer, result), wording.reasons(answer)]))]
    if answer.status == "answered" and (record := wording.record_sentence(answer, result)):
        body.append(plain(record, "dim"))
    if details:
        body.append(plain(answer.explanation))
    body += [plain(f'"{citation.quote}" [{citation.source}]', "dim") for citation in answer.citations]
    return Group(Text(), plain(answer.question, "bold"), Padding(Group(*body), (0, 0, 0, 2), expand=False))


def _texts(result: Result) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if result.history:
        parts += ["", plain("History", "bold"), _marked(result.history, result)]
    if signs := wording.warning_signs(result):
        parts.append(plain(f"▲ {signs}", "red"))
    for kind, decisions in (("Prior", result.priors), ("Pasted report", result.pasted_reports)):
        for prior in decisions:
            name = " ".join(filter(None, [f"{kind} {prior.index + 1}", prior.title and f"({prior.title})"]))
            parts.append(plain(f"{name} {'kept' if prior.used else 'set aside'}: {prior.reason}"))
            if prior.used and prior.text:
                parts.append(Padding(_marked(prior.text, result), (0, 0, 0, 2), expand=False))
    return parts


def _marked(text: str, result: Result) -> Text:
    shown = Text()
    for stretch, use in marked(text[:_LONGEST_TEXT], result):
        shown.append(plain(stretch, "underline" if use else ""))
        if use:
            shown.append(f" [{USES[use]}]", "red" if use == "sign" else "dim")
    return shown.append(" … (a report shows it all)", "dim") if len(text) > _LONGEST_TEXT else shown
