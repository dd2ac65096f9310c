"""The cells of an XLSX workbook, as text."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from curbside.errors import InputError
from curbside.storage import MAX_TEXT_FILE

Rows = list[list[str]]
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_MOST_CELLS = 20_000_000


def sheets_of(path: Path) -> dict[str, Rows]:
    """Each sheet's rows, by its name. A cell that is merged down over several rows stands in each of them."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")
            if sum(entry.file_size for entry in archive.infolist()) > MAX_TEXT_FILE:
                raise ValueError(f"it unpacks to over {MAX_TEXT_FILE // 2**20} MiB")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            # In this mode openpyxl does not give the merged ranges, and in the other it fills in every empty cell.
            return {
                s.title: _filled(_rows(s), _MERGED.findall(archive.read(s._worksheet_path))) for s in book.worksheets
            }
    except Exception as error:  # a damaged workbook raises every kind of error
        raise InputError(f"{path}: cannot be read as a workbook ({error}). Save it again as XLSX or CSV.") from None


def _rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # the size that a file states may be far too small, or far too large
    rows, cells = [], 0
    for values in sheet.iter_rows(values_only=True):
        if (cells := cells + len(values)) > _MOST_CELLS:
            raise ValueError(f"it has over {_MOST_CELLS:,} cells")
        rows.append(list(map(_text, values)) if any(value is not None for value in values) else [])
    return rows


def _filled(rows: Rows, merged: list[bytes]) -> Rows:
    from openpyxl.utils import range_boundaries

    for column, top, _, bottom in (range_boundaries(reference.decode()) for reference in merged):
        if top <= len(rows) and column <= len(rows[top - 1]):
            for row in filter(None, rows[top:bottom]):
                row += [""] * (column - len(row))
                row[column - 1] = rows[top - 1][column - 1]
    return rows


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # Excel writes a control character, such as a carriage return, as _x000D_.
    text = re.sub(r"_x00([01][0-9A-F])_", lambda code: chr(int(code[1], 16)), "" if value is None else str(value))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
