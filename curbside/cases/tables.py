"""Cases in a spreadsheet: a row for each question, with the rows of one id making one case."""

import csv
import difflib
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from curbside.cases.case import MAX_TEXT
from curbside.errors import InputError
from curbside.storage import MAX_TEXT_FILE, plain_key, read_text

FindHeader = Callable[[Sequence[Sequence[str]]], int | None]
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_COLUMNS = {
    "id": ["case_id", "case"],
    "patient_id": ["patient"],
    "specialty": ["speciality"],
    "region": [],
    "images": ["image", "image_path", "image_paths", "image_file"],
    "history": ["clinical_history"],
    "prior": ["priors", "prior_text", "prior_report"],
    "prior_date": [],
    "prior_title": [],
    "question": ["questions", "question_text"],
    "question_id": [],
    "options": ["choices"],
    "max_answers": [],
    "evidence": [],
    "gold": ["answer", "label"],
}
_NAMES = {alias: name for name, aliases in _COLUMNS.items() for alias in [name, *aliases]}
csv.field_size_limit(10 * MAX_TEXT)


def read_table(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each case as a record, with its place for error messages. Columns that mean nothing here become metadata."""
    rows = rows_of(path, _header_row)
    start = _header_row(rows)
    if start is None:
        raise InputError(f"{path}: no row names an `images` column. Add a header such as: id,images,question,gold")
    header = _header(path, rows[start])
    cases: dict[str, tuple[str, dict[str, Any]]] = {}
    for number, row in enumerate(rows[start + 1 :], start + 2):
        where = f"{path}, row {number}"
        if any(cell and not name for name, cell in zip([*header, *[""] * len(row)], row, strict=False)):
            raise InputError(f"{where}: has a cell under no column name. Put quotes around text with a separator.")
        if cells := {name: cell for name, cell in zip(header, row, strict=False) if cell}:
            _, record = cases.setdefault(cells.get("id", where), (where, {}))
            _merge(record, cells, where)
    for where, record in cases.values():
        yield where, {"images": [], **record}


def rows_of(path: Path, header_in: FindHeader) -> list[list[str]]:
    """The cells of the sheet, or under the separator, in which `header_in` finds a header."""
    return _sheet(path, header_in) if path.suffix.lower() == ".xlsx" else _delimited(path, header_in)


def _header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """Title rows may stand above the header."""
    return next((n for n, row in enumerate(rows[:50]) if "images" in (_NAMES.get(plain_key(c)) for c in row)), None)


def _header(path: Path, cells: Sequence[str]) -> list[str]:
    names = [_NAMES.get(plain_key(cell), plain_key(cell)) for cell in cells]
    for cell, name in zip(cells, names, strict=True):
        if name and names.count(name) > 1:
            raise InputError(f"{path}: two columns could be `{name}`. Rename or remove one.")
        close = difflib.get_close_matches(name, sorted(_COLUMNS.keys() - set(names)), 1, 0.85)
        if name not in _COLUMNS and close and not name.endswith("_type"):
            raise InputError(f"{path}: is column {cell!r} meant to be `{close[0]}`? Rename it either way.")
        if re.fullmatch(r"(images?|priors?|questions?|options?)_?\d+", name):
            raise InputError(f"{path}: numbered column {cell!r}. Use one column, with | between items or a row each.")
    return names


def _merge(record: dict[str, Any], cells: dict[str, str], where: str) -> None:
    given: dict[str, Any] = {n: cells[n] for n in ("id", "patient_id", "specialty", "region", "history") if n in cells}
    if "images" in cells:
        given["images"] = _items(cells["images"], "|\n;")
    for name, value in given.items():
        if record.setdefault(name, value) != value:
            raise InputError(f"{where}: `{name}` differs from an earlier row of this id. Give each case its own id.")
    extra = {name: cell for name, cell in cells.items() if name not in _COLUMNS}
    record["metadata"] = extra | record.get("metadata", {})
    prior = {"text": cells.get("prior"), "date": cells.get("prior_date"), "title": cells.get("prior_title", "")}
    if prior["text"] and prior not in record.setdefault("priors", []):
        record["priors"].append(prior)
    if "question" in cells or "question_id" in cells:
        options, gold = _items(cells.get("options", ""), "|\n;,"), cells.get("gold", "")
        whole = gold.casefold() in map(str.casefold, options)
        question = {
            "id": cells.get("question_id", ""),
            "text": cells.get("question", ""),
            "options": options,
            "gold": [gold] if whole else _items(gold, "|\n;," if options else "|"),
            "max_answers": cells.get("max_answers", 1),
            "evidence": cells.get("evidence"),
            "metadata": extra,
        }
        record.setdefault("questions", []).append(question)
    elif "gold" in cells or "options" in cells:
        raise InputError(f"{where}: has an answer or options but no question. Add `question` or `question_id`.")


def _items(cell: str, separators: str) -> list[str]:
    separator = next((mark for mark in separators if mark in cell), "|")
    return [item.strip() for item in cell.split(separator) if item.strip()]


def _delimited(path: Path, header_in: FindHeader) -> list[list[str]]:
    text, fault = read_text(path), None
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            rows = [[cell.strip() for cell in row] for row in reader]
        except csv.Error as error:
            fault = fault or f"line {reader.line_num}: not valid CSV ({error})"
            continue
        if header_in(rows) is not None:
            return rows
    if fault:
        raise InputError(f"{path}, {fault}. Check its quotes.")
    return []


def _sheet(path: Path, header_in: FindHeader) -> list[list[str]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_TEXT_FILE:
                raise ValueError(f"it unpacks to over {MAX_TEXT_FILE // 2**20} MiB")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        sheets = {sheet.title: [list(map(_text, row)) for row in sheet.values] for sheet in book.worksheets}
        book.close()
    except Exception as error:  # a damaged workbook raises every kind of error
        raise InputError(f"{path}: cannot be read as a workbook ({error}). Save it again as XLSX or CSV.") from None
    found = {name: rows for name, rows in sheets.items() if header_in(rows) is not None}
    if len(found) > 1:
        raise InputError(f"{path}: sheets {', '.join(found)} all hold cases. Keep one to a file.")
    return next(iter(found.values()), [])


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    )
