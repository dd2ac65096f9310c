"""The reasoner's reading of the history. It adds to what the rules found, and only with the very words."""

from typing import Literal

from curbside.cases.evidence import Stance, Study, TextEvidence
from curbside.cases.results import Finding
from curbside.readers.stated import shown, valid
from curbside.readers.writer import Form
from curbside.tools import Toolkit

TASK = (
    "Read this patient's history. Fill each field of the form that it speaks to. Then list each statement that answers "
    "one of the questions, in the options' own words: a 'fact' is what the patient has felt, had or described, and a "
    "'claim' is anyone's reading of the current image. Copy every quote word for word, and leave out what is not said."
)


class Entry(Form):
    field: str
    value: str
    quote: str


class Statement(Form):
    question_id: str
    answer: list[str]
    quote: str
    kind: Literal["fact", "claim"]
    certain: bool


class HistoryReport(Form):
    form: list[Entry]
    statements: list[Statement]


def read_history(tools: Toolkit, study: Study, evidence: TextEvidence) -> TextEvidence:
    if not evidence.history:
        return evidence
    fields, history = list(tools.catalog.get(study.specialty).history_form), " ".join(evidence.history.split())
    filled = tools.writer("context").fill(
        HistoryReport, TASK, {"form": fields, "questions": shown(study.asked), "history": history}
    )
    text = evidence.model_copy(deep=True)
    text.warnings += filled.warnings
    if not filled.form:
        return text
    quotes = [item.quote for item in [*filled.form.form, *filled.form.statements]]  # type: ignore[attr-defined]
    if invented := {quote for quote in quotes if not quote.strip() or quote not in history}:
        text.warnings.append(
            f"The reasoner quoted {len(invented)} passages that are not in the history. They were dropped."
        )

    queries = {query.id: query for query in study.asked}
    for said in filled.form.statements:
        query = queries.get(said.question_id)
        answer = [option for option in valid(query, said.answer) if option != query.silent_option] if query else []
        if not query or not answer or said.quote in invented or evidence.stances[query.id]:
            continue
        claim = query.evidence == "image" or (
            query.evidence == "both" and (said.kind == "claim" or _claimed(said.quote, text))
        )
        text.stances[query.id].append(
            Stance(quote=said.quote, origin="claim" if claim else "fact", affirms=answer, certain=said.certain)
        )
        if claim and not _claimed(said.quote, text):
            text.claims.append(said.quote)
    empty = set(fields) - {finding.field for finding in evidence.form}
    text.form += [
        Finding(**entry.model_dump())
        for entry in filled.form.form
        if entry.field in empty and entry.quote not in invented and not _claimed(entry.quote, text)
    ]
    return text


def _claimed(quote: str, text: TextEvidence) -> bool:
    return any(quote in claim or claim in quote for claim in text.claims)
