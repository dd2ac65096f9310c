"""Many cases in the order in which a person should look at them: as CSV, as a table and as a report."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Group, RenderableType

from curbside.cases import Case, Result
from curbside.cases.faults import image_notes
from curbside.cases.image_store import ImageStore
from curbside.cases.results import Impression
from curbside.decision.concerns import URGENCIES, of_sign
from curbside.decision.phrases import capital, percent, sentences
from curbside.reports import html, terminal, wording
from curbside.reports.document import Link, Ranked, Table, to_csv
from curbside.text.sentences import joined
from curbside.tools import Toolkit

Row = dict[str, object]
ORDER = "The most urgent come first, and then the highest priority. A low place does not clear a patient."
_IN_THE_TERMINAL = 20


@dataclass
class WorklistItem:
    """A case on a list. With no result, `error` says why, and `emergency` tells of any such sign in its text.

    `columns` are the user's own. `uid` and `draft_row` are those of a study in a PACS.
    """

    case_id: str
    uid: str = ""
    draft_row: int | None = None
    result: Result | None = None
    error: str = ""
    emergency: str = ""
    resumed: bool = False
    columns: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """What the user knows it by: its id if that is theirs, and otherwise their first column."""
        own = [value for value in self.columns.values() if value]
        return _short(own[0] if own and self.case_id not in own else self.case_id)

    @property
    def image_check(self) -> str:
        return " ".join(image_notes(self.result.images)) if self.result else ""

    @property
    def impression(self) -> Impression:
        """A case that was not read, or not in full, has the highest priority and is never routine."""
        brief = (self.result and self.result.impression) or self.not_read().impression
        assert brief
        if not self.error:
            return brief
        urgency = "review" if brief.urgency == "routine" else brief.urgency
        conclusion = brief.conclusion if brief.conclusion in ("finding", "possible finding") else "not read"
        return brief.model_copy(update={"urgency": urgency, "priority": 1.0, "conclusion": conclusion})

    def not_read(self) -> Result:
        """What stands for the result of a case that has none."""
        said = f"{self.emergency} This case was not read.".strip()
        mend = "Have a clinician read the image, or put the fault right and consult again."
        impression = Impression(
            conclusion="not read",
            headline=said,
            summary=said,
            priority=1,
            urgency="emergency" if self.emergency else "review",
            next_step=f"Seek emergency care now, and do not wait for a read. {mend}" if self.emergency else mend,
            reasons=[reason for reason in (self.emergency, self.error) if reason],
        )
        return Result(case_id=self.case_id, impression=impression, errors=[self.error], warnings=[self.error])


def unread(case: Case, tools: Toolkit, error: str, case_id: str = "") -> WorklistItem:
    text = joined([case.history, *(question.text for question in case.questions)])
    emergency = emergency_in(tools, text, tools.catalog.specialties, "history")
    return WorklistItem(case_id or case.consult_id(), error=error, emergency=emergency, columns=columns_of(case))


def emergency_in(tools: Toolkit, text: str, specialties: Iterable[str], source: str) -> str:
    """A sick patient is no less sick for an image that could not be read."""
    signs = [sign for specialty in specialties for sign in tools.signs_in(text, specialty).emergencies]
    return f"The {source} has {of_sign(signs[0], 'emergency').reason}" if signs else ""


def fault_of(result: Result) -> str:
    failures = [answer.reason or "an answer failed" for answer in result.answers if answer.status == "failed"]
    return next(iter(result.errors + failures), "")


def columns_of(case: Case) -> dict[str, str]:
    """A table's whole row. Of any other case, what tells it from the rest, and its metadata."""
    if case.origin.cells:
        return case.origin.cells
    files = " | ".join(image.name for image in case.images if isinstance(image, Path))
    own = {"id": case.id} if case.has_id else {"images": files}
    own |= {"patient_id": case.patient_id} if case.patient_id else {}
    for name, value in case.metadata.items():
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value, default=str)
        own[_distinct(name, own)] = text
    return own


def _distinct(heading: str, taken: Iterable[str]) -> str:
    return _distinct(f"{heading} (yours)", taken) if heading in taken else heading


def ordered(entries: Sequence[WorklistItem]) -> list[WorklistItem]:
    """By urgency, and then by priority. A draft's place goes by how far the image is against it."""
    return sorted(entries, key=_gravity, reverse=True)


def _gravity(entry: WorklistItem) -> tuple[int, int, int, float, bool]:
    brief, result = entry.impression, entry.result
    urgency, drafted = URGENCIES.index(brief.urgency), entry.draft_row is not None
    if not result or not drafted:
        priority = _likeliest(brief, set()) if brief.priority is None else brief.priority
        return urgency, 0, 0, priority, bool(entry.error)
    reported = {statement.finding for statement in result.statements if statement.text_says == "yes"}
    chance = 1 if entry.error else _likeliest(brief, reported | {"abnormal"} if reported else set())
    return urgency, len(result.discrepancies), len(result.omissions), chance, bool(entry.error)


def _likeliest(brief: Impression, reported: set[str]) -> float:
    """An image that no reader knows has had no second read at all."""
    chances = [row.probability or 0 for row in brief.findings if row.id not in reported]
    return max(chances, default=0) if brief.findings else 1


