"""Rows of a table, with bars or tabs between their cells, put into words."""

import re

_VALUE = re.compile(
    r"[<>]?\d|(?:yes|no|y|n|none|nil|present|absent|neg\w*|pos\w*|not (?:seen|present|identified)|[+–-])\W*$", re.I
)
_RULE = re.compile(r"[ |:+]*-{3}[ |:+-]*")


def continues_table(heading: str, line: str) -> bool:
    """Whether a line holds the values of the columns that `heading` names, and so means nothing without it."""
    names, values = _cells(heading), _cells(line)
    if len(names) < 2 or any(map(_VALUE.match, names)):
        return len(names) > 1 and bool(_RULE.fullmatch(line.strip()))
    return bool(_RULE.fullmatch(line.strip())) or (len(values) == len(names) and all(map(_VALUE.match, values)))


def read_table(sentence: str) -> str:
    """Each value after its name: "SpO2: 83; RR: 36"."""
    if "|" not in sentence and "\t" not in sentence:
        return sentence
    heading, *lines = sentence.splitlines()
    rows = [_cells(line) for line in lines if not _RULE.fullmatch(line.strip())]
    if rows and all(continues_table(heading, line) for line in lines):
        return "; ".join(f"{name}: {value}" for row in rows for name, value in zip(_cells(heading), row, strict=True))
    if lines and not rows:  # a table's heading, whose "Present" is the name of a column
        return "; ".join(_cells(heading))
    return "\n".join(_row(line) for line in sentence.splitlines())


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"[|\t]", line) if cell.strip()]


def _row(line: str) -> str:
    cells = _cells(line)
    said = cells[0] if cells else ""
    for place, cell in enumerate(cells[1:]):
        is_value = re.match(r"[<>]?\d", cell) or (place == 0 and _is_pair(line, cells))
        said = f"{said.rstrip(':')}: {cell}" if is_value else f"{said}; {cell}"
    return said


def _is_pair(line: str, cells: list[str]) -> bool:
    """Whether the second cell is said of the first. In a longer row, a "Nil" may belong to a column of its own."""
    ruled = line.lstrip().startswith("|")
    return len(cells) == 2 and (bool(_VALUE.match(cells[1])) or (ruled and len(cells[1].split()) <= 3))
