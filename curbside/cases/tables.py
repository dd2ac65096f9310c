"""Cases in a spreadsheet: a row for each question, with the rows of one id making one case."""

import csv
import difflib
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from curbside.cases.case import MAX_TEXT, Origin
from curbside.cases.workbooks import sheets_of
from curbside.errors import InputError
from curbside.storage import plain_key, read_text

FindHeader = Callable[[Sequence[Sequence[str]]], int | None]
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_COLUMNS = {
    "id": ["case_id", "case"],
    "patient_id": ["patient"],
    "specialty": ["speciality"],
    "region": [],
    "window": [],
    "images": ["image", "image_path", "image_paths", "image_file", "current_image"],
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
# Other people's names for three of the columns. Several may be history, which is then all of them together.
_ALSO = {
    "prior": r"(?:prior|previous|earlier|old|past)_(?:\w+_)?(?:reports?|stud(?:y|ies)|imaging|findings)(?:_text)?",
    "history": (
        r"(?!has_|is_)(?:\w+_)?(?:history|histories|hx|hpi|pmh|symptoms?|complaints?|indications?|presentation"
        r"|anamnesis)(?:_of_\w+|_text)?|notes?|draft_report|reason_for_\w+"
        r"|(?:clinical|patient|referral|case|gp|doctor|doctors|nursing)_(?:notes?|details|info\w*|context|summary)"
    ),
    "gold": (
        r"(?:correct|right|true|expected|gold|reference)_(?:answers?|labels?|standard)"
        r"|ground_truth|answers|labels|expected"
    ),
}
_TOTAL = re.compile(r"(?:grand |sub ?)?(?:totals?|sum|count|average|mean)\b[\W\d]*", re.I)
_IDENTIFIER = re.compile(r"(?=.*\d)[\w./-]+")
_MORE_HISTORY = "history:"
csv.field_size_limit(10 * MAX_TEXT)


def read_table(path: Path, keep_bare: bool = False) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each case as a record, with its place for error messages. Columns that mean nothing here become metadata.

    With `keep_bare`, a row that has an identifier and nothing to read is a case too, so that a list can show it.
    """
    unread: list[str] = []
    rows = rows_of(path, _header_row, unread)
    start = _header_row(rows)
    if start is None:
        raise InputError(
            f"{path}: no row names an `images` column. Give that name to the one column of image files, with | "
            "between a case's files, in a header such as: id,images,question,gold"
        )
    header, skipped = _header(path, rows[start]), []
    cases: dict[str, tuple[str, dict[str, Any]]] = {}
    own_rows: dict[str, list[list[str]]] = defaultdict(list)
    for number, row in ((number, row) for number, row in enumerate(rows[start + 1 :], start + 2) if any(row)):
        where, cells = (
            f"{path}, row {number}",
            {name: cell for name, cell in zip(header, row, strict=False) if cell and name},
        )
        bare = keep_bare and bool(_IDENTIFIER.fullmatch(cells.get("id") or cells.get(header[0], "")))
        if not (bare or _is_of_a_case(cells, cases)) or row[: len(header)] == rows[start]:
            skipped.append(str(number))
        elif not cells.keys() & {"id", "images"} and any({"id", "images"} <= case.keys() for _, case in cases.values()):
            raise InputError(f"{where}: has neither an id nor an image. If it goes on from above, repeat the id.")
        elif sum(map(bool, row)) > len(cells):
            raise InputError(f"{where}: has a cell under no column name. Put quotes around text with a separator.")
        else:
            first, record = cases.setdefault(cells.get("id", where), (where, {}))
            _merge(record, _with_history(cells), where)
            own_rows[first].append(row)
    known = [*_COLUMNS, "split", ""]
    if others := [
        cell
        for cell, name in zip(rows[start], header, strict=True)
        if name not in known and not name.startswith(_MORE_HISTORY)
    ]:
        unread.append(f"Columns that no reader sees, and that are kept as metadata: {', '.join(others)}.")
    if skipped:
        more = " and more" if skipped[20:] else ""
        unread.append(f"Rows that hold no case, and were left out: {', '.join(skipped[:20])}{more}.")
    for where, record in cases.values():
        columns = zip_longest(rows[start], *own_rows[where], fillvalue="")
        own = {heading: " | ".join(dict.fromkeys(filter(None, values))) for heading, *values in columns if heading}
        yield where, {"images": [], "unread": unread, "origin": Origin(own), **record}


def _is_of_a_case(cells: dict[str, str], cases: dict[str, Any]) -> bool:
    """Not a total, a footnote or a stray cell."""
    if _TOTAL.fullmatch(next(iter(cells.values()), "")) and all(
        re.fullmatch(r"[\d.,% ]*", c) for c in list(cells.values())[1:]
    ):
        return False
    return cells.get("id") in cases or any(
        name.startswith(("images", "history", "prior", "question")) for name in cells
    )


def _with_history(cells: dict[str, str]) -> dict[str, str]:
    """Each part keeps its column's name, since "Family history: melanoma" is not this patient's."""
    parts = {
        name: f"{name.removeprefix(_MORE_HISTORY)}: {cell}"
        for name, cell in cells.items()
        if name.startswith(_MORE_HISTORY)
    }
    history = "\n".join(filter(None, [cells.get("history"), *parts.values()]))
    return {name: cell for name, cell in cells.items() if name not in parts} | ({"history": history} if history else {})


def rows_of(path: Path, header_in: FindHeader, unread: list[str] | None = None) -> list[list[str]]:
    """The cells of the sheet, or under the separator, in which `header_in` finds a header."""
    return (
        _sheet(path, header_in, [] if unread is None else unread)
        if path.suffix.lower() == ".xlsx"
        else _delimited(path, header_in)
    )


def _header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """Title rows may stand above the header."""
    return next((n for n, row in enumerate(rows[:50]) if "images" in (_NAMES.get(plain_key(c)) for c in row)), None)


def _header(path: Path, cells: Sequence[str]) -> list[str]:
    names = [_NAMES.get(plain_key(cell), plain_key(cell)) for cell in cells]
    for index, name in enumerate(names):
        meant = next((own for own, pattern in _ALSO.items() if re.fullmatch(pattern, re.sub(r"[^\w]", "", name))), None)
        if meant == "history" and name != meant:
            plain = "history" not in names and not re.match(r"(?:family|social|past|previous|drug|pmh)", name)
            names[index] = "history" if plain else _MORE_HISTORY + cells[index]
        elif meant and name not in _COLUMNS and (meant == "prior" or meant not in names):
            names[index] = meant
    for cell, name in zip(cells, names, strict=True):
        if name and names.count(name) > 1:
            raise InputError(f"{path}: two columns could be `{name}`. Rename or remove one.")
        close = difflib.get_close_matches(name, sorted(_COLUMNS.keys() - set(names)), 1, 0.85)
        if name not in _COLUMNS and close and not name.endswith("_type") and not name.startswith(_MORE_HISTORY):
            raise InputError(f"{path}: is column {cell!r} meant to be `{close[0]}`? Rename it either way.")
        if re.fullmatch(r"(images?|priors?|questions?|options?)_?\d+", name):
            raise InputError(f"{path}: numbered column {cell!r}. Use one column, with | between items or a row each.")
    return names


def _merge(record: dict[str, Any], cells: dict[str, str], where: str) -> None:
    given: dict[str, Any] = {
        n: cells[n] for n in ("id", "patient_id", "specialty", "region", "window", "history") if n in cells
    }
    if "images" in cells:
        given["images"] = _items(cells["images"], "|\n;")
    for name, value in given.items():
        if record.setdefault(name, value) != value:
            raise InputError(f"{where}: `{name}` differs from an earlier row of this id. Give each case its own id.")
    extra = {name: cell for name, cell in cells.items() if name not in _COLUMNS}
    record["metadata"] = extra | record.get("metadata", {})
    prior = {"text": cells.get("prior"), "date": cells.get("prior_date"), "title": cells.get("prior_title", "")}
    if not prior["text"] and (prior["date"] or prior["title"]):
        raise InputError(f"{where}: has a prior's date or title, and no `prior`.")
    if prior["text"] and prior not in record.setdefault("priors", []):
        record["priors"].append(prior)
    if "question" in cells or "question_id" in cells:
        options, gold = _items(cells.get("options", ""), "|\n;,"), cells.get("gold", "")
        if len(options) == 1:
            raise InputError(f"{where}: has only one option. Put | between the options.")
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


def _sheet(path: Path, header_in: FindHeader, unread: list[str]) -> list[list[str]]:
    sheets = sheets_of(path, unread)
    found = {name: rows for name, rows in sheets.items() if header_in(rows) is not None}
    if len(found) > 1:
        raise InputError(f"{path}: sheets {', '.join(found)} all hold cases. Keep one to a file.")
    if others := [name for name, rows in sheets.items() if name not in found and any(rows)]:
        unread.append(f"Sheets that hold no cases, and were not read: {', '.join(others)}.")
    return next(iter(found.values()), [])
