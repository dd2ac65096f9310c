"""Reading a table from CSV, TSV or XLSX."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path

from curbside.cases.workbooks import Rows, sheets_of
from curbside.errors import InputError
from curbside.storage import read_text

IsHeader = Callable[[Sequence[str]], bool]
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_TITLE_ROWS = 50
# The comma comes last, since a heading is likeliest to have one.
_SEPARATORS = "\t;|,"
csv.field_size_limit(2_000_000)


@dataclass(frozen=True)
class Sheet:
    """`rows` are those under the header that are not empty, by their numbers. `notes` say what was not read."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]
    notes: list[str]
    has_title: bool = False

    def records(self) -> Iterator[dict[str, str]]:
        """Each row by its columns' names."""
        for number, row in self.rows.items():
            if any(row[len(self.header) :]):
                raise InputError(
                    f"{self.path}, row {number}: has more cells than the header. "
                    "Put quotes around text with a separator."
                )
            yield dict(zip_longest(self.header, row[: len(self.header)], fillvalue=""))


def read_table(path: Path, is_header: IsHeader = any) -> Sheet:
    """The table under the first row that `is_header`, below any title rows. With no such row it is empty."""
    notes: list[str] = []
    rows = _from_workbook(path, is_header, notes) if path.suffix.lower() == ".xlsx" else _from_text(path, is_header)
    for start, header in enumerate(rows[:_TITLE_ROWS], 1):
        if is_header(header):
            body = {number: row for number, row in enumerate(rows[start:], start + 1) if any(row)}
            return Sheet(path, header, body, notes, has_title=start > 1)
    return Sheet(path, [], {}, notes)


def _from_workbook(path: Path, is_header: IsHeader, notes: list[str]) -> Rows:
    sheets = sheets_of(path, notes)
    found = {name: rows for name, rows in sheets.items() if any(map(is_header, rows[:_TITLE_ROWS]))}
    if len(found) > 1:
        raise InputError(f"{path}: sheets {', '.join(found)} all hold cases. Keep one to a file.")
    if others := [name for name, rows in sheets.items() if name not in found and any(rows)]:
        notes.append(f"Sheets that hold no cases, and were not read: {', '.join(others)}.")
    return next(iter(found.values()), [])


def _from_text(path: Path, is_header: IsHeader) -> Rows:
    """The sniffer is shown the header, since titles and free text mislead it.

    Only if a heading has one of the separators in it does it need the next rows too.
    """
    text = read_text(path)
    lines = text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    for size, start in product((1, 5), range(len(lines))):
        sample = "\n".join(lines[start : start + size])[:10_000]
        try:
            delimiter = sniffer.sniff(sample, _SEPARATORS).delimiter
        except csv.Error:  # a single column
            delimiter = ","
        if any(map(is_header, _cells(path, sample, delimiter, strict=False))):
            return _cells(path, text, delimiter, strict=True)
    return []


def _cells(path: Path, text: str, delimiter: str, strict: bool) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=strict, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV ({error}). Check its quotes.") from None
