"""The worklist of a PACS's studies, which also sets each against its draft."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from curbside.reports import wording, worklist
from curbside.reports.document import Report, Table, to_csv
from curbside.reports.worklist import Row, WorklistItem, ordered
from curbside.storage import write_atomically

_COLUMNS = ["rank", "case_id", "draft_row", "urgency", "discrepancies", "omissions", "disagreement", "impression"]
_COLUMNS += ["next_step", "warnings", "error", "trace_id"]
_ORDER = (
    "The most urgent come first. Then come drafts that the image goes against, or that leave out a finding, then "
    "what was not read, and then the studies likeliest to have a finding that no draft reports. Most wrong drafts are "
    "not caught, so a low place does not confirm a report."
)
_INCOMPLETE = "This worklist may be incomplete: check it against the PACS, or narrow the query."
_TITLES = {
    "rank": "Rank",
    "case_id": "Study",
    "draft_row": "Draft's row",
    "urgency": "Urgency",
    "disagreement": "Against the draft",
    "error": "Why",
    "study_uid": "study_uid",
}


def write_worklist(
    entries: Sequence[WorklistItem], folder: Path, notes: Sequence[str], with_uid: bool, doubts: Sequence[str] = ()
) -> Report:
    """Gives a shorter one, for the terminal. `doubts` are reasons to think that studies are missing from it."""
    entries, uid = ordered(entries), ["study_uid"] if with_uid else []
    rows = [_row(rank, entry) for rank, entry in enumerate(entries, 1)]
    incomplete = [" ".join([_INCOMPLETE, *doubts])] if doubts else []

    columns = list(dict.fromkeys(_COLUMNS + uid + worklist.columns(entries)))
    missing: list[Row] = [{"urgency": "not read", "error": warning} for warning in incomplete]
    write_atomically(folder / "worklist.csv", to_csv(columns, ([*map(row.get, columns)] for row in missing + rows)))

    shown = ["case_id", "draft_row", "disagreement", *uid]
    listed = [
        replace(entry, columns={_TITLES[name]: str(row.get(name) or "") for name in shown})
        for entry, row in zip(entries, rows, strict=True)
    ]
    whole = worklist.table(listed, lambda _, entry: f"studies/{entry.case_id}.html" if entry.result else "")
    failed = [row for row in rows if row["error"]]
    tables = [_table("Not fully read", ["case_id", "draft_row", "urgency", "error", *uid], failed)] if failed else []
    document = Report("Worklist", [_ORDER], list(notes), [*tables, whole], verdicts=incomplete + _verdicts(entries))
    write_atomically(folder / "worklist.html", document.html())

    first = _table("The first ten", ["rank", "case_id", "draft_row", "urgency", "disagreement"], rows[:10])
    return replace(document, tables=[*tables, first])


def _table(title: str, columns: list[str], rows: list[Row]) -> Table:
    return Table(title, [_TITLES[name] for name in columns], [[row.get(name, "") for name in columns] for row in rows])


def _row(rank: int, entry: WorklistItem) -> Row:
    row = worklist.row(entry) | {"rank": rank, "draft_row": entry.draft_row}
    if not (result := entry.result) or not result.impression:
        return row | {"urgency": "emergency" if entry.emergency else "not read", "impression": entry.emergency}
    said = (f"“{quote}” {said}" if quote else f"Left out: {said}" for quote, said in wording.disagreements(result))
    return row | {
        "discrepancies": len(result.discrepancies),
        "omissions": len(result.omissions),
        "disagreement": " ".join(said),
        "impression": result.impression.summary,
        "warnings": " ".join(result.warnings),
    }


def _verdicts(entries: Sequence[WorklistItem]) -> list[str]:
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
