"""The cells of an XLSX workbook, as text."""

import datetime
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from curbside.errors import InputError
from curbside.storage import check_unpacked_size

Rows = list[list[str]]
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNSAVED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_HIDDEN = re.compile(rb'<row r="(\d+)"[^>]*hidden="(?:1|true)"')
_STRUCK_INLINE = re.compile(rb'<strike(?: val="(?:1|true)")? ?/>')
_MOST_CELLS = 20_000_000


def sheets_of(path: Path, notes: list[str]) -> dict[str, Rows]:
    """Each sheet's rows, by its name. A cell that is merged down over several rows stands in each of them."""
    import openpyxl

    sheets = {}
    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")
            check_unpacked_size(archive)
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True, rich_text=True).worksheets:
                # In this mode openpyxl gives no merged range or hidden row, and in the other it fills in every cell.
                source, struck = archive.read(sheet._worksheet_path), list[str]()
                if _STRUCK_INLINE.search(source):  # openpyxl reads only the shared strings' formatting
                    raise InputError(f"{path}: sheet {sheet.title} has struck-out words. Delete them.")
                sheets[sheet.title] = _filled(_rows(sheet, struck), _MERGED.findall(source))
                for said, places in (
                    ("Cells whose struck-out text was left out", struck),
                    ("Formulas with no saved value, which were read as empty", _found(_UNSAVED, source)),
                    ("Hidden rows, which were read like the rest", _found(_HIDDEN, source)),
                ):
                    notes += [f"{said}: {', '.join(places[:20])}, on sheet {sheet.title}."] if places else []
    except InputError:
        raise
    except Exception as error:  # a damaged workbook raises every kind of error
        raise InputError(f"{path}: cannot be read as a workbook ({error}). Save it again as XLSX or CSV.") from None
    return sheets


def _found(pattern: re.Pattern[bytes], source: bytes) -> list[str]:
    return [place.decode() for place in pattern.findall(source)]


def _rows(sheet: Any, struck: list[str]) -> Rows:
    sheet.reset_dimensions()  # the size that a file states may be far too small, or far too large
    rows, count = [], 0
    for cells in sheet.iter_rows():
        if (count := count + len(cells)) > _MOST_CELLS:
            raise ValueError(f"it has over {_MOST_CELLS:,} cells")
        texts = ["" if cell.value is None else _text(_standing(cell, struck), cell.number_format) for cell in cells]
        rows.append(texts if any(texts) else [])
    return rows


def _standing(cell: Any, struck: list[str]) -> Any:
    """A cell's value, less what is struck out. A part with no font of its own has the cell's."""
    parts = cell.value if isinstance(cell.value, list) else [cell.value]
    kept = [part for part in parts if not getattr(getattr(part, "font", cell.font), "strike", False)]
    struck += [cell.coordinate] if len(kept) < len(parts) else []
    return "".join(map(str, kept)) if isinstance(cell.value, list) or not kept else cell.value


def _filled(rows: Rows, merged: list[bytes]) -> Rows:
    from openpyxl.utils import range_boundaries

    for column, top, _, bottom in (range_boundaries(reference.decode()) for reference in merged):
        if top <= len(rows) and column <= len(rows[top - 1]):
            for row in filter(None, rows[top:bottom]):
                row += [""] * (column - len(row))
                row[column - 1] = rows[top - 1][column - 1]
    return rows


def _text(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        # The format 00000 is how a sheet keeps a number's leading zeros.
        return str(int(value)).zfill(len(number_format) if set(number_format) == {"0"} else 0)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    # Excel writes a control character, such as a carriage return, as _x000D_.
    text = re.sub(r"_x00([01][0-9A-F])_", lambda code: chr(int(code[1], 16)), "" if value is None else str(value))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
