"""Runs on Dask. Workers read the data's own paths, and send everything else back."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from curbside.config import Config
from curbside.engine.run_folder import CaseRecord, RunFolder
from curbside.engine.runner import Runner
from curbside.errors import InputError, StopRun
from curbside.models.remote.endpoint import check_host
from curbside.storage import write_atomically
from curbside.tracing.store import images_in

if TYPE_CHECKING:
    from curbside.engine.execution import CaseJob

_IN_FLIGHT = 256
one_at_a_time = threading.Lock()


def run_on_cluster(
    address: str, jobs: Sequence["CaseJob"], runner: Runner, folder: RunFolder
) -> Iterator[list[CaseRecord]]:
    """Only this process writes, and only whole jobs, so one that Dask has to run twice is still recorded once."""
    plan = (portable(runner.config), runner.run, json.dumps(runner.constants))
    traces, images = runner.base.graph.traces, runner.base.tools.images
    for _, (records, kept, pictures) in spread(address, runner.config, _run_job, plan, jobs):
        for summary, runs in kept:
            traces.save_all(runs, summary)
            write_atomically(
                folder.path / "traces" / f"{summary.trace_id}.jsonl", "".join(json.dumps(run) + "\n" for run in runs)
            )
        for name, content in pictures.items():
            write_atomically(images.path(name), content)
        yield records


def spread(
    address: str, config: Config, work: Callable[..., Any], plan: tuple[Any, ...], items: Sequence[Any]
) -> Iterator[tuple[int, Any]]:
    """Each item's index and outcome, as it ends."""
    if not items:
        return
    check_host("The scheduler", _host(address), config.allow_remote)
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'curbside[dask]'") from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=600)
        except TimeoutError:
            raise StopRun(f"No worker joined {address} in ten minutes. Start one with `dask worker`.") from None
        for worker in client.nthreads():
            check_host("A worker", _host(worker), config.allow_remote)
        waiting, indices, running = enumerate(items), {}, as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for index, item in islice(waiting, count):
                future = client.submit(work, *plan, item, pure=False)
                indices[future.key] = index
                running.add(future)

        submit(_IN_FLIGHT)
        for future in running:
            try:
                yield indices.pop(future.key), future.result()
            except KilledWorker:
                raise StopRun("One case killed several workers, perhaps for memory. Finished work is kept.") from None
            future.release()
            submit(1)


def _host(address: str) -> str:
    return urlsplit(address if "//" in address else f"//{address}").hostname or address


def portable(config: Config) -> str:
    """A worker has a scratch home of its own, so this home's probes and knowledge base are named by path."""
    folders = [
        *config.probes.folders,
        *[config.home / "probes"] * (config.probes.fitted and (config.home / "probes").is_dir()),
    ]
    knowledge = config.knowledge.model_dump() | {"folder": config.knowledge.folder or config.home / "knowledge"}
    return config.changed(
        probes=config.probes.model_dump() | {"folders": folders},
        knowledge=knowledge,
        records=config.records or config.home / "records",
    ).model_dump_json(exclude={"home"})


def on_worker(settings: str) -> Config:
    from distributed import get_worker

    return Config(**json.loads(settings), home=Path(get_worker().local_directory) / "curbside")


@cache
def _runner(settings: str, run: str, constants: str) -> Runner:
    return Runner(on_worker(settings), run, json.loads(constants))


def _run_job(
    settings: str, run: str, constants: str, job: "CaseJob"
) -> tuple[list[CaseRecord], list[Any], dict[str, bytes]]:
    with one_at_a_time:
        runner = _runner(settings, run, constants)
        traces, images = runner.base.graph.traces, runner.base.tools.images
        records = list(job.run(runner))
        kept = [(traces.summary(r.trace_id), list(traces.runs(r.trace_id))) for r in records if r.trace_id]
        files = [images.path(name) for _, runs in kept for name in images_in(json.dumps(runs))]
        traces.delete([record.trace_id for record in records])
    return records, kept, {file.stem: file.read_bytes() for file in files if file.exists()}
