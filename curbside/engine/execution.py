"""Working through a run's cases, here or on a cluster."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

from curbside.engine.arms import Arm
from curbside.engine.run_folder import CaseRecord, RunFolder
from curbside.engine.runner import Runner
from curbside.engine.variant import Variant
from curbside.models.batching import batch_size, in_batches, stop_if_abandoned
from curbside.reports.progress import progress


@dataclass(frozen=True)
class CaseJob:
    """Everything to do for one case. It stays together so that its images are encoded once."""

    tasks: list[tuple[Arm, Variant]]

    def run(self, runner: Runner) -> Iterator[CaseRecord]:
        for arm in {arm.name: arm for arm, _ in self.tasks}.values():
            runner.prefetch(arm, [variant for owner, variant in self.tasks if owner == arm])
        # A repeat run empties the models' memory, so it goes last.
        return (runner.run_case(*task) for task in sorted(self.tasks, key=lambda task: task[1].fresh))


def execute(
    jobs: Iterable[CaseJob], runner: Runner, folder: RunFolder, scheduler: str | None = None, concurrency: int = 1
) -> list[CaseRecord]:
    """Do what the folder lacks, and give all of its records in the jobs' order."""
    jobs = list(jobs)
    done = {record.key for record in folder.records()}
    left = [CaseJob([(a, v) for a, v in job.tasks if (v.case.id, a.name, v.condition) not in done]) for job in jobs]
    left = [job for job in left if job.tasks]
    if scheduler:
        from curbside.engine.cluster import run_on_cluster

        _record(run_on_cluster(scheduler, left, runner, folder), len(left), "Cases", folder)
    elif concurrency > 1:
        tasks = sorted((task for job in left for task in job.tasks), key=lambda task: task[1].fresh)
        with ThreadPool(concurrency) as pool:  # its threads are daemons, so Ctrl-C does not wait for a slow call
            _record(pool.imap_unordered(lambda task: [runner.run_case(*task)], tasks), len(tasks), "Calls", folder)
    else:
        _in_batches(left, runner, folder)
    records = {record.key: record for record in folder.records()}
    return [records[v.case.id, arm.name, v.condition] for job in jobs for arm, v in job.tasks]


def _in_batches(jobs: list[CaseJob], runner: Runner, folder: RunFolder) -> None:
    """A user's own agent is called one case at a time, unless `concurrency` says otherwise."""
    arms, writing = [arm for job in jobs for arm, _ in job.tasks], threading.Lock()
    own = any(arm.kind == "own" for arm in arms)
    size = 1 if own else batch_size(runner.config, list({arm.subject for arm in arms} - {""}))

    def work(job: CaseJob) -> None:
        for record in job.run(runner):
            stop_if_abandoned()
            with writing:
                folder.append(record)

    with closing(in_batches(work, jobs, size)) as done:
        for _ in progress(done, len(jobs), "Cases"):
            pass


def _record(batches: Iterable[Iterable[CaseRecord]], total: int, label: str, folder: RunFolder) -> None:
    for batch in progress(batches, total, label):
        for record in batch:
            folder.append(record)
