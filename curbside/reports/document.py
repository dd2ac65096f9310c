"""A study's findings as notes, tables and plots, to be shown in the terminal, as Markdown or as HTML."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from rich.console import Group, RenderableType

from curbside.reports import html, latex, terminal
from curbside.storage import write_atomically


@dataclass(frozen=True)
class Link:
    text: str
    href: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Ranked:
    """A cell that sorts by a number, with the greatest first. `style` is its class on a page."""

    text: str
    value: float | None
    style: str = ""

    def __str__(self) -> str:
        return self.text


@dataclass
class Table:
    """A `detail` table is too long for the terminal, and is left to the HTML. There a `sortable` one can be sorted."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    detail: bool = False
    sortable: bool = False

    @property
    def cells(self) -> list[list[str | Link]]:
        return [[_cell(value) for value in row] for row in self.rows]

    def csv(self) -> str:
        """The numbers are not rounded, and an interval is two columns."""
        spans = {index for row in self.rows for index, value in enumerate(row) if isinstance(value, tuple)}

        def flat(row: Sequence[object]) -> Iterator[object]:
            for index, value in enumerate(row):
                if isinstance(value, tuple):
                    yield from value
                else:
                    yield str(value) if isinstance(value, Link | Ranked) else value
                    yield from [None] * (index in spans)

        head = [(f"{c}, low", f"{c}, high") if index in spans else c for index, c in enumerate(self.columns)]
        return to_csv(list(map(str, flat(head))), (list(flat(row)) for row in self.rows))

    def latex(self, label: str) -> str:
        rows = [list(map(str, row)) for row in self.cells]
        return latex.table(label, self.title, list(map(str, self.columns)), rows, self.note)


@dataclass
class Plot:
    """`data` holds the numbers that it draws."""

    title: str
    png: bytes
    svg: bytes = b""
    data: Table | None = None


@dataclass
class Gallery:
    """Pictures as JPEG, each with its caption's lines."""

    title: str
    note: str
    pictures: list[tuple[bytes, list[str | Link]]]


@dataclass
class Opening:
    """What follows the verdict: `lines` in the terminal and in Markdown, and `html`, which is trusted, on a page."""

    title: str
    lines: list[str]
    html: str


@dataclass
class Report:
    """`verdicts` are sentences that come before everything else."""

    title: str
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    galleries: list[Gallery] = field(default_factory=list)
    openings: list[Opening] = field(default_factory=list)

    def terminal(self) -> RenderableType:
        parts: list[RenderableType] = [terminal.plain(self.title, "bold")]
        if self.verdicts:
            parts += ["", *(terminal.plain(verdict, "bold") for verdict in self.verdicts), ""]
        for opening in self.openings:
            parts += [terminal.plain(opening.title, "bold"), *map(terminal.plain, opening.lines), ""]
        parts += map(terminal.plain, self.notes)
        parts += [terminal.plain(f"Warning: {warning}", "yellow") for warning in self.warnings]
        for table in (table for table in self.tables if not table.detail):
            parts += ["", terminal.table(table.columns, table.cells, table.title)]
            parts += [terminal.plain(table.note, "dim")] * bool(table.note)
        return Group(*parts)

    def markdown(self) -> str:
        parts = [f"# {self.title}", *self.verdicts, *self.notes, *(f"Warning: {warning}" for warning in self.warnings)]
        parts += [part for opening in self.openings for part in (f"## {opening.title}", *opening.lines)]
        for table in self.tables:
            rows: list[Sequence[object]] = [table.columns, ["---"] * len(table.columns), *table.cells]
            lines = ("| " + " | ".join(" ".join(str(c).replace("|", "/").split()) for c in row) + " |" for row in rows)
            parts += [f"## {table.title}", "\n".join(lines), table.note]
        return "\n\n".join(filter(None, parts)) + "\n"

    def html(self) -> str:
        return html.render("document.html", any(table.sortable for table in self.tables), document=self)

    def save(self, folder: Path) -> None:
        write_atomically(folder / "tables.md", self.markdown())
        write_atomically(folder / "report.html", self.html())
        clear_files(folder)
        taken: set[str] = set()
        for table in self.tables:
            _save_table(table, folder / "tables" / _file_name(table.title, taken))
        for plot in self.plots:
            path = folder / "figures" / _file_name(plot.title, taken)
            if plot.svg:
                write_atomically(path.with_suffix(".svg"), plot.svg)
            if plot.data:
                _save_table(plot.data, path)


def clear_files(folder: Path) -> None:
    """Delete the figures and tables of an earlier report."""
    for file in [*folder.glob("figures/*"), *folder.glob("tables/*")]:
        if file.suffix in (".svg", ".csv", ".tex"):
            file.unlink()


def _file_name(title: str, taken: set[str]) -> str:
    name = stem = "-".join(re.findall("[a-z0-9]+", title.casefold()))[-120:].strip("-") or "untitled"
    for number in count(2):
        if name not in taken:
            break
        name = f"{stem}-{number}"
    taken.add(name)
    return name


def _save_table(table: Table, path: Path) -> None:
    write_atomically(path.with_suffix(".csv"), table.csv())
    write_atomically(path.with_suffix(".tex"), table.latex(path.name))


def _cell(value: object) -> str | Link:
    if isinstance(value, tuple):
        return f"{value[0]:.3f} to {value[1]:.3f}"
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.0005 or not value else f"{value:.0e}"
    return value if isinstance(value, Link) else "–" if value is None else str(value)


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no cell can run as a spreadsheet formula, or drive a terminal."""
    buffer = io.StringIO()
    for row in [columns, *rows]:
        csv.writer(buffer).writerow(_harmless(cell) if isinstance(cell, str) else cell for cell in row)
    return buffer.getvalue()


def _harmless(cell: str) -> str:
    cell = html.printable(cell)
    formula = cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if formula and not re.fullmatch(r"-\d+(?:[.,]\d+)?", cell) else cell
