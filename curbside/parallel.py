"""The one loop over many cases. Batches on this machine and runs on a cluster are both built on it."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from typing import TypeVar

from curbside.errors import StopRun

T = TypeVar("T")
U = TypeVar("U")
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def in_order(work: Callable[[T], U], items: Sequence[T], threads: int = 1) -> Generator[U, None, None]:
    """Each item's result, in the items' order. An error is raised in its place, and no later item is started.

    The threads are daemons, unlike those of `ThreadPoolExecutor`, so that Ctrl-C does not wait for a slow call.
    """
    if threads < 2 or len(items) < 2:
        yield from map(work, items)
        return
    results: dict[int, Future[U]] = {place: Future() for place in range(len(items))}
    places, failed, abandoned = iter(range(len(items))), threading.Event(), threading.Event()

    def serve() -> None:
        _abandoned.set(abandoned)
        while not (failed.is_set() or abandoned.is_set()) and (place := next(places, None)) is not None:
            try:
                results[place].set_result(work(items[place]))
            except BaseException as error:
                failed.set()
                results[place].set_exception(error)

    for _ in range(min(threads, len(items))):
        threading.Thread(target=copy_context().run, args=(serve,), daemon=True).start()
    try:
        for place in range(len(items)):
            yield results[place].result()
            del results[place]
    finally:
        abandoned.set()


def stop_if_abandoned() -> None:
    """For long work inside `in_order`: it ends here if its result is no longer wanted."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise StopRun("The run was stopped.")
