"""Work on Dask. Workers read the data's own paths, and send everything else back."""

import json
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from curbside.config import Config
from curbside.errors import InputError, StopRun, needing_extra
from curbside.models.remote.endpoint import check_host
from curbside.parallel import in_order

S = TypeVar("S")
T = TypeVar("T")
U = TypeVar("U")
IN_FLIGHT = 256
# On a worker: what `setup` made for each run.
_prepared: dict[str, Any] = {}
_one_at_a_time = threading.Lock()


def on_cluster(
    address: str, config: Config, setup: Callable[[Config], S], work: Callable[[S, T], U], items: Sequence[T]
) -> Generator[U, None, None]:
    """As `in_order`, on a cluster. Each worker calls `setup` once, and gives what it made to `work` with each item."""
    if items:
        with connected(address, config, setup, work) as remotely:
            yield from in_order(remotely, items, IN_FLIGHT)


@contextmanager
def connected(
    address: str, config: Config, setup: Callable[[Config], S], work: Callable[[S, T], U]
) -> Iterator[Callable[[T], U]]:
    """A function that has a worker do one item, and waits for the result."""
    check_host("The scheduler", _host(address), config.allow_remote)
    with needing_extra("dask"):
        from distributed import Client, KilledWorker
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    task = partial(_do, uuid4().hex, _portable(config), setup, work)

    def remotely(item: T) -> U:
        try:
            return client.submit(task, item, pure=False).result()
        except KilledWorker:
            raise StopRun("One case killed several workers, perhaps for memory. Finished work is kept.") from None

    with client:
        try:
            client.wait_for_workers(1, timeout=600)
        except TimeoutError:
            raise StopRun(f"No worker joined {address} in ten minutes. Start one with `dask worker`.") from None
        for worker in client.nthreads():
            check_host("A worker", _host(worker), config.allow_remote)
        yield remotely


def _host(address: str) -> str:
    return urlsplit(address if "//" in address else f"//{address}").hostname or address


def _portable(config: Config) -> str:
    """A worker has a scratch home of its own, so this home's probes and knowledge base are named by path."""
    folders = list(config.probes.folders)
    if config.probes.fitted and (config.home / "probes").is_dir():
        folders.append(config.home / "probes")
    return config.changed(
        probes=config.probes.model_dump() | {"folders": folders},
        knowledge=config.knowledge.model_dump() | {"folder": config.knowledge.folder or config.home / "knowledge"},
        records=config.records or config.home / "records",
    ).model_dump_json(exclude={"home"})


def _do(run: str, settings: str, setup: Callable[[Config], S], work: Callable[[S, T], U], item: T) -> U:
    from distributed import get_worker

    with _one_at_a_time:
        if run not in _prepared:
            _prepared[run] = setup(Config(**json.loads(settings), home=Path(get_worker().local_directory) / "curbside"))
        return work(_prepared[run], item)
