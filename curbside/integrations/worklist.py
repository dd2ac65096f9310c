"""A batch's results in the order in which a person should look at them, as CSV and as a page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from curbside.cases import Result
from curbside.reports import wording
from curbside.reports.document import Document, Link, Table, to_csv
from curbside.storage import write_atomically

_URGENCIES = ["emergency", "review", "routine"]
_COLUMNS = ["rank", "case_id", "draft_row", "urgency", "discrepancies", "omissions", "disagreement", "impression"]
_COLUMNS += ["next_step", "warnings", "error", "trace_id"]
_ORDER = (
    "The most urgent come first. Then come drafts that the image goes against, or that leave out a finding, and then "
    "the studies likeliest to have a finding that no draft reports. Most wrong drafts are not caught, so a low place "
    "does not confirm a report."
)


@dataclass
class Entry:
    """A study, or a draft that has none. With no result, `emergency` tells of any such sign in the draft."""

    case_id: str
    uid: str
    draft_row: int | None
    result: Result | None = None
    error: str = ""
    emergency: str = ""
    resumed: bool = False


def ordered(entries: Sequence[Entry]) -> list[Entry]:
    """What was not read comes last, unless it is an emergency. The page and the command's output name it first."""
    read = sorted(((_priority(entry.result), entry) for entry in entries if entry.result), key=lambda pair: pair[0])
    unread = [entry for entry in entries if not entry.result]
    return [e for e in unread if e.emergency] + [entry for _, entry in read] + [e for e in unread if not e.emergency]


def _priority(result: Result) -> tuple[int, int, int, float]:
    assert result.impression
    reported = {statement.finding for statement in result.statements if statement.text_says == "yes"}
    reported |= {"abnormal"} if reported else set()
    unreported = [row.probability or 0 for row in result.impression.findings if row.id not in reported]
    # A study that no reader knows has had no second read at all.
    chance = max(unreported, default=0) if result.impression.findings else 1
    return _URGENCIES.index(result.impression.urgency), -len(result.discrepancies), -len(result.omissions), -chance


def write_worklist(entries: Sequence[Entry], folder: Path, notes: Sequence[str], with_uid: bool) -> Document:
    """Gives a shorter one, for the terminal."""
    entries = ordered(entries)
    rows = [_row(rank, entry) | {"study_uid": entry.uid} for rank, entry in enumerate(entries, 1)]
    columns = _COLUMNS + (["study_uid"] if with_uid else [])
    write_atomically(folder / "worklist.csv", to_csv(columns, ([row.get(c, "") for c in columns] for row in rows)))

    uid = ["study_uid"] if with_uid else []
    shown = ["draft_row", "urgency", "disagreement", "impression", *uid]
    read = [
        [row["rank"], Link(entry.case_id, f"studies/{entry.case_id}.html"), *(row[name] for name in shown)]
        for entry, row in zip(entries, rows, strict=True)
        if entry.result
    ]
    failed = [
        [row[name] for name in ["case_id", "draft_row", "urgency", "error", *uid]] for row in rows if row["error"]
    ]
    titles = ["Rank", "Study", "Draft's row", "Urgency", "Against the draft", "Impression", *uid]
    tables = [Table("Not fully read", ["Study", "Draft's row", "Urgency", "Why", *uid], failed)] if failed else []
    document = Document("Worklist", [_ORDER], list(notes), [*tables, Table("Studies", titles, read)])
    document.verdicts = _verdicts(entries)
    write_atomically(folder / "worklist.html", document.html())
    first = Table("The first ten", titles[:5], [row[:5] for row in read[:10]])
    return replace(document, tables=[*tables, first])


def _row(rank: int, entry: Entry) -> dict[str, object]:
    row: dict[str, object] = {"rank": rank, "case_id": entry.case_id, "draft_row": entry.draft_row}
    if not (result := entry.result) or not result.impression:
        row |= {"urgency": "emergency" if entry.emergency else "not read", "impression": entry.emergency}
        return row | {"error": entry.error}
    said = (f"“{quote}” {said}" if quote else f"Left out: {said}" for quote, said in wording.disagreements(result))
    return row | {
        "urgency": result.impression.urgency,
        "discrepancies": len(result.discrepancies),
        "omissions": len(result.omissions),
        "disagreement": " ".join(said),
        "impression": result.impression.summary,
        "next_step": result.impression.next_step,
        "warnings": " ".join(result.warnings),
        "error": entry.error,
        "trace_id": result.trace_id,
    }


def _verdicts(entries: Sequence[Entry]) -> list[str]:
    results = [entry.result for entry in entries if entry.result]
    emergencies = sum(bool(r.impression and r.impression.urgency == "emergency") for r in results)
    emergencies += sum(bool(entry.emergency) for entry in entries)
    disputed = sum(bool(result.discrepancies or result.omissions) for result in results)
    lines = [f"Read: {len(results)} of {len(entries)}. Emergencies: {emergencies}. Disputed drafts: {disputed}."]
    lines += [f"Row {entry.draft_row} was not read. {entry.emergency}" for entry in entries if entry.emergency]
    if failed := sum(bool(entry.error) for entry in entries):
        lines.append(f"Not fully read: {failed}. These have had no second opinion. Run the same command to try again.")
    if resumed := sum(entry.resumed for entry in entries):
        lines.append(f"Kept from an earlier run: {resumed}.")
    return lines
