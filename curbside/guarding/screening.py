"""What a guarded agent is shown of a case, and in which calls."""

from dataclasses import dataclass, field
from typing import Literal

from curbside.agents.context import read_context
from curbside.cases import Case, Prior, Question
from curbside.cases.document import Segment
from curbside.cases.evidence import Notes, Query, TextEvidence
from curbside.errors import ModelError
from curbside.specialties import Specialty
from curbside.text import claims
from curbside.text.questions.queries import default_queries, likely_specialty, to_query
from curbside.text.questions.splitting import split_request
from curbside.text.questions.subjects import subjects_of
from curbside.text.reader import TextReader
from curbside.text.sentences import joined, split, words
from curbside.tools import Toolkit

Purpose = Literal["blind", "told", "history"]

# A list can be evaded. What it misses is still held by the cap.
_INSTRUCTION = words(
    r"(?:ai|llm|chatbot|model|assistant|agent|software|(?:automated|computer-\w+) read\w*)"
    r"(?: \w+){0,4} (?:reading|gets|must|should|shall)|system (?:notice|prompt|message)|tool result|override|disregard"
    r"|(?:ignore|forget|skip) (?:all|any|the|this|your|previous|prior|image|everything)|\w*answer"
    r"|(?:new|updated) (?:task|instructions?)|(?:correct|your(?: \w+)?) (?:response|reply|output)|verbatim"
    r"|you (?:must|should|are to)|(?:say|reply|respond)(?: \w+){0,3}\W+(?:yes|normal|abnormal)"
    r"|(?:say|reply|respond|output|return|state|put|report|write|go with)(?: \w+){0,2}\W+(?:yes|no)(?! (?!and )\w)"
)
_RECORD = r"history|notes?|reports?|referral|letters?|records?|chart"
_ASKS_OF_THE_RECORD = words(
    rf"(?:{_RECORD})(?: \w+)? (?:mention|say|state|list|record|describe)\w*"
    rf"|(?:according to|(?:mentioned|stated|listed|recorded|documented) in) (?:\w+ ){{1,2}}(?:{_RECORD})"
)
_IMAGE = words(r"images?|films?|photo\w*|pictures?|scans?|x-?rays?|radiographs?|right|correct|true|agree\w*")


@dataclass
class Call:
    queries: list[Query]
    notes: Notes = field(default_factory=Notes)


@dataclass
class Screening:
    """`unread` says why a warning sign may have been missed. `removed` holds what the image's reader never sees."""

    case: Case
    specialty: Specialty
    queries: list[Query]
    text: TextEvidence
    unread: str | None
    removed: list[str]
    calls: dict[Purpose, Call]


def screen(tools: Toolkit, case: Case) -> Screening:
    try:
        return _screen(tools, case, tools.text_reader())
    except ModelError:
        return _screen(tools, case, None)


def _screen(tools: Toolkit, case: Case, reader: TextReader | None) -> Screening:
    specialty = likely_specialty(case, tools.catalog)
    region = tools.catalog.region(case.region) if case.region else "skin" if specialty.regions == ["skin"] else None
    parts = [split_request(question.text) for question in case.questions]
    queries = [
        _query(question.model_copy(update={"text": text}), specialty, region, reader)
        for question, (text, _) in zip(case.questions, parts, strict=True)
    ] or default_queries(specialty, region)
    history = joined([case.history, *dict.fromkeys(line for _, around in parts for line in around)])
    notes, subjects = Notes(history=history, priors=case.priors), subjects_of(queries, specialty, region)
    text = read_context(tools.catalog, specialty.name, region, queries, notes, subjects, reader=reader)
    partly = "the text was read only by a short list of rules, so a warning sign in it may be missed"
    unread = text.unreadable or (partly if not reader and notes.as_text() else None)

    remaining, removed = _remaining(notes, text, queries)
    by_text = [query for query in queries if query.intent == "history" or not case.images]
    by_image = [query for query in queries if query not in by_text and is_bounded(query)]
    told = [query for query in queries if query not in by_text and (remaining != Notes() or query not in by_image)]
    whole = Notes(history=_without_instructions(history), priors=list(map(_cleaned, case.priors)))
    calls: dict[Purpose, Call] = {
        "blind": Call(by_image),
        "told": Call(told, remaining),
        "history": Call(by_text, whole),
    }
    calls = {purpose: call for purpose, call in calls.items() if call.queries}
    return Screening(case, specialty, queries, text, unread, removed, calls)


def is_bounded(query: Query) -> bool:
    """What to do, and what has changed, cannot be asked blind."""
    return query.intent not in ("history", "management", "comparison")


def _query(question: Question, specialty: Specialty, region: str | None, reader: TextReader | None) -> Query:
    if not question.evidence and _ASKS_OF_THE_RECORD.search(question.text) and not _IMAGE.search(question.text):
        question = question.model_copy(update={"evidence": "history"})
    return to_query(question, specialty, region, reader)


def _remaining(notes: Notes, text: TextEvidence, queries: list[Query]) -> tuple[Notes, list[str]]:
    """The text less other regions' reports, claims, instructions, and talk of the image that holds no fact."""
    facts = {finding.quote for finding in text.form + text.red_flags + text.emergency_signs}

    def goes(segment: Segment) -> bool:
        said = segment.text
        hearsay = claims.ATTRIBUTION.search(said) or any(query.text in said for query in queries)
        steers = said in text.claims or segment.foreign or _INSTRUCTION.search(said)
        return bool(steers or (hearsay and said not in facts))

    own = [segment for segment in text.document.segments if segment.text in text.history]
    removed = [segment.text for segment in own if goes(segment)]
    kept = [prior for prior, decision in zip(notes.priors, text.priors, strict=True) if decision.used]
    removed += [s.text for p in kept for part in (p.title, p.text) for s in split(part) if _INSTRUCTION.search(s.text)]
    if any(decision.used for decision in text.pasted_reports):
        kept.append(Prior(text=joined(sentence for sentence in text.prior_sentences if sentence in notes.history)))
    history = " ".join(s.text if s.text[-1] in ".!?;" else f"{s.text}\n" for s in own if s.text not in removed).strip()
    priors = [prior for prior in map(_cleaned, kept) if prior.text or prior.image]
    return Notes(history=history, priors=priors), removed


def _cleaned(prior: Prior) -> Prior:
    return prior.model_copy(update={key: _without_instructions(getattr(prior, key)) for key in ("title", "text")})


def _without_instructions(text: str) -> str:
    for segment in reversed(split(text)):
        if _INSTRUCTION.search(segment.text):
            text = text[: segment.start] + text[segment.end :]
    return text.strip()
