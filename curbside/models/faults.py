"""Which models let a piece of work down. A consult goes on without them, so a run must count them apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Faults:
    """By name, with the first cause: `outages` did not answer at all, and the `unusable` gave nothing of use.

    `lasting` holds the warnings of faults that no later call will mend, each with its model and its cause.
    """

    outages: dict[str, str] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)
    lasting: dict[str, tuple[str, str]] = field(default_factory=dict)


_watchers: ContextVar[tuple[Faults, ...]] = ContextVar("faults", default=())


@contextmanager
def watching() -> Iterator[Faults]:
    """Those that are watching already go on doing so."""
    faults = Faults()
    token = _watchers.set((*_watchers.get(), faults))
    try:
        yield faults
    finally:
        _watchers.reset(token)


def note_fault(name: str, outcome: str, error: str | None = None) -> None:
    for faults in _watchers.get() if outcome != "ok" else ():
        (faults.outages if outcome == "errored" else faults.unusable).setdefault(name, error or outcome)


def note_lasting(warning: str, name: str, cause: str) -> None:
    for faults in _watchers.get():
        faults.lasting[warning] = name, cause
