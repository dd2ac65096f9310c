"""Finding a user's labels under a path."""

from collections.abc import Sequence
from pathlib import Path

from curbside.cases.tables import TABLE_SUFFIXES, read_table
from curbside.datasets.dataset import SPLITS, split_name
from curbside.datasets.labels import chexpert, folders
from curbside.datasets.labels.matching import Labels, words_of
from curbside.datasets.labels.table import LabelReader, LabelTable, Row, role_of
from curbside.errors import InputError
from curbside.specialties import Catalog

# A table with one of these columns is a file of cases, with a row for each question.
_OF_CASES = {"question", "questions", "question text", "question id"}


def read_labels(path: Path, labels: Labels, catalog: Catalog) -> LabelTable | None:
    """None if the path holds no labels of these kinds."""
    if path.is_file():
        rows = table_rows(path) if path.suffix.lower() in TABLE_SUFFIXES else []
        return from_rows(rows, path, path.parent, labels, catalog) if rows else None
    tables = {f: rows for f in sorted(path.iterdir()) if f.suffix.lower() in TABLE_SUFFIXES and (rows := table_rows(f))}
    if len(tables) == 1:
        return from_rows(next(iter(tables.values())), next(iter(tables)), path, labels, catalog)
    if tables and all(split_name(file.stem) in SPLITS for file in tables):
        rows = [{**row, "split": file.stem} for file, own in tables.items() for row in own]
        return from_rows(rows, path, path, labels, catalog)
    if tables:
        raise InputError(
            f"{path}: holds several tables of images ({', '.join(f.name for f in tables)}). Name the one to use."
        )
    found, others = folders.rows_in(path)
    if not found:
        return None
    table = LabelReader(found, path, path, labels, catalog).read()
    table.left_out["files that are not images in a class's folder"] += others
    return table


def from_rows(rows: Sequence[Row], where: object, folder: Path, labels: Labels, catalog: Catalog) -> LabelTable:
    laterals = 0
    if rows and chexpert.is_chexpert(list(rows[0])):
        rows, labels, laterals = chexpert.prepare(rows, folder, labels)
    if not rows:
        raise InputError(f"{where}: holds no labelled image.")
    table = LabelReader(rows, where, folder, labels, catalog).read()
    table.left_out["lateral films"] += laterals
    return table


def table_rows(path: Path) -> list[Row]:
    sheet = read_table(path, lambda row: len(row) > 1 and "image" in map(role_of, row))
    if _OF_CASES & set(map(words_of, sheet.header)):
        return []
    if repeated := [name for name in sheet.header if name and sheet.header.count(name) > 1]:
        raise InputError(f"{path}: two columns are called {repeated[0]!r}. Rename or remove one.")
    return list(sheet.records())
