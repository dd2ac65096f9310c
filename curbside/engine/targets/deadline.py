"""Giving up on a call that hangs."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar

from curbside.errors import CurbsideError
from curbside.waiting import in_background

T = TypeVar("T")


class TimedOut(CurbsideError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"no reply within {seconds:g} s; --timeout allows longer")


class _Alarm(BaseException):
    """It is no `Exception`, so that the user's own handlers let it through."""


def within(seconds: float, work: Callable[[], T]) -> T:
    """The main thread is kept where it can be, since an agent may hold something that only its own thread can use."""
    on_main = threading.current_thread() is threading.main_thread()
    if on_main and hasattr(signal, "setitimer") and not signal.getitimer(signal.ITIMER_REAL)[0]:
        return _with_alarm(seconds, work)
    outcome = in_background(work)
    if not wait([outcome], seconds).done:
        raise TimedOut(seconds)
    return outcome.result()


def _with_alarm(seconds: float, work: Callable[[], T]) -> T:
    def ring(*_: object) -> None:
        raise _Alarm

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        return work()
    except _Alarm:
        raise TimedOut(seconds) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
