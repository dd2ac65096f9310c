"""The answer to a question on what has changed since an earlier image."""

from curbside.cases.evidence import Query
from curbside.cases.results import Answer, Change, Vote
from curbside.decision.advice import BY_RULE
from curbside.decision.assessment import Assessment
from curbside.decision.phrases import sentences

_UNSETTLED = "its reader can tell only that a finding has come, stayed or gone, and that does not settle this"
_LIMITS = "Each image was read by itself, so a change in size is not seen, and the comparison is not validated"


def compare(query: Query, changes: list[Change], case: Assessment) -> Answer:
    """Say what came or went, if a validated reader is sure of it on both images."""
    names = [verdict.query.template for name in query.subjects if (verdict := case.verdicts.get(name))]
    own = [change for change in changes if change.finding in names and change.change != "cannot tell"]
    seen = [change for change in own if change.change != "on neither"]
    stated = [f"{case.findings[change.finding].title}: {change.change}" for change in seen]
    answer = Answer(question_id=query.id, question=query.text, intent=query.intent, status="abstained")
    answer.findings, answer.needs_review = [name for name in names if name], True
    deciding = [change for change in own if any(change.change in kinds for kinds in query.changes.values())]
    options = {option for option, kinds in query.changes.items() for change in deciding if change.change in kinds}
    if not query.options:
        deciding = seen
    if not changes:
        answer.reason_code = "no_earlier_image"
        answer.reason = "a comparison needs an earlier image, and a validated reader that can read both"
    elif not deciding or len(options) > 1:
        answer.reason_code = "change_unknown"
        answer.reason = _UNSETTLED
    else:
        read = case.findings[deciding[0].finding].verdict.read
        answer.status = "answered"
        answer.answer = answer.leaning = list(options) or stated
        answer.confidence, answer.confidence_source, answer.record = BY_RULE, read.source, read.record
        answer.probabilities = dict.fromkeys(query.options, 1 - BY_RULE) | dict.fromkeys(answer.answer, BY_RULE)
        answer.votes = [Vote(model=read.probes[0].name, answer=answer.answer, probabilities=answer.probabilities)]
    parts = [f"Abstained: {answer.reason}"] if answer.reason else []
    answer.explanation = sentences([*parts, *stated, _LIMITS] if changes else parts)
    return answer
