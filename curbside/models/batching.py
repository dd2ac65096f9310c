"""Batches across cases.

`in_batches` works on several cases at once, each in a thread that decodes and prepares its own images. A model's
caller hands its input to `together`, and waits. When enough have, one of them runs the model for them all.
"""

import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from curbside.config import Config
from curbside.errors import StopRun
from curbside.models.hardware import choose_device

T = TypeVar("T")
U = TypeVar("U")
# A CPU gains little from a larger batch than this, and a GPU much.
_LARGEST = {"cpu": 4, "mps": 8, "cuda": 32}
_BYTES_FOR_AN_IMAGE = 300 * 2**20
# A batch that is not full runs anyway after this many seconds in which nothing happened, or this many other batches.
_PATIENCE, _MOST_PASSED_OVER = 5.0, 4
_OUT_OF_MEMORY = re.compile(r"out of memory|(?:failed to|can't|cannot|unable to) allocate|bad.alloc", re.I)


@dataclass
class _Input:
    worker: int
    value: Any
    turn: int
    output: Future[Any] = field(default_factory=Future)


class _Queues:
    """The inputs that wait for each model. One batch runs at a time."""

    def __init__(self, size: int, workers: int) -> None:
        self.workers, self.stopped, self.changed = workers, False, threading.Condition()
        self._sizes: dict[Hashable, int] = defaultdict(lambda: size)
        self._waiting: dict[Hashable, list[_Input]] = defaultdict(list)
        self._busy, self._turn, self._last_change = False, 0, time.monotonic()

    def output_for(self, key: Hashable, worker: int, value: T, run: Callable[[list[T]], Sequence[U]]) -> U:
        with self.changed:
            self._waiting[key].append(given := _Input(worker, value, self._turn))
            self._note_change()
        while batch := self._next_batch(key, given):
            try:
                self._run(key, batch, run)
            finally:
                with self.changed:
                    self._busy, self._turn = False, self._turn + 1
                    self._note_change()
        return given.output.result()

    def leave(self, stop: bool = False) -> None:
        with self.changed:
            self.workers, self.stopped = self.workers - (not stop), self.stopped or stop
            self._note_change()

    def _note_change(self) -> None:
        self._last_change = time.monotonic()
        self.changed.notify_all()

    def _next_batch(self, key: Hashable, given: _Input) -> list[_Input]:
        """Wait until there is a batch for this thread to run, or until another thread has run its input."""
        with self.changed:
            while not given.output.done():
                if self.stopped:
                    raise StopRun("The run was stopped.")
                if not self._busy and self._due() == key:
                    size, self._busy = self._sizes[key], True
                    batch, self._waiting[key] = self._waiting[key][:size], self._waiting[key][size:]
                    return batch
                self.changed.wait(_PATIENCE / 5)
        return []

    def _due(self) -> Hashable:
        queues = sorted((key for key in self._waiting if self._waiting[key]), key=lambda k: self._waiting[k][0].turn)
        for key in queues:
            queue = self._waiting[key]
            if len(queue) >= self._sizes[key] or self._turn - queue[0].turn > _MOST_PASSED_OVER:
                return key
        all_wait = len({given.worker for key in queues for given in self._waiting[key]}) >= self.workers
        return queues[0] if queues and (all_wait or time.monotonic() - self._last_change > _PATIENCE) else None

    def _run(self, key: Hashable, batch: list[_Input], run: Callable[[list[Any]], Sequence[Any]]) -> None:
        """A batch that fails is halved, so that one bad input does not fail its neighbours."""
        try:
            outputs = list(zip(batch, run([given.value for given in batch]), strict=True))
        except Exception as error:
            if len(batch) == 1:
                batch[0].output.set_exception(error)
                return
            if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
                self._sizes[key] = min(self._sizes[key], len(batch) // 2)
        else:
            for given, output in outputs:
                given.output.set_result(output)
            return
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):  # here the error holds no tensor any more
            self._run(key, half, run)


_worker: ContextVar[tuple[_Queues, int] | None] = ContextVar("batch_worker", default=None)


def together(key: Hashable, value: T, run: Callable[[list[T]], Sequence[U]]) -> U:
    """`run`'s output for one value. Inside `in_batches`, other cases' values of the same key go with it."""
    if worker := _worker.get():
        return worker[0].output_for(key, worker[1], value, run)
    return run([value])[0]


def cases_at_once() -> int:
    return max(1, worker[0].workers) if (worker := _worker.get()) else 1


def stop_if_abandoned() -> None:
    if (worker := _worker.get()) and worker[0].stopped:
        raise StopRun("The run was stopped.")


def in_batches(work: Callable[[T], U], items: Sequence[T], size: int) -> Generator[U, None, None]:
    """Each item's result, in order. Two batches are under way, so that one is prepared while the other runs."""
    if size < 2 or len(items) < 2:
        yield from map(work, items)
        return
    results: dict[int, Future[U]] = {place: Future() for place in range(len(items))}
    queues, places = _Queues(size, min(2 * size, len(items))), iter(range(len(items)))

    def serve(number: int) -> None:
        _worker.set((queues, number))
        while not queues.stopped and (place := next(places, None)) is not None:
            try:
                results[place].set_result(work(items[place]))
            except BaseException as error:
                results[place].set_exception(error)
                list(places)  # the cases before this one finish, and no later one starts
        queues.leave()

    threads = [threading.Thread(target=copy_context().run, args=(serve, n), daemon=True) for n in range(queues.workers)]
    for thread in threads:
        thread.start()
    try:
        for place in range(len(items)):
            yield results[place].result()
            del results[place]
    finally:
        queues.leave(stop=True)
        for thread in threads:
            thread.join()


def batch_size(config: Config, more_models: Sequence[str] = ()) -> int:
    """The setting, or what suits the memory. A user's own back end or reader may not expect several threads."""
    if config.batch_size:
        return config.batch_size
    names = [*config.models, *more_models]
    own_code = any(isinstance(reader, str) for reader in config.readers)
    if own_code or not all(name.startswith(("hf:", "saved:")) for name in names):
        return 1
    if config.max_loaded and config.max_loaded < len(set(names)):  # waiting cases would keep every model in memory
        return 1
    device = choose_device(config.device)
    # Half of the memory is left for the weights.
    return max(1, min(_LARGEST[device.partition(":")[0]], _memory(device) // 2 // _BYTES_FOR_AN_IMAGE))


def _memory(device: str) -> int:
    if device.startswith("cuda"):
        import torch

        return torch.cuda.get_device_properties(device).total_memory
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 4 * 2**30
