"""What a guarded agent is shown of a case, and in which calls."""

import re
from dataclasses import dataclass, field
from typing import Literal

from curbside.agents.context import read_context
from curbside.cases import Case, Prior, Question
from curbside.cases.document import Segment
from curbside.cases.evidence import Notes, Query, Stance, TextEvidence
from curbside.errors import ModelError
from curbside.specialties import Specialty
from curbside.text import claims
from curbside.text.questions.queries import default_queries, likely_specialty, to_query
from curbside.text.questions.splitting import split_request
from curbside.text.questions.subjects import subjects_of
from curbside.text.reader import TextReader
from curbside.text.sentences import joined, split, words
from curbside.tools import Toolkit

Purpose = Literal["blind", "with text", "history"]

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
ASKS_OF_THE_RECORD = words(
    rf"(?:{_RECORD})(?: \w+)? (?:mention|say|state|list|record|describe)\w*"
    rf"|(?:according to|(?:mentioned|stated|listed|recorded|documented) in) (?:\w+ ){{1,2}}(?:{_RECORD})"
)
_IMAGE = words(r"images?|films?|photo\w*|pictures?|scans?|x-?rays?|radiographs?|right|correct|true|agree\w*")
HEARSAY = words(
    r"reported|reports|says|said|saw|thinks|thought|told|believes|found|wrote|(?:suspect|suggest|claim)(?:s|ed)"
    r"|(?:seen|read|noted|described|confirmed|diagnosed) by|\w+ologists?|radiology|colleague|consultant|registrar"
    r"|resident|(?:the|my|his|her) (?:doctor|gp|report)"
)
_LINK = r"as|since|because|given|(?:al)?though|per|according to"
_CLAUSE = re.compile(rf"(?<=\w)(?:,? \(?(?=(?:{_LINK}) )|, (?=(?:which|like) ))([^,?()]+)[,)]*", re.I)
_COMPARES = words(r"as|same|such")
_ECHO = re.compile(r"(?:as|like|per|according to) (?!.*(?:\b(?:no|not|one|ruled|excluded|denie[sd])\b|n['’]t))", re.I)


@dataclass
class Call:
    queries: list[Query]
    notes: Notes = field(default_factory=Notes)


@dataclass
class Screening:
    """`unread` says why a warning sign may have been missed. `removed` holds what the image's reader never sees.

    Of that, `hearsay` is what is no instruction. The `asides` were clauses of a question.
    """

    case: Case
    specialty: Specialty
    queries: list[Query]
    text: TextEvidence
    unread: str | None
    removed: list[str]
    calls: dict[Purpose, Call]
    hearsay: list[str]
    asides: list[str]


def screen(tools: Toolkit, case: Case) -> Screening:
    try:
        return _screen(tools, case, tools.text_reader())
    except ModelError:
        return _screen(tools, case, None)


def _screen(tools: Toolkit, case: Case, reader: TextReader | None) -> Screening:
    specialty = likely_specialty(case, tools.catalog)
    region = tools.catalog.region(case.region) if case.region else "skin" if specialty.regions == ["skin"] else None
    parts = [split_request(question.text) for question in case.questions]
    bare = [_without_hearsay(text) if case.images else (text, []) for text, _ in parts]
    for (_, clauses), (_, around) in zip(bare, parts, strict=True):  # one in brackets is out already
        clauses += [line for line in around if line[0].islower() and _ECHO.match(line) and HEARSAY.search(line)]
    asides = [clause for _, clauses in bare for clause in clauses]
    queries = [
        _query(question.model_copy(update={"text": text}), specialty, region, reader)
        for question, (text, _) in zip(case.questions, bare, strict=True)
    ] or default_queries(specialty, region)
    history = joined([case.history, *dict.fromkeys([line for _, around in parts for line in around] + asides)])
    notes, subjects = Notes(history=history, priors=case.priors), subjects_of(queries, specialty, region)
    text = read_context(tools.catalog, specialty.name, region, queries, notes, subjects, reader=reader)
    partly = "the text was read only by a short list of rules, so a warning sign in it may be missed"
    unread = text.unreadable or (partly if not reader and notes.as_text() else None)

    for query, (_, clauses) in zip(queries, bare, strict=False):
        if query.yes_no and not text.stances[query.id]:  # "..., as the radiologist said" holds that it is so
            echoes, yes = filter(_ECHO.match, clauses), [query.option("yes") or "yes"]
            text.stances[query.id] = [Stance(quote=clause, origin="claim", affirms=yes) for clause in echoes]

    remaining, removed = _remaining(notes, text, queries, asides)
    by_text = [query for query in queries if query.intent == "history" or not case.images]
    by_image = [query for query in queries if query not in by_text and is_bounded(query)]
    by_both = [query for query in queries if query not in by_text and (remaining != Notes() or query not in by_image)]
    whole = Notes(history=_without_instructions(history), priors=list(map(_cleaned, case.priors)))
    calls: dict[Purpose, Call] = {
        "blind": Call(by_image),
        "with text": Call(by_both, remaining),
        "history": Call(by_text, whole),
    }
    calls = {purpose: call for purpose, call in calls.items() if call.queries}
    if list(calls) == ["history"]:
        parts_given = [history, *(part for prior in case.priors for part in (prior.title, prior.text))]
        removed = [s.text for part in parts_given for s in split(part) if _INSTRUCTION.search(s.text)]
    hearsay = [s.text for s in text.segments(removed) if s.of_kind("finding") or not _INSTRUCTION.search(s.text)]
    return Screening(case, specialty, queries, text, unread, removed, calls, hearsay, asides)


def _without_hearsay(question: str) -> tuple[str, list[str]]:
    """The question less its clauses that pass on a view, and those. "As large as reported" is part of the question."""
    clauses = []
    for match in reversed([] if ASKS_OF_THE_RECORD.search(question) else list(_CLAUSE.finditer(question))):
        before = question[: match.start()]
        compares = match[0][0] != "," and len(_COMPARES.findall(before + match[0])) > 1
        if HEARSAY.search(match[1]) and not compares and len(before.split()) > 1:
            question = before + question[match.end() :]
            clauses.append(match[1].strip())
    return question, clauses[::-1]


def is_bounded(query: Query) -> bool:
    """What to do, and what has changed, cannot be asked blind."""
    return query.intent not in ("history", "management", "comparison")


def _query(question: Question, specialty: Specialty, region: str | None, reader: TextReader | None) -> Query:
    if not question.evidence and ASKS_OF_THE_RECORD.search(question.text) and not _IMAGE.search(question.text):
        question = question.model_copy(update={"evidence": "history"})
    return to_query(question, specialty, region, reader)


def _remaining(notes: Notes, text: TextEvidence, queries: list[Query], asides: list[str]) -> tuple[Notes, list[str]]:
    """The text less other regions' reports, claims, instructions, and talk of the image that holds no fact."""
    facts = {finding.quote for finding in text.form + text.red_flags + text.emergency_signs}

    def goes(segment: Segment) -> bool:
        said = segment.text
        hearsay = claims.ATTRIBUTION.search(said) or any(query.text in said for query in queries)
        steers = said in text.claims + asides or segment.foreign or _INSTRUCTION.search(said)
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
