"""What the pages and the API share: one consultant, its stores, and the queue."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from curbside.cases import Result
from curbside.cases.files import to_case
from curbside.config import ConfigLike
from curbside.errors import InputError, NotFoundError
from curbside.graph import Consultant
from curbside.storage import digest, private_dir
from curbside.tracing.reviews import Reviews, case_of
from curbside.web.jobs import Job, Jobs, Work


class Desk:
    def __init__(self, config: ConfigLike, queue: int) -> None:
        self.consultant = Consultant(config)
        self.config, self.traces, self.images = (
            self.consultant.config,
            self.consultant.graph.traces,
            self.consultant.tools.images,
        )
        self.reviews, self.jobs = Reviews(self.config.home), Jobs(queue)

    def result(self, trace: str) -> Result:
        outputs = self.traces.runs(trace)[0]["outputs"] or {}
        if "result" not in outputs:
            raise NotFoundError("This consult did not finish, so it has a trace and no result.")
        return Result.model_validate(outputs["result"])

    def consult(self, case: dict[str, Any], images: Sequence[bytes], text_only: bool) -> Work:
        """Check a case now, and give the work of running it. Its files exist only while they are decoded."""
        case = _without_paths(case)
        with tempfile.TemporaryDirectory(dir=private_dir(self.config.home / "uploads")) as folder:
            files = [Path(folder) / f"Image {number}" for number in range(1, len(images) + 1)]
            for file, content in zip(files, images, strict=True):
                file.write_bytes(content)
            try:
                referral = self.consultant.admit(case | {"images": files}, text_only)
            except InputError as error:
                raise InputError(
                    str(error).replace(f"{folder}/", "").replace("use --text-only", "set text_only")
                ) from None

        def work(job: Job) -> None:
            job.result = self.consultant.consult(referral, progress=job.steps.append)
            job.page = f"/consults/{job.result.trace_id}"

        return work

    def stress(self, trace: str) -> Work:
        """With no label to go by, the reviewer's answer or else the consult's own leaning stands as the right one."""
        result, case = self.result(trace), case_of(self.traces.runs(trace), self.images)
        gold = {answer.question_id: answer.leaning for answer in result.answers} | self.reviews.of(result.trace_id)
        case.questions = [q.model_copy(update={"gold": gold[q.id]}) for q in case.questions if gold[q.id]]
        if not case.questions:
            raise InputError("This consult has no answer to put under stress.")

        def work(job: Job) -> None:
            from curbside.datasets import Dataset
            from curbside.evaluation.run_folder import RunFolder
            from curbside.evaluation.stress.run import stress

            credit = "one consult, with its own or its reviewer's answers taken as right"
            folder = (
                self.config.home / "stressed" / result.trace_id / f"stress-{digest([gold, self.config.deciding()])[:6]}"
            )
            suites = ["text"] * bool(case.images) + ["distractors", "styles", "order"]
            dataset = Dataset(f"case {case.id}", "all", [], [case], credit)
            stress(
                dataset, ["graph", "model"], suites=suites, text_only=not case.images, out=folder, config=self.config
            )
            job.page = f"/runs/{RunFolder(folder).id}"

        return work


def _without_paths(case: dict[str, Any]) -> dict[str, Any]:
    """A request must not make the server read one of its own files."""
    if any(prior.image for prior in to_case(case | {"images": []}).priors):
        raise InputError(
            "A prior's image cannot be named by its path here. Send both DICOM files as the case's images."
        )
    return case


def _desk(request: Request) -> Desk:
    return request.app.state.desk


AtDesk = Annotated[Desk, Depends(_desk)]
