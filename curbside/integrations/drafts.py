"""A file of draft reports, each naming its study by UID or by accession number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from curbside.cases.files import JSON_SUFFIXES, read_records
from curbside.cases.markup import from_rtf
from curbside.cases.tables import read_table
from curbside.errors import InputError
from curbside.text.sentences import joined

_UID = re.compile(r"study(?:instance)?uid|uid")
_ACCESSION = re.compile(r"acc(?:ession)?(?:number|num|no|nr|id)?")
_REPORT = re.compile(r"(?:draft|prelim(?:inary)?)?(?:report)?(?:text)?|findings|impression|conclusion")
_HISTORY = re.compile(r"(?!family)\w*(?:history|indications?)|clinical(?:details|notes|info\w*)|reasonfor\w+")


@dataclass(frozen=True)
class Draft:
    """`row` is its place in the file, by which a worklist names it."""

    row: int
    uid: str
    accession: str
    text: str

    @property
    def key(self) -> str:
        """What its study is found by."""
        return self.uid or self.accession


def read_drafts(path: Path) -> tuple[list[Draft], list[str]]:
    """The drafts, and what of the file was not used."""
    notes: list[str] = []
    records = _json_records(path) if path.suffix.lower() in JSON_SUFFIXES else _table_records(path, notes)
    names = list(dict.fromkeys(name for _, record in records for name in record))
    uids, accessions, reports, histories = (_named(names, kind) for kind in (_UID, _ACCESSION, _REPORT, _HISTORY))
    if not (uids or accessions) or not reports:
        raise InputError(f"{path}: needs a column `report`, and one called `study_uid` or `accession`.")
    if unused := [name for name in names if name not in uids + accessions + reports + histories]:
        notes.append(f"Columns of the drafts that were not read: {', '.join(unused)}.")
    drafts = []
    for row, record in records:
        uid, accession = (next(filter(None, map(record.get, columns)), "") for columns in (uids, accessions))
        try:
            text = joined(from_rtf(record[name]) for name in histories + reports if record.get(name))
        except ValueError as error:
            raise InputError(f"{path}, row {row}: {error}.") from None
        drafts.append(Draft(row, uid, accession, text))
    first: dict[str, int] = {}
    for draft in drafts:
        if draft.key and (other := first.setdefault(draft.key, draft.row)) != draft.row:
            raise InputError(f"{path}: rows {other} and {draft.row} are of the same study. Keep one.")
    return drafts, notes


def _named(names: Sequence[str], kind: re.Pattern[str]) -> list[str]:
    return [name for name in names if (plain := re.sub(r"[\W_]", "", name.casefold())) and kind.fullmatch(plain)]


def _is_header(row: Sequence[str]) -> bool:
    return bool(_named(row, _REPORT) and (_named(row, _UID) or _named(row, _ACCESSION)))


def _table_records(path: Path, notes: list[str]) -> list[tuple[int, dict[str, str]]]:
    sheet, records = read_table(path, _is_header), []
    notes += sheet.notes
    for number, row in sheet.rows.items():
        record = {name: cell for name, cell in zip(sheet.header, row, strict=False) if name}
        if sum(map(bool, row)) > sum(map(bool, record.values())):
            raise InputError(f"{path}, row {number}: has a cell under no name of its own. Put quotes around its text.")
        records.append((number, record))
    return records


def _json_records(path: Path) -> list[tuple[int, dict[str, str]]]:
    records = []
    for number, (where, record) in enumerate(read_records(path), 1):
        if not isinstance(record, dict):
            raise InputError(f"{where}: a draft must be an object, with `report` and `study_uid` or `accession`.")
        records.append((number, {name: str(value).strip() for name, value in record.items() if value is not None}))
    return records
