"""Each question becomes an intent once, before any model reads the image."""

import re

from curbside.cases.case import Case, Question, is_yes_no
from curbside.cases.evidence import Query
from curbside.errors import InputError
from curbside.specialties import Catalog, Specialty
from curbside.text.hints import owners_of
from curbside.text.questions import subjects
from curbside.text.questions.findings import clauses_beside
from curbside.text.questions.interpreter import Interpreter
from curbside.text.questions.wording import is_open
from curbside.text.reader import TextReader
from curbside.text.sentences import words

_ABOUT_SKIN = words(r"skin|moles?|melanoma|rash|na?evus|keratosis|basal cell|bcc")
_NEXT_PART = re.compile(r"[,;]? and (?=(?:what|how|why|which|when)\b)", re.I)


def default_queries(specialty: Specialty, region: str | None) -> list[Query]:
    return [
        to_query(Question(id=name), specialty, region)
        for name, template in specialty.questions.items()
        if template.asked and template.applies_to(region) and name not in specialty.in_region(region).unasked
    ]


def specialty_of(case: Case, catalog: Catalog) -> Specialty:
    """The specialty as far as it can be told without the pixels."""
    if case.specialty:
        return catalog.get(case.specialty)
    if by_region := case.region and catalog.for_region(catalog.region(case.region)):
        return by_region
    return catalog.get([*owners_of(case.questions, catalog), "radiology"][0])


def likely_specialty(case: Case, catalog: Catalog) -> Specialty:
    """As `specialty_of`, but a case that names none goes by its questions' words, where those are of the skin."""
    if not (case.specialty or case.region) and any(_ABOUT_SKIN.search(question.text) for question in case.questions):
        return catalog.get("dermatology")
    return specialty_of(case, catalog)


def queries_of(case: Case, catalog: Catalog) -> list[Query]:
    specialty = specialty_of(case, catalog)
    region = catalog.region(case.region) if case.region else None
    return [to_query(question, specialty, region) for question in case.questions] or default_queries(specialty, region)


def to_query(
    question: Question, specialty: Specialty, region: str | None = None, reader: TextReader | None = None
) -> Query:
    """Fill in what the user left out. With no `reader`, only plain wordings are understood.

    Of an open question in several parts, the first decides how the image is read, and each part has its intent.
    """

    def read(text: str) -> Query:
        part = question.model_copy(update={"text": text})
        if name := _own_question(part, specialty, region):
            return _as_own(part, name, specialty, region)
        return Interpreter(part, specialty, region, reader).interpret()

    in_parts = not question.options and is_open(question.text) and _NEXT_PART.search(question.text)
    parts = [read(text) for text in _NEXT_PART.split(question.text)] if in_parts else []
    if parts and parts[0].asks_for_a_differential:
        query = parts[0].model_copy(update={"text": question.text})
    else:
        query = read(question.text)
    query.intents = list(dict.fromkeys(each.intent for each in [query, *parts]))
    return query


def context_in(query: Query, specialty: Specialty, region: str | None) -> list[str]:
    """The clauses of a clinical question that tell about the patient, and ask nothing. They belong with the history."""
    if not query.clinical or query.intent == "comparison":
        return []
    clauses, lowered = clauses_beside(query.text.lower(), specialty, region), query.text.lower()
    if len(lowered) != len(query.text):  # a few letters change their length with their case
        return [f"{clause}." for clause in clauses]
    return [query.text[start : start + len(clause)] + "." for clause in clauses if (start := lowered.find(clause)) >= 0]


def _own_question(question: Question, specialty: Specialty, region: str | None) -> str | None:
    """The specialty's question with this id and no text, or with this very text."""
    if not question.text:
        if name := specialty.question_named(question.id):
            return name
        known = ", ".join(specialty.questions)
        raise InputError(
            f"Question {question.id!r} has no text and is not a {specialty.name} question. Those are: {known}."
        )
    for name, template in specialty.questions.items():
        alike = not question.options or is_yes_no(question.options) == is_yes_no(template.options)
        applies = not region or template.applies_to(region)
        if question.text.casefold() == template.text.casefold() and alike and applies:
            return name
    return None


def _as_own(question: Question, name: str, specialty: Specialty, region: str | None) -> Query:
    template = specialty.questions[name]
    given = question.model_dump(include={"id", "text", "options", "max_answers", "evidence"}, exclude_defaults=True)
    query = subjects.from_template(specialty, name).model_copy(update=given)
    if not set(query.options) <= set(template.options):
        query.option_prompt = None
    query.worrying = [option for option in query.options if option.casefold() in template.worrying]
    if query.evidence == "history":
        return query.model_copy(update={"intent": "history"})
    if query.intent == "history":
        return query.model_copy(update={"intent": "other"})
    if not subjects.is_shared(template) or query.multi or query.evidence != template.evidence:
        return query
    labels = {label.casefold(): label for label in template.options}
    if all(option.casefold() in labels for option in query.real_options):
        found = subjects.about(query, specialty, [name], {o: [labels[o.casefold()]] for o in query.real_options})
        found.or_as_worded = query.intent == "diagnosis" and bool(question.text) and not question.options
        return found
    return subjects.as_choice(query, specialty, region) or query
