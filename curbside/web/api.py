"""The JSON API. A request carries its images, and can name no file."""

import asyncio
import io
import json
import zipfile
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from curbside.cases import Question, Result
from curbside.cases.case import Typed
from curbside.cases.objects import picture_of
from curbside.errors import InputError, NotFoundError
from curbside.stress_tests.one_consult import StressedConsult
from curbside.tracing import Filter, TraceSummary
from curbside.tracing.diff import as_data, diff
from curbside.tracing.redaction import redact as redact_runs
from curbside.web.desk import AtDesk, Desk
from curbside.web.jobs import Job
from curbside.web.pages import page
from curbside.web.submission import read_submission

router = APIRouter(prefix="/api")
Wait = Annotated[bool, Query(description="Reply only when the job has ended, with its result.")]
_FORM = {
    "type": "object",
    "properties": {
        "image": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "question": {"type": "array", "items": {"type": "string"}},
        **{name: {"type": "string"} for name in ("history", "prior", "id", "specialty", "region")},
    },
}
_BODIES = {
    "application/json": {"schema": {"$ref": "#/components/schemas/Submission"}},
    "multipart/form-data": {"schema": _FORM},
}


class FollowUp(Typed):
    questions: list[Question] = Field(min_length=1, max_length=200)


class ReviewBody(BaseModel):
    question_id: str
    answer: list[Annotated[str, Field(max_length=1000)]]


class Listing(Filter):
    invented: bool = Field(default=False, description="Include invented test cases. Those of a `run` always are.")
    limit: int = Field(default=50, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)

    @property
    def only(self) -> Filter:
        invented = self.invented or self.stress_flips or bool(self.run or self.donor)
        return Filter(**self.model_dump(exclude={"limit", "offset", "invented"}), invented=invented)


async def _ended(job: Job, desk: Desk, response: Response) -> Job:
    while job.status in ("queued", "running"):
        await asyncio.sleep(0.1)
        job = desk.job(job.id)
    response.status_code = 200
    return desk.job(job.id)


@router.post(
    "/consults",
    status_code=202,
    responses={413: {"description": "Too large"}, 429: {"description": "The queue is full"}},
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
async def submit_consult(request: Request, response: Response, desk: AtDesk, wait: Wait = False) -> Job:
    """Queue a consult. Bad input is refused at once."""
    job = await run_in_threadpool(desk.consult, *await read_submission(request))
    return await _ended(job, desk, response) if wait else job


@router.get("/consults/{job}")
def get_job(job: str, desk: AtDesk) -> Job:
    """A job's progress and, once it is done, its result."""
    return desk.job(job)


@router.get("/consults/{job}/events", response_class=StreamingResponse)
def stream_job(job: str, desk: AtDesk) -> StreamingResponse:
    """Server-sent events: `step` as each agent ends, then `done` or `failed` with the job."""
    desk.job(job)

    async def events() -> AsyncIterator[str]:
        sent = 0
        while True:
            found = desk.job(job)
            for step in found.steps[sent:]:
                sent += 1
                yield f"event: step\ndata: {json.dumps(step)}\n\n"
            if found.status in ("done", "failed"):
                yield f"event: {found.status}\ndata: {found.model_dump_json()}\n\n"
                return
            await asyncio.sleep(0.1)

    return StreamingResponse(events(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.post("/traces/{trace}/follow-up", status_code=202)
async def follow_up(trace: str, asked: FollowUp, response: Response, desk: AtDesk, wait: Wait = False) -> Job:
    """Queue further questions on a finished consult. Its images are not read again."""
    job = await run_in_threadpool(desk.follow_up, trace, asked.questions)
    return await _ended(job, desk, response) if wait else job


@router.post("/previews", response_class=Response)
async def preview(request: Request) -> Response:
    """A thumbnail of the image that is the request's body, as JPEG. Nothing is stored."""
    content = await request.body()
    if content.startswith(b"PK\x03\x04"):
        return Response(status_code=204)  # a zipped study is checked when it is sent
    try:
        thumbnail = await run_in_threadpool(lambda: picture_of(content).jpeg(240))
    except InputError as error:
        raise InputError(str(error).partition(": ")[2]) from None
    return Response(thumbnail, media_type="image/jpeg")


@router.get("/traces")
def list_traces(listing: Annotated[Listing, Query()], response: Response, desk: AtDesk) -> list[TraceSummary]:
    """Traces, newest first. The header `X-Total-Count` says how many match, and `X-Left-Out` how many more would."""
    response.headers["X-Total-Count"] = str(sum(desk.traces.counts(listing.only).values()))
    response.headers["X-Left-Out"] = str(desk.traces.left_out(listing.only))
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
def review_answer(trace: str, review: ReviewBody, desk: AtDesk) -> ReviewBody:
    """Accept or correct an answer, by giving the right one."""
    review.answer = desk.reviews.record(trace, review.question_id, review.answer)
    return review


@router.delete("/traces/{trace}/reviews/{question_id:path}", status_code=204)
def withdraw_review(trace: str, question_id: str, desk: AtDesk) -> None:
    """Withdraw a review."""
    desk.reviews.withdraw(trace, question_id)


@router.post("/traces/{trace}/stress", status_code=202)
def stress_case(trace: str, desk: AtDesk) -> Job:
    """Queue a stress test of this consult's clinical answers. Follow it like a consult."""
    return desk.stress(trace)


@router.get("/traces/{trace}/stress")
def get_stress(trace: str, desk: AtDesk) -> StressedConsult:
    """What became of each answer in this consult's stress test."""
    if found := desk.stressed(trace):
        return found
    raise NotFoundError("This consult has not been stress-tested.")


@router.get("/reviews/export", response_class=Response)
def export_reviews(request: Request, desk: AtDesk) -> Response:
    """The reviewed answers as a zip of labelled cases and their images."""
    buffer = io.BytesIO()
    try:
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in desk.reviews.export():
                archive.writestr(name, content)
    except InputError as error:
        if "text/html" in request.headers.get("accept", ""):  # the pages link here
            return page("error.html", 422, message=str(error))
        raise
    return Response(
        buffer.getvalue(),
        media_type="application/zip",
        headers={"Content-Disposition": "attachment; filename=labelled.zip"},
    )


@router.get("/images/{image}", response_class=Response)
def get_image(image: str, desk: AtDesk) -> Response:
    """An image as it was decoded, as PNG."""
    if not desk.images.path(image).exists():
        raise NotFoundError("This image is not stored.")
    return Response(desk.images.path(image).read_bytes(), media_type="image/png")
