"""Progress of long work, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.progress import track

from curbside.console import err

T = TypeVar("T")


def progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """A bar on a terminal, and a line for each tenth in a log."""
    if err.is_terminal:
        yield from track(items, label, total, console=err, transient=True)
        return
    for number, item in enumerate(items, 1):
        yield item
        if number % max(10, total // 10) == 0 or number == total:
            err.print(f"{label}: {number} of {total}", highlight=False, markup=False)
