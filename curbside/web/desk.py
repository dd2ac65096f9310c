"""What the pages and the API share: one consultant, its stores, and the queue."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import ValidationError

from curbside.cases import Case, Question, Result
from curbside.cases.files import to_case
from curbside.config import ConfigLike
from curbside.errors import InputError, NotFoundError
from curbside.graph import Consultant
from curbside.graph.state import Referral
from curbside.storage import plain_key, private_dir, write_atomically
from curbside.stress_tests.one_consult import StressedConsult, clinical_questions, stress_consult
from curbside.tracing.reviews import Reviews
from curbside.web.jobs import Job, Jobs
from curbside.web.submission import Submission, decoded, plain_message


class Desk:
    def __init__(self, config: ConfigLike, queue: int) -> None:
        self.consultant = Consultant(config)
        self.config, self.traces = self.consultant.config, self.consultant.graph.traces
        self.images, self.reviews = self.consultant.tools.images, Reviews(self.config.home)
        self.jobs = Jobs(self.config.home, queue, self._work)

    def result(self, trace: str) -> Result:
        root = self.traces.root(trace)
        if not (root["outputs"] or {}).get("result"):
            raise NotFoundError("This consult did not finish, so it has a trace and no result.")
        return Result.model_validate(root["outputs"]["result"])

    def job(self, name: str) -> Job:
        """A result is read from its trace each time, so that a purge takes it away."""
        job = self.jobs.get(name)
        if job.trace_id and job.kind == "consult":
            job.result = self.result(job.trace_id)
        return job

    def consult(self, case: Submission, names: Sequence[str] = ()) -> Job:
        return self.jobs.submit("consult", lambda: _queued(self._admit(case, names)))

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
        """A request's files exist only while they are decoded, and it can name no other."""
        with tempfile.TemporaryDirectory(dir=private_dir(self.config.home / "uploads")) as folder:

            def saved(name: str, image: Any) -> Path:
                (file := Path(folder) / name).write_bytes(decoded(image))
                return file

            images = [saved(f"Image {number}", image) for number, image in enumerate(case.images, 1)]
            priors = [{"text": prior} if isinstance(prior, str) else prior for prior in case.priors]
            priors = [
                {
                    key: saved(f"Prior {n}", value) if plain_key(key) == "image" and value is not None else value
                    for key, value in prior.items()
                }
                for n, prior in enumerate(priors, 1)
            ]
            record = case.model_dump(exclude={"text_only"}) | {"images": images, "priors": priors}
            try:
                Case.model_validate(record)
            except ValidationError as error:
                raise InputError(plain_message(error.errors())) from None
            try:
                return self.consultant.admit(to_case(record, "The case"), case.text_only)
            except InputError as error:
                message = str(error).replace(f"{folder}/", "").replace("use --text-only", "set text_only")
                for number, name in enumerate(names, 1):
                    message = message.replace(f"Image {number}:", f"{name}, Image {number}:")
                raise InputError(message.replace("Case case", "The case")) from None

    def _work(self, kind: str, given: Any, step: Callable[[str], None]) -> str:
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
