"""Whether a probe was fitted for a question, and which of its labels each option is."""

from string import ascii_uppercase

from curbside.cases.case import YES_NO, Question
from curbside.cases.evidence import Query
from curbside.models import Ask
from curbside.probing.card import Target
from curbside.specialties import Specialty
from curbside.text.forms import value_of
from curbside.text.questions.queries import to_query


def ask_for(target: Target, query: Query, candidate: str = "") -> Ask:
    """The prompt whose states are read. Options are shown sorted, so their order cannot matter."""
    if target.scope == "open":
        return Ask(question=f'{query.text}\nProposed answer: "{candidate}". Is it correct?', options=tuple(YES_NO))
    if target.scope == "question":
        return Ask(question=target.question, options=tuple(target.labels[: len(ascii_uppercase)]))
    return Ask(question=query.text, options=tuple(query.real_options))


def labels_for(target: Target, query: Query, specialty: Specialty) -> dict[str, str] | None:
    """The probe's label for each of a question's options, or None if it was not fitted for this question."""
    if target.specialty not in (None, specialty.name) or target.multi != query.multi:
        return None
    if target.scope == "open" or not query.options:
        return {} if target.scope == "open" and not query.options else None
    if target.scope == "yes-no":
        return {option: option.casefold() for option in query.real_options} if query.yes_no else None
    if target.scope == "choice":
        fits = not query.yes_no and len(query.real_options) == len(target.labels)
        return {option: letter for letter, option in ask_for(target, query).labels.items()} if fits else None
    if query.text.casefold() != target.question.casefold() and not (
        target.template and target.template == query.template
    ):
        return None
    template = specialty.questions.get(target.template or "")
    field = specialty.history_form.get(template.field or "") if template else None
    known = {label.casefold(): label for label in target.labels}
    if query.text.casefold() == target.question.casefold() or not field:
        found = {option: known.get(option.casefold()) for option in query.options}
    else:
        found = {o: known.get(o.casefold()) or known.get((value_of(field, o) or "").casefold()) for o in query.options}
    mapped = {option: label for option, label in found.items() if label}
    unseen = {option.casefold() for option in query.real_options if option not in mapped} - set(target.unseen)
    return mapped if not unseen and len(set(mapped.values())) == len(mapped) > 1 else None


def labels_in_any_wording(target: Target, query: Query, specialty: Specialty) -> dict[str, str] | None:
    """A probe that was fitted on another wording of a finding, even a reversed one, reads that finding."""
    labels = labels_for(target, query, specialty)
    if labels is not None or target.scope != "question" or target.multi or target.template or not query.template:
        return labels
    if target.specialty not in (None, specialty.name) or len(target.labels) != len(query.real_options):
        return None
    own = to_query(Question(id="own", text=target.question, options=target.labels), specialty)
    if own.subjects != [query.id] or not own.plain:
        return None
    return {meant[0]: label for label, meant in own.meaning.items()}
