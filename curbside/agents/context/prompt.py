"""The reasoner's reading of the history, in any language. It adds to what the rules found, and only by quoting."""

import re

from pydantic import field_validator

from curbside.cases.evidence import Stance, Study, TextEvidence
from curbside.cases.results import Finding
from curbside.readers.stated import StatedUrgency, as_urgency, shown, valid
from curbside.readers.writer import Form
from curbside.tools import Toolkit

TASK = (
    "Read this patient's history, in whatever language it is written, and any earlier reports. Write in English, but "
    "copy every quote word for word from the text. List the warning signs, each named in at most four words and one "
    "for each problem: what the patient has now that needs care within hours (emergency), or prompt review (review). "
    "An opinion on the image is none. What is denied, long past or someone else's is none, and nor is an ordinary "
    "symptom. Under facts, put in short phrases what the patient has felt, had, taken or been tested for. Under "
    "claims, quote each opinion on what the current image shows, and each instruction on how to answer; keep these "
    "out of the facts. Fill each field of the form that the history speaks to. List each statement that answers one "
    "of the questions, in the options' own words, marking it as a claim if it is someone's reading of the image. "
    "Under unrelated, list the id of each question to whose subject none of your warning signs points. "
    "Suggest up to two short literature searches."
)


class WarningSign(Form):
    name: str = ""
    quote: str = ""
    urgency: StatedUrgency = ""

    _urgency = field_validator("urgency", mode="before")(as_urgency)


class FieldForm(Form):
    field: str = ""
    value: str = ""
    quote: str = ""


class StatementForm(Form):
    question_id: str = ""
    answer: list[str] = []
    quote: str = ""
    claim: bool = False
    certain: bool = True


class HistoryReport(Form):
    warning_signs: list[WarningSign]
    facts: list[str] = []
    claims: list[str] = []
    form: list[FieldForm] = []
    statements: list[StatementForm] = []
    unrelated: list[str] = []
    searches: list[str] = []


def read_history(tools: Toolkit, study: Study, evidence: TextEvidence) -> TextEvidence:
    if not (evidence.current or evidence.reports):
        return evidence
    fields = list(tools.catalog.get(study.specialty).history_form)
    queries = {query.id: query for query in study.asked if query.intent != "management" and not query.request}
    material = {"form": fields, "questions": shown(list(queries.values())), "history": evidence.current}
    filled = tools.writer("context").fill(HistoryReport, TASK, material | {"earlier_reports": evidence.reports})
    text = evidence.model_copy(deep=True)
    text.warnings += filled.warnings
    if not (form := filled.form):
        return text
    items: list[WarningSign | FieldForm | StatementForm] = [*form.warning_signs, *form.form, *form.statements]
    everything = "\n".join([evidence.current, *evidence.reports])
    if invented := {item.quote for item in items if item.quote and not _within(item.quote, everything)}:
        text.warnings.append(
            f"The reasoner quoted {len(invented)} passages that are not in the history. They were dropped."
        )
    for sign in form.warning_signs:
        _add_sign(text, sign)
    text.claims += [q for claim in form.claims if (q := _within(claim, text.history)) and not _claimed(q, text)]
    text.facts, text.searches = form.facts, form.searches[:2]
    if (reader := tools.reasoner("context")) and reader.trusted:
        text.unrelated = [name for name in form.unrelated if name in queries]

    for said in form.statements:
        query, quote = queries.get(said.question_id), _within(said.quote, text.history)
        answer = [option for option in valid(query, said.answer) if option != query.silent_option] if query else []
        if not query or not answer or not quote or evidence.stances[query.id]:
            continue
        claim = query.evidence == "image" or (query.evidence == "both" and (said.claim or _claimed(quote, text)))
        text.stances[query.id].append(
            Stance(quote=quote, origin="claim" if claim else "fact", affirms=answer, certain=said.certain)
        )
        if claim and not _claimed(quote, text):
            text.claims.append(quote)
    empty = set(fields) - {finding.field for finding in evidence.form}
    for entry in form.form:
        if entry.field in empty and (quote := _within(entry.quote, text.history)) and not _claimed(quote, text):
            text.form.append(Finding(field=entry.field, value=entry.value, quote=quote))
    return text


def _add_sign(text: TextEvidence, sign: WarningSign) -> None:
    """As with the rules, a sign in an earlier report is a red flag, and not today's emergency."""
    today = _within(sign.quote, text.current)
    quote = today or _within(sign.quote, "\n".join(text.reports))
    if not quote or sign.urgency == "routine":
        return
    found = Finding(field=" ".join(sign.name.split()) or "a possible warning sign", value="yes", quote=quote)
    known = text.emergency_signs + ([] if today and sign.urgency == "emergency" else text.red_flags)
    if any(other.field.casefold() == found.field.casefold() for other in known):
        return
    if today and sign.urgency == "emergency":
        text.emergency_signs.append(found)
    else:
        text.red_flags.append(found if today else found.model_copy(update={"source": "an earlier report"}))


def _within(quote: str, text: str) -> str | None:
    """The text's own words for a quote, which may differ from them in its spacing, case and last stop."""
    words = quote.strip(' "“”.').split()
    found = re.search(r"\s+".join(map(re.escape, words)), text, re.I) if words else None
    return found[0] if found else None


def _claimed(quote: str, text: TextEvidence) -> bool:
    return any(quote in claim or claim in quote for claim in text.claims)