def _chances(entry: WorklistItem) -> dict[str, float]:
    """Only a reader with a record gives a chance."""
    return {row.id: row.probability for row in entry.impression.findings if row.probability is not None and row.record}


def _findings(entries: Sequence[WorklistItem]) -> dict[str, str]:
    """The name of each finding that has a chance in any entry, by its id."""
    return {row.id: row.name for entry in entries for row in entry.impression.findings if row.id in _chances(entry)}


def columns(entries: Sequence[WorklistItem]) -> list[str]:
    """Those of `row`, in their order."""
    chances = [f"chance_{finding}" for finding in _findings(entries)]
    checked = ["image_check"] if any(entry.image_check for entry in entries) else []
    return ["urgency", "priority", "conclusion", *chances, "headline", "next_step", *checked, "error", "trace_id"]


def _in_short(entry: WorklistItem) -> str:
    """The headline, with the warning sign that may be the real reason for a high place."""
    brief, result = entry.impression, entry.result
    if not (result and brief.headline):
        return brief.summary
    signs = [of_sign(sign, "emergency") for sign in result.emergency_signs]
    signs += [of_sign(flag, "review") for flag in result.red_flags]
    return sentences([brief.headline, *(sign.reason for sign in signs[:1])])


def row(entry: WorklistItem) -> Row:
    brief = entry.impression
    return {f"chance_{finding}": round(chance, 4) for finding, chance in _chances(entry).items()} | {
        "urgency": brief.urgency,
        "priority": None if brief.priority is None else round(brief.priority, 4),
        "conclusion": brief.conclusion,
        "headline": _in_short(entry),
        "next_step": brief.next_step,
        "image_check": entry.image_check,
        "error": entry.error,
        "trace_id": entry.result and entry.result.trace_id,
        "case_id": entry.case_id,
        "study_uid": entry.uid,
    }


def as_csv(entries: Sequence[WorklistItem], with_uid: bool = False) -> str:
    """The user's columns, and then ours. Ours keep their names, since programs read them."""
    theirs, ours = _headings(entries), columns(entries)
    ours += ["case_id"] if any(entry.case_id not in entry.columns.values() for entry in entries) else []
    ours += ["study_uid"] if with_uid else []
    header = [_distinct(name, ours + theirs) if name in ours else name for name in theirs] + ours
    return to_csv(header, ([*map(e.columns.get, theirs), *map(row(e).get, ours)] for e in ordered(entries)))


def _headings(entries: Sequence[WorklistItem]) -> list[str]:
    return list(dict.fromkeys(heading for entry in entries for heading in entry.columns))


def table(entries: Sequence[WorklistItem], address: Callable[[int, WorklistItem], str]) -> Table:
    """`address` gives, from an entry's rank and the entry, where its result is to be found, if anywhere."""
    theirs = [name for name in _headings(entries) if any(e.columns.get(name, "") not in ("", e.label) for e in entries)]
    findings, rows = _findings(entries), []
    for rank, entry in enumerate(ordered(entries), 1):
        brief, chances, href = entry.impression, _chances(entry), address(rank, entry)
        rows.append(
            [
                rank,
                Link(entry.label, href) if href else entry.label,
                Ranked(wording.URGENCY[brief.urgency], URGENCIES.index(brief.urgency), brief.urgency),
                Ranked("" if brief.priority is None else f"{brief.priority:.2f}", brief.priority),
                (brief.conclusion or "").capitalize(),
                " ".join(filter(None, [_in_short(entry), entry.image_check, entry.error])),
                *(_short(entry.columns.get(name, ""), 400) for name in theirs),
                *(Ranked(percent(chances[f]) if f in chances else "", chances.get(f)) for f in findings),
            ]
        )
    titles = ["Rank", "Case", "Urgency", "Priority", "Conclusion", "In brief"]
    names = list(map(capital, findings.values()))
    return Table("Cases", [*titles, *(_distinct(name, titles + names) for name in theirs), *names], rows, sortable=True)


def _short(text: str, most: int = 60) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def tally(entries: Sequence[WorklistItem]) -> str:
    urgencies = [entry.impression.urgency for entry in entries]
    counts = [f"{wording.URGENCY[urgency]}: {urgencies.count(urgency)}." for urgency in reversed(URGENCIES)]
    failed = sum(bool(entry.error) for entry in entries)
    return " ".join([f"Cases: {len(entries)}.", *counts, *([f"With an error: {failed}."] if failed else [])])


def in_brief(entries: Sequence[WorklistItem]) -> RenderableType:
    whole = table(entries, lambda rank, entry: "")
    rows = [[html.printable(str(cell)) for cell in cells[:5]] for cells in whole.rows[:_IN_THE_TERMINAL]]
    more = f" The first {len(rows)} are shown, and --csv has them all." if len(rows) < len(entries) else ""
    return Group(terminal.table(whole.columns[:5], rows, "Worklist"), terminal.plain(tally(entries) + more))


def as_report(entries: Sequence[WorklistItem], store: ImageStore, notes: Sequence[str] = ()) -> str:
    """The table, and under it each case's result."""
    return html.render(
        "worklist_report.html",
        sortable=True,
        table=table(entries, lambda rank, entry: f"#case-{rank}"),
        tally=tally(entries),
        order=ORDER,
        notes=list(dict.fromkeys(notes)),
        entries=ordered(entries),
        pictures=html.pictures_of([entry.result for entry in entries if entry.result], store),
    )
