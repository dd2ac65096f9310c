"""What the pages and the API share: one consultant, its stores, and the queue."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from curbside.cases import Case, Question, Result
from curbside.config import ConfigLike
from curbside.errors import InputError, NotFoundError
from curbside.graph import Consultant
from curbside.graph.state import Referral
from curbside.storage import private_dir, write_atomically
from curbside.stress_tests.one_consult import StressedConsult, clinical_questions, stress_consult
from curbside.tracing.reviews import Reviews
from curbside.tracing.runs import result_of
from curbside.web.jobs import Job, JobKind, Jobs
from curbside.web.submission import Submission, validated


class Desk:
    def __init__(self, config: ConfigLike, queue: int) -> None:
        self.consultant = Consultant(config)
        self.config, self.traces = self.consultant.config, self.consultant.graph.traces
        self.images, self.reviews = self.consultant.tools.images, Reviews(self.config.home)
        self.jobs = Jobs(self.config.home, queue, self._work)

    @property
    def uploads(self) -> Path:
        """Where a request's files lie while they are decoded."""
        return private_dir(self.config.home / "uploads")

    def close(self) -> None:
        self.jobs.close()

    def addresses(self, images: Iterable[str]) -> dict[str, str]:
        """Of those images that are still stored."""
        return {image: f"/api/images/{image}" for image in images if self.images.path(image).exists()}

    def result(self, trace: str) -> Result:
        if not (result := result_of(self.traces.root(trace))):
            raise NotFoundError("This consult did not finish, so it has a trace and no result.")
        return Result.model_validate(result)

    def job(self, name: str) -> Job:
        """A result is read from its trace each time, so that a purge takes it away."""
        job = self.jobs.get(name)
        if job.trace_id and job.kind == "consult":
            job.result = self.result(job.trace_id)
            job.result.metadata = self.jobs.rows.metadata(name)
        return job

    def consult(self, case: Submission, names: Sequence[str] = ()) -> Job:
        job = self.jobs.submit("consult", lambda: _queued(self._admit(case, names)))
        if case.metadata and (row := self.jobs.store.get(job.id)):
            self.jobs.rows.add("", [(row["case_id"], {"metadata": case.metadata}, None)], job.id)
        return job

    def follow_up(self, trace: str, questions: Sequence[Question]) -> Job:
        return self.jobs.submit("consult", lambda: _queued(self.consultant.admit_follow_up(trace, *questions)))

    def stress(self, trace: str) -> Job:
        summary = self.traces.summary(trace)
        clinical_questions(self.consultant, summary.trace_id)
        return self.jobs.submit("stress", lambda: (summary.case_id, summary.trace_id))

    def stressed(self, trace: str) -> StressedConsult | None:
        file = self._verdict_file(self.traces.resolve(trace))
        return StressedConsult.model_validate_json(file.read_bytes()) if file.exists() else None

    def _verdict_file(self, trace_id: str) -> Path:
        return self.config.home / "stressed" / trace_id / "verdict.json"

    def _admit(self, case: Submission, names: Sequence[str]) -> Referral:
        """An error calls each image by its file's name, if it had one."""
        if not case.images and not case.text_only:
            raise InputError("The case has no image. Add one, or set text_only to answer from the text.")
        try:
            with case.as_record(self.uploads) as record:
                return self.consultant.admit(validated(Case, record), case.text_only)
        except InputError as error:
            message = str(error).replace("Case case", "The case")
            for number, name in enumerate(names, 1):
                message = message.replace(f"Image {number}:", f"{name}, Image {number}:")
            raise InputError(message) from None

    def _work(self, kind: JobKind, given: Any, step: Callable[[str], None]) -> str:
        if kind == "consult":
            return self.consultant.consult(Referral.model_validate(given), progress=step).trace_id
        stressed = stress_consult(self.consultant, given, self.reviews.of(given), step)
        private_dir(self._verdict_file(given).parent)
        write_atomically(self._verdict_file(given), stressed.model_dump_json())
        return given


def _queued(referral: Referral) -> tuple[str, Any]:
    return referral.case_id, referral.model_dump(mode="json")


def _desk(request: Request) -> Desk:
    return request.app.state.desk


AtDesk = Annotated[Desk, Depends(_desk)]
