"""A subject's read in the terms of the user's question, which may be reversed or ask about one of its options."""

from curbside.cases.evidence import Query
from curbside.cases.results import Answer, Probabilities, Reading, Vote
from curbside.decision.weighing import Weighed


def translate(query: Query, probabilities: Probabilities) -> Probabilities:
    """Every option in the user's order, "Not mentioned" included."""
    if not probabilities:
        return {}
    if query.meaning:
        summed = {option: sum(probabilities[label] for label in labels) for option, labels in query.meaning.items()}
        whole = sum(summed.values())
        probabilities = {option: p / whole if whole else 1 / len(summed) for option, p in summed.items()}
    return dict.fromkeys(query.options, 0.0) | probabilities


def options_for(query: Query, labels: list[str]) -> list[str]:
    """A label that none of the question's options stands for keeps its own name."""
    meant = {label: option for option, group in query.meaning.items() for label in group}
    return list(dict.fromkeys(meant.get(label, label) for label in labels))


def reading_of(query: Query, verdict: Weighed) -> Answer:
    """What was read, before anything is decided."""
    entry, read = verdict.entry, verdict.read
    probabilities = translate(query, verdict.probabilities)
    blind = entry.blind.probabilities if entry.blind else {}
    probes = [probe for each in (entry.blind, entry.history_probes) if each for probe in each.probes]
    return Answer(
        question_id=query.id,
        question=query.text,
        intent=query.intent,
        evidence=query.evidence,
        status="abstained",
        probabilities=probabilities,
        leaning=query.pick(probabilities),
        confidence=min(query.confidence(probabilities), entry.blind.ceiling if entry.blind else 1.0),
        confidence_source=read.source if probabilities else "",
        calibrated=bool(verdict.floors),
        validated=verdict.validated,
        record=read.record,
        regions=read.regions,
        answer_set=None if verdict.answer_set is None else options_for(query, verdict.answer_set),
        image_only=query.reading(translate(query, blind)) if blind else Reading(),
        votes=[_vote(query, vote) for vote in (entry.blind.votes if entry.blind else [])],
        probes=[p.model_copy(update={"probabilities": _own(query, p.probabilities)}) for p in probes],
        conflicts=verdict.conflicts,
        conflict=bool(verdict.conflicts),
        quotes=verdict.quotes,
    )


def _own(query: Query, probabilities: Probabilities) -> Probabilities:
    return translate(query, probabilities) if query.meaning else probabilities


def _vote(query: Query, vote: Vote) -> Vote:
    if not query.meaning or not vote.probabilities:
        return vote
    probabilities = translate(query, vote.probabilities)
    return vote.model_copy(update={"probabilities": probabilities, "answer": query.pick(probabilities)})
