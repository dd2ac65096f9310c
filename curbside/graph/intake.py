"""Admitting a case: everything that must not enter the state is left out here."""

from collections.abc import Mapping
from typing import Any

from curbside.cases import Case
from curbside.cases.case import MAX_IMAGES
from curbside.cases.evidence import Notes
from curbside.cases.files import to_case
from curbside.cases.images import read_images
from curbside.errors import InputError
from curbside.graph.state import Referral
from curbside.language.requests import split_request
from curbside.tools import Toolkit


def admit(tools: Toolkit, case: Case | Mapping[str, Any], text_only: bool = False) -> Referral:
    """Check a case and decode its images. No model runs, so bad input is refused at once."""
    case = case if isinstance(case, Case) else to_case(case)
    if not case.images and not text_only:
        raise InputError(f"Case {case.id} has no image. Add one, or use --text-only to answer from the text.")
    if case.specialty:
        tools.catalog.get(case.specialty)
    elif text_only and not case.region:
        raise InputError(f"Case {case.id}: with no image to tell it from, name the specialty.")
    images = {} if text_only else {p.info.id: tools.images.add(p) for path in case.images for p in read_images(path)}
    if len(images) > MAX_IMAGES:
        raise InputError(f"Case {case.id}: its series come to {len(images)} images, over the limit of {MAX_IMAGES}.")
    # Notes inside a question would reach the blind read, so they join the history.
    parts = [split_request(q.text) if tools.config.guard else (q.text, []) for q in case.questions]
    history = "\n".join(filter(None, [case.history, *dict.fromkeys(line for _, around in parts for line in around)]))
    return Referral(
        case_id=case.id,
        specialty=case.specialty,
        region=case.region and tools.catalog.region(case.region),
        images=list(images.values()),
        questions=[
            q.model_copy(update={"text": text, "gold": [], "metadata": {}})
            for q, (text, _) in zip(case.questions, parts, strict=True)
        ],
        notes=Notes(history=history, priors=case.priors),
    )
