"""Batches across cases. Without them a GPU is idle most of the time.

`in_batches` works on several cases at once, each in a thread that decodes and prepares its own images. A model's
caller hands its input to `together`. The first to do so waits for the others, and then runs the model for them all.
"""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import Future
from contextlib import closing
from contextvars import ContextVar
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from curbside.config import Config
from curbside.models.hardware import cuda_or_cpu
from curbside.parallel import in_order, stop_if_abandoned

T = TypeVar("T")
U = TypeVar("U")
Batch = list[tuple[Any, Future[Any]]]
# A CPU gains little from a larger batch than this, and a GPU much.
_LARGEST = {"cpu": 4, "mps": 8, "cuda": 32}
_BYTES_FOR_AN_IMAGE = 300 * 2**20
# A batch that is not full runs anyway after this many seconds, since the other cases may not need its model.
_PATIENCE = 10
# Each runtime has its own class for this error, and some have only the message.
_OUT_OF_MEMORY = re.compile(r"out of memory|(?:failed to|can't|cannot|unable to) allocate|bad.alloc", re.I)


class _Batcher:
    """The batch that is filling for each model. There are threads for two, so that one fills while another runs."""

    def __init__(self, size: int, cases: int) -> None:
        self.threads, self._cases_left, self._under_way = min(2 * size, cases), cases, 0
        self._sizes: dict[Hashable, int] = defaultdict(lambda: size)
        self._filling: dict[Hashable, Batch] = {}
        self._changed, self._running = threading.Condition(), threading.Lock()

    def do_case(self, work: Callable[[T], U], item: T) -> U:
        _batcher.set(self)
        self._count(under_way=1)
        try:
            stop_if_abandoned()
            return work(item)
        except BaseException:
            self._cases_left = 0  # no later case will start, so no batch waits for one
            raise
        finally:
            self._count(under_way=-1, left=-1)

    def close(self) -> None:
        """Wait for the cases that are under way: a model that is still running at exit can crash the process."""
        self._count(left=-self._cases_left)
        with self._changed:
            self._changed.wait_for(lambda: not self._under_way)

    def output_for(self, key: Hashable, value: T, run: Callable[[list[T]], Sequence[U]]) -> U:
        output: Future[U] = Future()
        with self._changed:
            batch = self._filling.setdefault(key, [])
            batch.append((value, output))
            first = len(batch) == 1
            if len(batch) >= self._sizes[key]:
                del self._filling[key]
            self._changed.notify_all()
            if first:
                self._changed.wait_for(lambda: self._filling.get(key) is not batch or self._all_wait(), _PATIENCE)
        if first:
            with self._running:
                with self._changed:
                    if self._filling.get(key) is batch:
                        del self._filling[key]
                self._run(key, batch, run)
        return output.result()

    def _count(self, under_way: int = 0, left: int = 0) -> None:
        with self._changed:
            self._under_way += under_way
            self._cases_left += left
            self._changed.notify_all()

    def _all_wait(self) -> bool:
        return sum(map(len, self._filling.values())) >= min(self.threads, self._cases_left)

    def _run(self, key: Hashable, batch: Batch, run: Callable[[list[Any]], Sequence[Any]]) -> None:
        """A batch that fails is halved, so that one bad input does not fail its neighbours."""
        if len(batch) <= self._sizes[key]:
            try:
                stop_if_abandoned()
                results = list(zip(batch, run([value for value, _ in batch]), strict=True))
            except Exception as error:
                if len(batch) == 1:
                    batch[0][1].set_exception(error)
                    return
                if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
                    self._sizes[key] = len(batch) // 2
            else:
                for (_, output), result in results:
                    output.set_result(result)
                return
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):  # here the error holds no tensor any more
            self._run(key, half, run)


_batcher: ContextVar[_Batcher | None] = ContextVar("batcher", default=None)


def in_batches(work: Callable[[T], U], items: Sequence[T], size: int) -> Generator[U, None, None]:
    """As `in_order`, and up to `size` of the items share each pass of a model."""
    if size < 2 or len(items) < 2:
        yield from map(work, items)
        return
    batcher = _Batcher(size, len(items))
    # The cases fill the cores between them, so NumPy's own threads would only get in their way.
    with threadpool_limits({"libscipy_openblas": 1}), closing(batcher):
        yield from in_order(lambda item: batcher.do_case(work, item), items, batcher.threads)


def together(key: Hashable, value: T, run: Callable[[list[T]], Sequence[U]]) -> U:
    """`run`'s output for one value. Inside `in_batches`, other cases' values of the same key go with it."""
    batcher = _batcher.get()
    return batcher.output_for(key, value, run) if batcher else run([value])[0]


def cases_at_once() -> int:
    batcher = _batcher.get()
    return batcher.threads if batcher else 1


def batch_size(config: Config, more_models: Sequence[str] = ()) -> int:
    """The setting, or what suits the memory. A user's own back end or reader may not expect several threads."""
    if config.batch_size:
        return config.batch_size
    names = {*config.models, *more_models}
    local = {name.partition(":")[0] for name in names} <= {"hf", "saved"}
    own_code = any(isinstance(reader, str) for reader in config.readers)
    if own_code or not local:
        return 1
    if config.max_loaded and config.max_loaded < len(names):  # waiting cases would keep every model in memory
        return 1
    device = cuda_or_cpu(config.device)
    # Half of the memory is left for the weights.
    return max(1, min(_LARGEST[device.partition(":")[0]], _memory(device) // 2 // _BYTES_FOR_AN_IMAGE))


def _memory(device: str) -> int:
    if device.startswith("cuda"):
        import torch

        return torch.cuda.get_device_properties(device).total_memory
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 4 * 2**30
