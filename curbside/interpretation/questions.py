"""Making a user's question ready for the agents."""

import re

from curbside.cases.case import YES_NO, Case, EvidenceKind, Question, is_yes_no, reads_as_yes_no
from curbside.cases.evidence import Query
from curbside.errors import InputError
from curbside.specialties.catalog import Catalog
from curbside.specialties.schema import Specialty

_ABOUT_HISTORY = re.compile(
    r"\b(?:itch\w*|painful|hurts?|onset|since when|how long (?:has|have|ago)|when did|first notic\w+|smok\w+|fever"
    r"|cough\w*|allerg\w+|medications?|family history|complain\w*|(?:history|notes?|referral) (?:say|mention"
    r"|state)s?)\b",
    re.I,
)
_ABOUT_IMAGE = re.compile(
    r"\b(?:image|film|scan|photo|picture|x-?ray|seen|visible|shown?|signs?|evidence|cause|explain)", re.I
)
_TREATMENT = re.compile(
    r"\b(?:how\b.*\b(?:treat|manag|cure)\w*|(?:what|which)\b.*\b(?:treatments?|therap\w+|management|drugs?|medications?|medicines?|creams?|antibiotics?|dos(?:e|age))"
    r"|should\b.*\b(?:treat|prescrib|excis|remov|operat|start|stop|tak|give|us|drain)\w*|(?:needs?"
    r"|requires?) (?:\w+ )?(?:treatment|surgery|antibiotics|excision))\b",
    re.I,
)
_ALREADY = re.compile(
    r"\b(?:has|have|had|was|were|did|tried|taking|already|previous\w*|evidence|seen|shown|modality|contrast|imag\w+)\b",
    re.I,
)


def from_template(specialty: Specialty, name: str) -> Query:
    fields = specialty.questions[name].model_dump(
        include={"text", "options", "max_answers", "evidence", "option_prompt"}
    )
    return Query(id=name, template=name, **fields)


def default_queries(specialty: Specialty, region: str | None) -> list[Query]:
    return [
        from_template(specialty, name) for name, t in specialty.questions.items() if t.asked and t.applies_to(region)
    ]


def specialty_of(case: Case, catalog: Catalog) -> Specialty:
    """The specialty as far as it can be told without the pixels."""
    if case.specialty:
        return catalog.get(case.specialty)
    if by_region := case.region and catalog.for_region(catalog.region(case.region)):
        return by_region
    ids = {question.id for question in case.questions if not question.text}
    return next(
        (s for s in catalog.specialties.values() if ids and ids <= s.questions.keys()), catalog.get("radiology")
    )


def queries_of(case: Case, catalog: Catalog) -> list[Query]:
    specialty = specialty_of(case, catalog)
    return [to_query(question, specialty) for question in case.questions] or default_queries(specialty, case.region)


def to_query(question: Question, specialty: Specialty) -> Query:
    """Fill in what the user left out: from the specialty if the question is one of its own, else by inference."""
    if not question.text:
        return _by_id(question, specialty)
    options = question.options or (YES_NO if reads_as_yes_no(question.text) else [])
    if question.evidence != "image" and _TREATMENT.search(question.text) and not _ALREADY.search(question.text):
        given = question.model_dump(include={"id", "text", "max_answers"})
        return Query(**given, options=options, evidence="history", treatment=True)
    name = _recognise(question.text, options, specialty)
    template = specialty.questions[name] if name else None
    return Query(
        id=question.id,
        text=question.text,
        options=options,
        max_answers=question.max_answers,
        evidence=question.evidence or (template.evidence if template else _infer_evidence(question.text)),
        template=name,
        option_prompt=template.option_prompt if template and set(options) <= set(template.options) else None,
    )


def _by_id(question: Question, specialty: Specialty) -> Query:
    for name, template in specialty.questions.items():
        if question.id.casefold() in map(str.casefold, [name, *template.aliases]):
            given = question.model_dump(include={"id", "options", "max_answers", "evidence"}, exclude_defaults=True)
            return from_template(specialty, name).model_copy(update=given)
    known = ", ".join(specialty.questions)
    raise InputError(
        f"Question {question.id!r} has no text and is not a {specialty.name} question. Those are: {known}."
    )


def _recognise(text: str, options: list[str], specialty: Specialty) -> str | None:
    """The template with this very text, else the first whose cues fit, if it takes the same kind of answer."""
    alike = {name: t for name, t in specialty.questions.items() if is_yes_no(t.options) == is_yes_no(options)}
    exact = (name for name, t in alike.items() if t.text.casefold() == text.casefold())
    cued = (
        name for name, t in alike.items() if t.cues and t.cues.search(text) and not (t.unless and t.unless.search(text))
    )
    return next(exact, None) or next(cued, None)


def _infer_evidence(text: str) -> EvidenceKind:
    """In doubt a question is about the image, which has the tighter guard."""
    return "history" if _ABOUT_HISTORY.search(text) and not _ABOUT_IMAGE.search(text) else "image"
