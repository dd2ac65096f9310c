"""The one loop over many cases. Batches on this machine and runs on a cluster are both built on it."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def in_order(work: Callable[[T], U], items: Sequence[T], threads: int = 1) -> Generator[U, None, None]:
    """Each item's result, in the items' order. An error is raised in its place, and no later item is started.

    The threads are daemons, unlike those of `ThreadPoolExecutor`, so that Ctrl-C does not wait for a slow call.
    """
    if threads < 2 or len(items) < 2:
        yield from map(work, items)
        return
    results: dict[int, Future[U]] = {place: Future() for place in range(len(items))}
    places, stopped = iter(range(len(items))), threading.Event()

    def serve() -> None:
        while not stopped.is_set() and (place := next(places, None)) is not None:
            try:
                results[place].set_result(work(items[place]))
            except BaseException as error:
                stopped.set()
                results[place].set_exception(error)

    for _ in range(min(threads, len(items))):
        threading.Thread(target=copy_context().run, args=(serve,), daemon=True).start()
    try:
        for place in range(len(items)):
            yield results[place].result()
            del results[place]
    finally:
        stopped.set()
