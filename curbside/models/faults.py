"""Which models let a piece of work down. A consult goes on without them, so a run must count them apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Faults:
    """By name, with the first cause. `outages` did not answer at all, and the `unheard` gave nothing usable."""

    outages: dict[str, str] = field(default_factory=dict)
    unheard: dict[str, str] = field(default_factory=dict)


_watcher: ContextVar[Faults | None] = ContextVar("faults", default=None)


@contextmanager
def watching() -> Iterator[Faults]:
    token = _watcher.set(faults := Faults())
    try:
        yield faults
    finally:
        _watcher.reset(token)


def note_fault(name: str, outcome: str, error: str | None = None) -> None:
    if outcome != "ok" and (faults := _watcher.get()):
        (faults.outages if outcome == "errored" else faults.unheard).setdefault(name, error or outcome)
