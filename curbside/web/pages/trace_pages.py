"""The list of traces, one trace, and two side by side."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from curbside.errors import InputError
from curbside.reports.outline import outline
from curbside.reports.traces import waterfall
from curbside.tracing.diff import diff
from curbside.tracing.follow_ups import related
from curbside.tracing.runs import readable
from curbside.tracing.store import images_in
from curbside.web.api import Listing
from curbside.web.desk import AtDesk
from curbside.web.pages import page

router = APIRouter(include_in_schema=False)


@router.get("/traces")
def traces(listing: Annotated[Listing, Query()], request: Request, desk: AtDesk) -> HTMLResponse:
    def at(offset: int) -> str:
        return "?" + request.url.include_query_params(offset=offset).query

    counts, found = desk.traces.counts(listing.only), desk.traces.recent(listing.limit, listing.only, listing.offset)
    return page(
        "traces.html",
        traces=found,
        related={summary.trace_id: related(desk.traces, summary.trace_id) for summary in found},
        matches={summary.trace_id: desk.traces.matches(summary, listing.search) for summary in found},
        left_out=desk.traces.left_out(listing.only),
        with_invented="?" + request.url.include_query_params(invented="true", offset=0).query,
        listing=listing,
        counts=counts,
        newer=at(max(0, listing.offset - listing.limit)) if listing.offset else "",
        older=at(listing.offset + listing.limit) if listing.offset + listing.limit < sum(counts.values()) else "",
    )


@router.get("/traces/{trace}")
def trace(trace: str, desk: AtDesk, run: str = "") -> HTMLResponse:
    """`run` is the id of the one to show. By default that is the innermost that failed, or else the root."""
    runs = desk.traces.runs(trace)
    images = {r["id"]: sorted(desk.addresses(images_in(json.dumps(r["inputs"])))) for r in runs}
    failed = sorted((r for r in runs if r["error"]), key=lambda r: -r["dotted_order"].count("."))
    taken = {}
    for step in runs:
        if step["parent_run_id"] == runs[0]["id"]:
            holds_error = any(r["dotted_order"].startswith(step["dotted_order"]) for r in failed)
            taken[step["name"]] = "error" if holds_error else step["status"]
    top = outline(runs)
    return page(
        "trace.html",
        top=top,
        pictures=desk.addresses(top.images),
        summary=desk.traces.summary(trace),
        bars=waterfall(runs),
        selected=next((r for r in runs if run and r["id"].startswith(run)), (failed or runs)[0])["id"],
        images=images,
        taken=taken,
        readable=readable,
    )


@router.get("/diff")
def two_traces(desk: AtDesk, trace: Annotated[list[str] | None, Query()] = None) -> HTMLResponse:
    if not trace or len(trace) != 2:
        raise InputError("Choose exactly two traces to compare.")
    left, right = map(desk.traces.runs, trace)
    tops = [outline(left), outline(right)]
    pictures = desk.addresses(tops[0].images + tops[1].images)
    return page("two.html", steps=diff(left, right), tops=tops, pictures=pictures)
