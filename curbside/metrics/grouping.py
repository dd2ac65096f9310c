"""Sorting rows into the questions and subgroups that are scored by themselves."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from curbside.engine.rows import Row

T = TypeVar("T")
BLANK = "(blank)"
# A column with more values than this is not one of subgroups.
MOST_SUBGROUPS = 12


def subgroup_names(metadata: Iterable[Mapping[str, Any]], column: str) -> list[str]:
    """Each one's value in a column. Values that differ only in case, spaces or Unicode form get the commonest name."""
    cells = ["" if each.get(column) is None else " ".join(str(each[column]).split()) for each in metadata]
    names = {"": BLANK}
    for cell, _ in Counter(sorted(cells)).most_common():
        names.setdefault(_folded(cell), cell)
    return [names[_folded(cell)] for cell in cells]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def grouped_by(items: Iterable[T], names: Iterable[str]) -> dict[str, list[T]]:
    """The items under their names, which are sorted."""
    groups = defaultdict(list)
    for item, name in zip(items, names, strict=True):
        groups[name].append(item)
    return dict(sorted(groups.items()))


def by_question(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The labelled yes/no rows, under the id of their question if that is a name, else under its words."""
    grouped = defaultdict(list)
    for row in (row for row in rows if row.binary and row.gold):
        lowered = {
            "gold": [label.casefold() for label in row.gold],
            "leaning": [label.casefold() for label in row.leaning],
        }
        grouped[row.question_id if row.type == row.question_id else row.question].append(row.model_copy(update=lowered))
    return dict(grouped)
