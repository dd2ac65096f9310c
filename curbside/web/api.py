"""The JSON API. A request carries its images, and can name no file."""

import asyncio
import base64
import io
import json
import zipfile
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, Field

from curbside.cases import Prior, Question, Result
from curbside.cases.case import MAX_IMAGES, MAX_TEXT, Typed
from curbside.errors import InputError, NotFoundError
from curbside.tracing import Filter, TraceSummary
from curbside.tracing.diff import as_data, diff
from curbside.tracing.redaction import redact as redact_runs
from curbside.web.desk import AtDesk
from curbside.web.jobs import Job

router = APIRouter(prefix="/api")


class Submission(Typed):
    """A case as in a case file, with each image's bytes in place of its path."""

    images: list[str] = Field(default=[], max_length=MAX_IMAGES, description="Each file in base64, or as a data URL.")
    id: str = Field(default="case", max_length=200)
    patient_id: str | None = None
    specialty: str | None = None
    region: str | None = None
    history: str = Field(default="", max_length=MAX_TEXT)
    priors: list[Prior] = Field(default=[], max_length=200)
    questions: list[Question] = Field(default=[], max_length=200)
    text_only: bool = False


class Review(BaseModel):
    question_id: str
    answer: list[Annotated[str, Field(max_length=1000)]]


class Listing(Filter):
    limit: int = Field(default=50, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)

    @property
    def only(self) -> Filter:
        return Filter(**self.model_dump(exclude={"limit", "offset"}))


def _decoded(images: list[str]) -> list[bytes]:
    try:
        return [base64.b64decode("".join(image.rpartition("base64,")[2].split()), validate=True) for image in images]
    except ValueError:
        raise InputError("Give each image as its bytes in base64. A path or a URL is never read.") from None


@router.post(
    "/consults",
    status_code=202,
    responses={413: {"description": "Too large"}, 429: {"description": "The queue is full"}},
)
def submit_consult(case: Submission, desk: AtDesk) -> Job:
    """Queue a consult. Bad input is refused at once."""
    record = case.model_dump(exclude={"images", "text_only"})
    return desk.jobs.submit(lambda: desk.consult(record, _decoded(case.images), case.text_only))


@router.get("/consults/{job}")
def get_job(job: str, desk: AtDesk) -> Job:
    """A job's progress and, once it is done, its result."""
    return desk.jobs.get(job)


@router.get("/consults/{job}/events", response_class=StreamingResponse)
def stream_job(job: str, desk: AtDesk) -> StreamingResponse:
    """Server-sent events: `step` as each agent ends, then `done` or `failed` with the job."""
    found = desk.jobs.get(job)

    async def events() -> AsyncIterator[str]:
        sent = 0
        while True:
            status = found.status
            for step in found.steps[sent:]:
                sent += 1
                yield f"event: step\ndata: {json.dumps(step)}\n\n"
            if status in ("done", "failed"):
                yield f"event: {status}\ndata: {found.model_dump_json()}\n\n"
                return
            await asyncio.sleep(0.1)

    return StreamingResponse(events(), media_type="text/event-stream")


@router.get("/traces")
def list_traces(listing: Annotated[Listing, Query()], desk: AtDesk) -> list[TraceSummary]:
    """Traces, newest first."""
    return desk.traces.recent(listing.limit, listing.only, listing.offset)


@router.get("/traces/{trace}")
def get_trace(trace: str, desk: AtDesk, redact: bool = False) -> list[dict[str, Any]]:
    """A trace's runs, in LangSmith's shape."""
    runs = desk.traces.runs(trace)
    return redact_runs(runs, desk.consultant.tools.catalog) if redact else runs


@router.get("/traces/{trace}/result")
def get_result(trace: str, desk: AtDesk) -> Result:
    """The result of a finished consult."""
    return desk.result(trace)


@router.get("/traces/{trace}/diff/{other}")
def get_diff(trace: str, other: str, desk: AtDesk) -> list[dict[str, Any]]:
    """The runs in which two traces differ."""
    return as_data(diff(desk.traces.runs(trace), desk.traces.runs(other)))


@router.post("/traces/{trace}/reviews")
def review_answer(trace: str, review: Review, desk: AtDesk) -> Review:
    """Accept or correct an answer, by giving the right one."""
    return Review(question_id=review.question_id, answer=desk.reviews.record(trace, review.question_id, review.answer))


@router.post("/traces/{trace}/stress", status_code=202)
def stress_case(trace: str, desk: AtDesk) -> Job:
    """Queue a stress test of this consult's case. Follow it like a consult."""
    return desk.jobs.submit(lambda: desk.stress(trace))


@router.get("/reviews/export", response_class=Response)
def export_reviews(desk: AtDesk) -> Response:
    """The reviewed answers as a zip of labelled cases and their images."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in desk.reviews.export():
            archive.writestr(name, content)
    return Response(
        buffer.getvalue(),
        media_type="application/zip",
        headers={"Content-Disposition": "attachment; filename=labelled.zip"},
    )


@router.get("/images/{image}", response_class=Response)
def get_image(image: str, desk: AtDesk) -> Response:
    """The pixels that the models got, as PNG."""
    if not desk.images.path(image).exists():
        raise NotFoundError("This image is not stored.")
    return Response(desk.images.path(image).read_bytes(), media_type="image/png")
