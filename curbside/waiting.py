"""Waiting for a server, but not past a deadline and not after Ctrl-C.

An HTTP timeout covers one read, so a server that trickles bytes never meets it. And Ctrl-C reaches only the main
thread, which would then wait for the threads that are waiting for the server.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from curbside.errors import StopRun

T = TypeVar("T")
_POLL = 0.1
_interrupted_at = float("-inf")


@contextmanager
def interruptible() -> Iterator[None]:
    """Inside, Ctrl-C also ends every wait that other threads have begun. A caller's own handler is left alone."""

    def on_interrupt(*_: object) -> None:
        global _interrupted_at
        _interrupted_at = time.monotonic()
        raise KeyboardInterrupt

    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def stop_if_interrupted(since: float) -> None:
    if _interrupted_at >= since:
        raise StopRun("Interrupted.")


def pause(seconds: float, since: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        stop_if_interrupted(since)
        time.sleep(min(left, _POLL))


def in_background(work: Callable[[], T]) -> Future[T]:
    """A thread cannot be stopped, so one that hangs is left behind. It never delays an exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return future


def within(seconds: float, since: float, work: Callable[[], T]) -> T:
    """The work's result, or a `TimeoutError`."""
    stop_if_interrupted(since)
    future, end = in_background(work), time.monotonic() + seconds
    while not wait([future], _POLL).done:
        stop_if_interrupted(since)
        if time.monotonic() > end:
            raise TimeoutError
    return future.result()
