"""Looks up each question with the leading hypotheses, and quotes what it finds word for word."""

from curbside.cases.evidence import Differential, Literature, Query, Study
from curbside.cases.results import Citation, Hypothesis
from curbside.errors import CurbsideError
from curbside.knowledge_base import Hit
from curbside.knowledge_base.lexical import terms
from curbside.language import claims
from curbside.language.sentences import split
from curbside.language.stances import stances
from curbside.specialties import Specialty
from curbside.tools import Toolkit

_HYPOTHESES = 2
_CITATIONS = 2
_PASSAGES = 3


def wants_literature(query: Query, specialty: Specialty) -> bool:
    """False for a purely visual question, such as colour, count or modality."""
    template = specialty.questions.get(query.template or "")
    return (
        query.treatment
        or bool(template and template.retrieval)
        or bool(claims.findings_in(query.text, specialty, asked=True))
    )


def retrieve(tools: Toolkit, study: Study, differential: Differential) -> tuple[dict[str, Literature], list[str]]:
    """The literature for each question that wants it, and a warning if the search failed."""
    specialty = tools.catalog.get(study.specialty)
    # A claim weighs nothing, so it must not choose the literature either.
    leading = [h for h in differential.hypotheses if h.source in ("image", "history")][:_HYPOTHESES]
    searches = {
        q.id: _searches(q, specialty, leading, study.region) for q in study.queries if wants_literature(q, specialty)
    }
    searches |= differential.searches
    try:
        distinct = dict.fromkeys(search for group in searches.values() for search in group)
        hits = {search: tools.search(search, specialty.name, count=_PASSAGES) for search in distinct}
        problem = tools.knowledge.problem()
    except (CurbsideError, OSError) as error:
        return {}, [f"The knowledge base could not be searched, so nothing is cited: {error}"]
    stated = {hypothesis.name for hypothesis in leading if hypothesis.source == "history"}
    literature = {}
    for query in (query for query in study.queries if query.id in searches):
        found = {hit.id: (hit, search) for search in searches[query.id] for hit in hits[search][:1]}
        passages = {hit.id: hit.cite("") for search in searches[query.id] for hit in hits[search]}
        entry = literature[query.id] = Literature(
            passages=list(passages.values()) * bool(tools.config.writer("reasoning"))
        )
        for hit, search in found.values():
            if cited := _cite(hit, query, specialty, must_bear=search in {h.name for h in leading}):
                entry.citations.append(cited[0])
                # Literature on a guess from the image would only hand the same guess back as support.
                entry.supports += cited[1] if search in stated else []
        entry.citations = entry.citations[:_CITATIONS]
    return literature, [problem] if problem else []


def _searches(query: Query, specialty: Specialty, hypotheses: list[Hypothesis], region: str | None) -> list[str]:
    findings = claims.findings_in(query.text, specialty, asked=True)
    if query.treatment:
        return [query.text, *(f"treatment of {hypothesis.name}" for hypothesis in hypotheses)]
    own = [f"{finding} {region or ''}".strip() if not specialty.conditions else finding for finding in findings]
    return own + [hypothesis.name for hypothesis in hypotheses if specialty.conditions or not own]


def _cite(hit: Hit, query: Query, specialty: Specialty, must_bear: bool) -> tuple[Citation, list[str]] | None:
    """The passage's sentence that bears most on the question, and the options that it describes."""
    sentences = [sentence.text for sentence in split(hit.text)] or [hit.text]
    bearing = stances(query, sentences, specialty, "prior")
    wanted = set(terms(query.text))
    if bearing:
        quote = bearing[0].quote
    elif must_bear:
        return None
    else:
        quote = max(sentences, key=lambda sentence: len(wanted & set(terms(sentence))))
    template = specialty.questions.get(query.template or "")
    describes = template is not None and template.field not in (None, specialty.conditions)
    supports = [option for stance in bearing if describes and stance.quote == quote for option in stance.affirms]
    return hit.cite(quote), supports
