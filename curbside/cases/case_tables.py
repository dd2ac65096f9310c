"""Cases in a spreadsheet: a row for each question, with the rows of one id making one case."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from curbside.cases.case import Origin, as_yes_no, is_yes_no
from curbside.cases.tables import read_table
from curbside.errors import InputError
from curbside.storage import plain_key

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
_SYNONYMS = {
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
# A row with none of these columns filled is a footnote or a stray cell.
_CONTENT = re.compile("images|history|prior|question")
_IDENTIFIER = re.compile(r"(?=.*\d)[\w./-]+")
_OF_THE_CASE = ("id", "patient_id", "specialty", "region", "window", "history")


def case_records(path: Path, keep_bare: bool = False) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each case as a record, with its place for error messages. Columns that mean nothing here become metadata.

    With `keep_bare`, a row that has an identifier and nothing to read is a case too, so that a list can show it.
    """
    sheet = read_table(path, lambda row: "images" in (_NAMES.get(plain_key(cell)) for cell in row))
    if not sheet.header:
        raise InputError(
            f"{path}: no row names an `images` column. Give that name to the one column of image files, with | "
            "between a case's files, in a header such as: id,images,question,gold"
        )
    names, more_history = _names(sheet.header)
    _check_names(path, sheet.header, names, more_history)
    cases: dict[str, tuple[str, dict[str, Any]]] = {}
    own_rows: dict[str, list[list[str]]] = defaultdict(list)
    skipped = []
    for number, row in sheet.rows.items():
        where = f"{path}, row {number}"
        given = {name: cell for name, cell in zip(names, row, strict=False) if cell and name}
        cells = _with_history(given, more_history)
        bare = keep_bare and _IDENTIFIER.fullmatch(given.get("id") or given.get(names[0], ""))
        of_a_case = cells.get("id") in cases or any(_CONTENT.match(name) for name in cells)
        if row[: len(names)] == sheet.header or not (bare or (of_a_case and not _is_a_total(*given.values()))):
            skipped.append(str(number))
        elif not cells.keys() & {"id", "images"} and any({"id", "images"} <= case.keys() for _, case in cases.values()):
            raise InputError(f"{where}: has neither an id nor an image. If it goes on from above, repeat the id.")
        elif sum(map(bool, row)) > len(given):
            raise InputError(f"{where}: has a cell under no column name. Put quotes around text with a separator.")
        else:
            first, record = cases.setdefault(cells.get("id", where), (where, {}))
            _merge(record, cells, where)
            own_rows[first].append(row)
    unread, known = sheet.notes, [*_COLUMNS, *more_history, "split", ""]
    if others := [heading for heading, name in zip(sheet.header, names, strict=True) if name not in known]:
        unread.append(f"Columns that no reader sees, and that are kept as metadata: {', '.join(others)}.")
    if skipped:
        more = " and more" if skipped[20:] else ""
        unread.append(f"Rows that hold no case, and were left out: {', '.join(skipped[:20])}{more}.")
    for where, record in cases.values():
        columns = zip_longest(sheet.header, *own_rows[where], fillvalue="")
        own = {heading: " | ".join(dict.fromkeys(filter(None, values))) for heading, *values in columns if heading}
        yield where, {"images": [], "unread": unread, "origin": Origin(own), **record}


def _is_a_total(first: str = "", *others: str) -> bool:
    return bool(_TOTAL.fullmatch(first)) and all(re.fullmatch(r"[\d.,% ]*", cell) for cell in others)


def _with_history(cells: dict[str, str], more_history: list[str]) -> dict[str, str]:
    """Each part keeps its column's name, since "Family history: melanoma" is not this patient's."""
    rest = dict(cells)
    parts = [rest.pop("history", ""), *(f"{name}: {rest.pop(name)}" for name in more_history if name in rest)]
    return rest | {"history": "\n".join(filter(None, parts))} if any(parts) else rest


def _names(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each column's name, and those of the columns that add to the history. These keep their headings."""
    names, more_history = [_NAMES.get(plain_key(cell), plain_key(cell)) for cell in header], []
    for index, name in enumerate(names):
        letters = re.sub(r"\W", "", name)
        meant = next((own for own, pattern in _SYNONYMS.items() if re.fullmatch(pattern, letters)), None)
        if not meant or name in _COLUMNS:
            continue
        if meant == "history" and (meant in names or re.match(r"family|social|past|previous|drug|pmh", name)):
            names[index] = header[index]
            more_history.append(header[index])
        elif meant == "prior" or meant not in names:
            names[index] = meant
    return names, more_history


def _check_names(path: Path, header: Sequence[str], names: list[str], more_history: list[str]) -> None:
    for heading, name in zip(header, names, strict=True):
        if name and names.count(name) > 1:
            raise InputError(f"{path}: two columns could be `{name}`. Rename or remove one.")
        close = difflib.get_close_matches(name, sorted(_COLUMNS.keys() - set(names)), 1, 0.85)
        if close and name not in [*_COLUMNS, *more_history] and not name.endswith("_type"):
            raise InputError(f"{path}: is column {heading!r} meant to be `{close[0]}`? Rename it either way.")
        if re.fullmatch(r"(images?|priors?|questions?|options?)_?\d+", name):
            raise InputError(
                f"{path}: numbered column {heading!r}. Use one column, with | between items or a row each."
            )


def _merge(record: dict[str, Any], cells: dict[str, str], where: str) -> None:
    given: dict[str, Any] = {name: cells[name] for name in _OF_THE_CASE if name in cells}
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
        record.setdefault("questions", []).append(_question(cells, where) | {"metadata": extra})
    elif "gold" in cells or "options" in cells:
        raise InputError(f"{where}: has an answer or options but no question. Add `question` or `question_id`.")


def _question(cells: dict[str, str], where: str) -> dict[str, Any]:
    options, gold = _items(cells.get("options", ""), "|\n;,"), cells.get("gold", "")
    if len(options) == 1:
        raise InputError(f"{where}: has only one option. Put | between the options.")
    is_one = gold.casefold() in map(str.casefold, options) or (is_yes_no(options) and as_yes_no(gold))
    return {
        "id": cells.get("question_id", ""),
        "text": cells.get("question", ""),
        "options": options,
        "gold": [gold] if is_one else _items(gold, "|\n;," if options else "|"),
        "max_answers": cells.get("max_answers", 1),
        "evidence": cells.get("evidence"),
    }


def _items(cell: str, separators: str) -> list[str]:
    separator = next((mark for mark in separators if mark in cell), "|")
    return [item.strip() for item in cell.split(separator) if item.strip()]
