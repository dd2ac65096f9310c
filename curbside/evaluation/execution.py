"""Working through a run's cases, here or on a cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from curbside.evaluation.arms import Arm
from curbside.evaluation.run_folder import Record, RunFolder
from curbside.evaluation.runner import Runner, Variant
from curbside.reports.progress import progress


@dataclass(frozen=True)
class Job:
    """Everything to do for one case. It stays together so that its images are encoded once."""

    tasks: list[tuple[Arm, Variant]]

    def run(self, runner: Runner) -> Iterator[Record]:
        for arm in {arm.name: arm for arm, _ in self.tasks}.values():
            runner.prefetch(arm, [variant for owner, variant in self.tasks if owner == arm])
        # A repeat run empties the models' memory, so it goes last.
        return (runner.run_case(*task) for task in sorted(self.tasks, key=lambda task: task[1].fresh))


def execute(jobs: Iterable[Job], runner: Runner, folder: RunFolder, scheduler: str | None = None) -> list[Record]:
    """Do what the folder lacks, and give all of its records in the jobs' order."""
    jobs = list(jobs)
    done = {record.key for record in folder.records()}
    left = [Job([(a, v) for a, v in job.tasks if (v.case.id, a.name, v.condition) not in done]) for job in jobs]
    left = [job for job in left if job.tasks]
    batches: Iterable[Iterable[Record]] = (job.run(runner) for job in left)
    if scheduler:
        from curbside.evaluation.cluster import run_on_cluster

        batches = run_on_cluster(scheduler, left, runner, folder)
    for batch in progress(batches, len(left), "Cases"):
        for record in batch:
            folder.append(record)
    records = {record.key: record for record in folder.records()}
    return [records[v.case.id, arm.name, v.condition] for job in jobs for arm, v in job.tasks]
