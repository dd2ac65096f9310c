"""The form, a consult's progress, and its result."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from curbside.cases.case import MAX_IMAGES, is_yes_no
from curbside.reports.html import image_ids
from curbside.tracing.follow_ups import related
from curbside.tracing.invented import is_invented
from curbside.tracing.reviews import case_of, last_state
from curbside.web.desk import AtDesk, Desk
from curbside.web.middleware import MAX_BODY
from curbside.web.pages import page

router = APIRouter(include_in_schema=False)


@router.get("/")
def new_consult(desk: AtDesk) -> HTMLResponse:
    waiting = [row for name in desk.jobs.store.unfinished() if (row := desk.jobs.store.get(name))]
    specialties = list(desk.consultant.tools.catalog.specialties)
    return page("new.html", specialties=specialties, waiting=waiting, most_images=MAX_IMAGES, most_bytes=MAX_BODY)


@router.get("/consults/{name}")
def consult(name: str, desk: AtDesk) -> Response:
    """By its job's id from the moment it is sent, and by its trace's id once it has ended."""
    if not (row := desk.jobs.store.get(name)):
        return _result(name, desk)
    job = desk.jobs.get(name)
    if job.page:
        return RedirectResponse(job.page, 303)
    agents = [node for node in desk.consultant.graph.nodes if not node.startswith("_")]
    referral = row["input"] if job.kind == "consult" else None
    return page("progress.html", job=job, agents=agents, case_id=row["case_id"], referral=referral)


def _result(trace: str, desk: Desk) -> HTMLResponse:
    result, runs = desk.result(trace), desk.traces.runs(trace)
    case = case_of(runs, desk.images) if last_state(runs) else None
    if case and not result.history:  # an earlier release kept the text in the trace alone
        result.history = case.history
        for prior in result.priors:
            prior.text = case.priors[prior.index].text
    return page(
        "result.html",
        result=result,
        pictures=desk.addresses(image_ids(result)),
        is_invented=is_invented(runs[0]),
        questions={question.id: question for question in case.questions} if case else {},
        is_yes_no=is_yes_no,
        reviews=desk.reviews.of(result.trace_id),
        standing=desk.reviews.standing(result.trace_id) if case else {},
        started=runs[0]["start_time"][:16].replace("T", " "),
        stressed=bool(desk.stressed(trace)),
        related=related(desk.traces, result.trace_id),
        followed=result.follows if desk.traces.holds(result.follows) else "",
    )
