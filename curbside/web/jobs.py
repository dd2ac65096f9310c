"""A bounded queue of work, done one piece at a time: the models already use every core."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from curbside.cases import Result
from curbside.errors import CurbsideError, NotFoundError, describe

_KEPT = 500


class QueueFullError(CurbsideError):
    """As much work is waiting as may."""


class Job(BaseModel):
    """`steps` lists the agents that have finished, and `page` is where to look at the outcome."""

    id: str = Field(default_factory=lambda: uuid4().hex)
    status: Literal["queued", "running", "done", "failed"] = "queued"
    steps: list[str] = []
    page: str | None = None
    result: Result | None = None
    error: str | None = None


Work = Callable[[Job], Any]


class Jobs:
    def __init__(self, bound: int) -> None:
        self._places, self._lock = threading.BoundedSemaphore(bound), threading.Lock()
        self._waiting: SimpleQueue[tuple[Job, Work]] = SimpleQueue()
        self._jobs: dict[str, Job] = {}
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, prepare: Callable[[], Work]) -> Job:
        """`prepare` checks the input. It runs only once there is room, so a refused request costs nothing."""
        if not self._places.acquire(blocking=False):
            raise QueueFullError("The queue is full. Try again shortly.")
        try:
            work, job = prepare(), Job()
        except BaseException:
            self._places.release()
            raise
        with self._lock:
            finished = [name for name, other in self._jobs.items() if other.status in ("done", "failed")]
            for name in finished[:-_KEPT]:
                del self._jobs[name]
            self._jobs[job.id] = job
        self._waiting.put((job, work))
        return job

    def get(self, name: str) -> Job:
        if name not in self._jobs:
            raise NotFoundError("There is no such job. A finished consult stays at /api/traces/TRACE_ID/result.")
        return self._jobs[name]

    def _work(self) -> None:
        while True:
            job, work = self._waiting.get()
            job.status = "running"
            try:
                work(job)
            except Exception as error:  # one job's fault must not end the server's only worker
                job.error = describe(error)
            self._places.release()
            job.status = "failed" if job.error else "done"
