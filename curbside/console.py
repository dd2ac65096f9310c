"""Standard error. Spinners and bars that are shown together draw cleanly only if they share one console."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

err = Console(stderr=True, highlight=False)


@contextmanager
def download_bar(name: str, size: int, hidden: bool = False) -> Iterator[Callable[[float], None]]:
    """One line, and on a terminal one bar. It gives the function that counts the bytes as they come."""
    err.print(f"Downloading {name} ({size / 1e6:,.0f} MB, first use only)", markup=False, soft_wrap=True)
    columns = BarColumn(), DownloadColumn(), TimeRemainingColumn()
    hidden = hidden or not err.is_terminal
    with Progress(*columns, console=err, transient=True, redirect_stdout=False, disable=hidden) as bar:
        yield partial(bar.advance, bar.add_task(name, total=size))
