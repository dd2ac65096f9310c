"""Admitting a case: everything that must not enter the state is left out here."""

import logging
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from curbside.agents import check_images, identify
from curbside.agents.image_analysis.kinds import Identity
from curbside.cases import Case, Prior
from curbside.cases.case import MAX_IMAGES
from curbside.cases.evidence import Notes, Query, Study
from curbside.cases.files import to_case
from curbside.cases.image_store import ImageOwners
from curbside.cases.likeness import perceptual_hash
from curbside.cases.pixels import Picture
from curbside.cases.timeline import Timeline, timeline
from curbside.errors import InputError, ModelError
from curbside.graph.state import Referral
from curbside.knowledge_base.atlas import Atlas
from curbside.models.remote.endpoint import endpoint_of
from curbside.specialties import Specialty
from curbside.text.hints import hints_in, owners_of, tells_of_an_adult
from curbside.text.questions.queries import context_in, default_queries, to_query
from curbside.text.questions.splitting import bare_questions, is_request, words_beyond_image
from curbside.text.questions.subjects import subjects_of
from curbside.text.sentences import joined
from curbside.tools import Toolkit


class Admitted(Referral):
    """A referral, with what is left out when it is written: it enters no state, checkpoint or trace."""

    metadata: dict[str, Any] = Field(default={}, exclude=True, repr=False)
    new_id: bool = Field(default=False, exclude=True)


def admit(tools: Toolkit, case: Case | Mapping[str, Any], text_only: bool = False, keep_id: bool = False) -> Admitted:
    """Check a case and decode its images. No model runs, so bad input is refused at once.

    Unless `keep_id`, a case with no id of the user's gets one that no other consult has.
    """
    case = case if isinstance(case, Case) else to_case(case)
    if not case.images and not text_only:
        raise InputError(f"Case {case.id} has no image. Add one, or use --text-only to answer from the text.")
    if case.specialty:
        tools.catalog.get(case.specialty)
    elif text_only and not case.region:
        raise InputError(f"Case {case.id}: with no image to tell it from, name the specialty.")
    case = case.model_copy(update={"region": case.region and tools.catalog.region(case.region)})
    studies = Timeline([], [], []) if text_only else timeline(case)
    images = {picture.info.id: picture for picture in studies.today}
    if len(images) > MAX_IMAGES:
        raise InputError(f"Case {case.id}: its series come to {len(images)} images, over the limit of {MAX_IMAGES}.")
    questions, lines = bare_questions(case.questions, tools.config.guard)
    history = joined([case.history, *dict.fromkeys(lines)])
    new_id = not (case.has_id or keep_id)
    case = case.model_copy(update={"id": case.consult_id()}) if new_id else case
    ImageOwners(tools.config.home).note(case.id, [p.info.id for p in studies.today + studies.earlier])
    referral = Admitted(
        metadata=case.own_metadata(),
        new_id=new_id,
        case_id=case.id,
        specialty=case.specialty,
        region=case.region,
        images=[tools.store_blind(picture) for picture in images.values()],
        earlier=[tools.store_blind(picture) for picture in studies.earlier],
        warnings=[*case.unread, *studies.warnings, *_before_a_server(tools, studies.today + studies.earlier)],
        readers=tools.identity(),
        own_images=_own_in_atlas(tools, case, studies.today + studies.earlier),
        questions=questions,
        notes=Notes(
            history=history,
            priors=[Prior(date=prior.date, title=prior.title, text=prior.text) for prior in case.priors],
        ),
    )
    ImageOwners(tools.config.home).note(
        case.id, [image.id for image in referral.images + referral.earlier if image.original]
    )
    return referral


def _before_a_server(tools: Toolkit, pictures: list[Picture]) -> list[str]:
    """It is logged as well, since the result comes only after the image has gone."""
    endpoints = filter(None, (endpoint_of(name, tools.config) for name in tools.config.models))
    hosts = ", ".join(sorted({endpoint.host for endpoint in endpoints}))
    if not hosts or not any(picture.info.burned_in for picture in pictures):
        return []
    warning = f"An image's header says that it has burned-in text, which may name the patient. It goes to {hosts}."
    logging.getLogger("curbside").warning("Warning: %s", warning)
    return [warning]


def _own_in_atlas(tools: Toolkit, case: Case, pictures: list[Picture]) -> list[str]:
    """The patient's id goes no further, so the images that must not be shown as look-alikes are named here."""
    if not tools.config.look_alikes:
        return []
    return Atlas(tools.config.home).own(
        case.id, case.patient_id, [perceptual_hash(picture.image) for picture in pictures]
    )


def open_study(tools: Toolkit, referral: Referral) -> tuple[Study, Notes, list[str]]:
    """What kind of case this is and what each question asks, the text that goes with it, and any warnings."""
    owners = [] if referral.region else owners_of(referral.questions, tools.catalog)
    named = referral.specialty or (owners[0] if len(owners) == 1 else None)
    checked, earlier = (check_images(tools, own, named, referral.region) for own in (referral.images, referral.earlier))
    if seen := referral.seen:
        set_aside = {image.id: image.unusable for image in seen.images if image.unusable}
        identity = Identity(seen.specialty, seen.region, seen.mismatch, set_aside)
    else:
        hints = hints_in(referral.notes.history, referral.questions, tools.catalog)
        identity = identify(tools, checked, named, referral.region, hints)
    specialty, region = tools.catalog.get(identity.specialty), identity.region
    queries, warnings = _queries(tools, referral, specialty, region)
    context = dict.fromkeys(line for query in queries for line in context_in(query, specialty, region))
    written = referral.notes.history.splitlines()
    added = [line for line in context if line not in written and not is_request(line)]
    history = joined([referral.notes.history, *added])
    adult, images = tells_of_an_adult(history), []
    for image in checked:
        unusable = identity.set_aside.get(image.id, image.unusable)
        of_an_adult = image.adult or (adult and not image.child)
        images.append(image.model_copy(update={"unusable": unusable, "adult": of_an_adult}))
    # A reader takes or declines a film by the patient's age, so a follow-up that changes that is read again.
    same_age = seen and [image.adult for image in seen.images] == [image.adult for image in images]
    study = Study(
        specialty=specialty.name,
        region=region,
        mismatch=identity.mismatch,
        images=images,
        earlier=earlier,
        queries=queries,
        known=seen.known if seen and same_age else None,
        subjects=subjects_of(queries, specialty, region),
    )
    return study, referral.notes.model_copy(update={"history": history}), referral.warnings + warnings


def _queries(
    tools: Toolkit, referral: Referral, specialty: Specialty, region: str | None
) -> tuple[list[Query], list[str]]:
    """The user's questions, or with none the specialty's own; and any warning."""
    warnings = []
    try:
        reader = tools.text_reader()
        queries = [to_query(question, specialty, region, reader) for question in referral.questions]
    except ModelError as error:
        queries = [to_query(question, specialty, region) for question in referral.questions]
        warnings.append(f"The questions were read by rule alone: {error}")
    for query, question in zip(queries, referral.questions, strict=True):
        if query.intent == "finding":
            query.extra_words = query.extra_words or words_beyond_image(question)
    usual = [] if queries else default_queries(specialty, region)
    return queries or [query for query in usual if referral.describe or query.intent != "description"], warnings
