"""Working through a run's cases, here or on a cluster."""

import json
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from curbside.engine.arms import Arm
from curbside.engine.cluster import IN_FLIGHT, connected
from curbside.engine.run_folder import CaseRecord, RunFolder
from curbside.engine.runner import Runner
from curbside.engine.variant import Variant
from curbside.models.batching import batch_size, in_batches
from curbside.parallel import in_order, stop_if_abandoned
from curbside.reports.progress import progress
from curbside.storage import write_atomically
from curbside.tracing.store import images_in


@dataclass(frozen=True)
class CaseJob:
    """Everything to do for one case. It stays together so that its images are encoded once."""

    tasks: list[tuple[Arm, Variant]]

    def run(self, runner: Runner) -> Iterator[CaseRecord]:
        for arm in {arm.name: arm for arm, _ in self.tasks}.values():
            runner.prefetch(arm, [variant for owner, variant in self.tasks if owner == arm])
        return (runner.run_case(*task) for task in _repeats_last(self.tasks))


@dataclass(frozen=True)
class _Parcel:
    """What a worker sends back of a job: its records, each trace's summary and runs, and the images by name."""

    records: list[CaseRecord]
    traces: list[tuple[Any, list[dict[str, Any]]]]
    images: dict[str, bytes]


def execute(
    jobs: Iterable[CaseJob], runner: Runner, folder: RunFolder, scheduler: str | None = None, concurrency: int = 1
) -> list[CaseRecord]:
    """Do what the folder lacks, and give all of its records in the jobs' order."""
    jobs, writing = list(jobs), threading.Lock()
    done = {record.key for record in folder.records()}
    left = [CaseJob([(a, v) for a, v in job.tasks if (v.case.id, a.name, v.condition) not in done]) for job in jobs]
    left = [job for job in left if job.tasks]
    tasks = [task for job in left for task in job.tasks]

    def keep(records: Iterable[CaseRecord]) -> None:
        """Each is written as soon as it is made, so that an interruption loses none."""
        for record in records:
            with writing:
                stop_if_abandoned()
                folder.append(record)

    if scheduler and left:
        setup = partial(Runner, run=runner.run, constants=runner.constants)
        with connected(scheduler, runner.config, setup, _packed) as remotely:
            _finish(in_order(lambda job: keep(_unpacked(remotely(job), runner, folder)), left, IN_FLIGHT), len(left))
    elif concurrency > 1:
        calls = in_order(lambda task: keep([runner.run_case(*task)]), _repeats_last(tasks), concurrency)
        _finish(calls, len(tasks), "Calls")
    else:
        # A user's own agent is called one case at a time, unless `concurrency` says otherwise.
        own = any(arm.kind == "own" for arm, _ in tasks)
        size = 1 if own else batch_size(runner.config, [arm.subject for arm, _ in tasks if arm.subject])
        _finish(in_batches(lambda job: keep(job.run(runner)), left, size), len(left))
    records = {record.key: record for record in folder.records()}
    return [records[v.case.id, arm.name, v.condition] for job in jobs for arm, v in job.tasks]


def _repeats_last(tasks: list[tuple[Arm, Variant]]) -> list[tuple[Arm, Variant]]:
    """A repeat run empties the models' memory."""
    return sorted(tasks, key=lambda task: task[1].fresh)


def _finish(steps: Generator[None, None, None], total: int, label: str = "Cases") -> None:
    with closing(steps):
        for _ in progress(steps, total, label):
            pass


def _packed(runner: Runner, job: CaseJob) -> _Parcel:
    """A worker keeps nothing. Only whole jobs come back, so one that Dask has to run twice is still recorded once."""
    store, images = runner.base.graph.traces, runner.base.tools.images
    records = list(job.run(runner))
    traces = [(store.summary(r.trace_id), list(store.runs(r.trace_id))) for r in records if r.trace_id]
    files = [images.path(name) for _, runs in traces for name in images_in(json.dumps(runs))]
    store.delete([record.trace_id for record in records])
    return _Parcel(records, traces, {file.stem: file.read_bytes() for file in files if file.exists()})


def _unpacked(parcel: _Parcel, runner: Runner, folder: RunFolder) -> list[CaseRecord]:
    for summary, runs in parcel.traces:
        runner.base.graph.traces.save_all(runs, summary)
        lines = "".join(json.dumps(run) + "\n" for run in runs)
        write_atomically(folder.path / "traces" / f"{summary.trace_id}.jsonl", lines)
    for name, content in parcel.images.items():
        write_atomically(runner.base.tools.images.path(name), content)
    return parcel.records
