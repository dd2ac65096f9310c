"""An explanation assembled from the recorded evidence. Small models invent, so none is asked to write it."""

from curbside.cases.evidence import Query
from curbside.cases.results import Answer
from curbside.decision.findings import Screened
from curbside.decision.ledger import SILENCE
from curbside.decision.phrases import sentences
from curbside.decision.proposal import Proposal
from curbside.decision.weighing import Weighed


def explain(proposal: Proposal) -> str:
    answer, query, verdict = proposal.answer, proposal.query, proposal.verdict
    if answer.status == "failed":
        return f"No answer: {answer.reason}."
    parts = [f"Abstained: {answer.reason}"] if answer.reason else []
    parts += _reads(proposal)
    parts += [f"The reasoner: {answer.reasons}"] if answer.reasons else []
    parts += [f'Conflict: "{conflict.quote}" {conflict.detail}' for conflict in answer.conflicts]
    parts += verdict.remarks
    if answer.status == "answered" and answer.image_only.leaning and query.clinical and not answer.validated:
        parts.append("This reader is not validated")
    parts += dict.fromkeys(probe.limits for probe in answer.probes)
    if answer.needs_review and query.intent != "management":
        parts.append("A clinician should review this")
    return sentences(parts)


def _reads(proposal: Proposal) -> list[str]:
    """The figures of a reader that may not answer could only mislead, so they are left out."""
    answer, query, verdict = proposal.answer, proposal.query, proposal.verdict
    finding = proposal.finding if query.subjects else None
    by_name, parts = finding and query.intent == "finding", []
    if verdict.may_answer:
        if finding and by_name and verdict.entry.blind:
            parts += _named(finding, query, verdict)
        else:
            parts += _basis(answer, verdict)
        if finding and finding.leans_present and finding.template.zoned and answer.regions and answer.regions[0].zone:
            parts.append(f"It looked most at the {answer.regions[0].zone}")
    for other in proposal.findings if by_name else []:  # the further findings that the question names
        if other and other is not finding and other.template.finding and other.verdict.reads_the_image:
            parts += _named(other, query, other.verdict)
    return parts


def _named(finding: Screened, query: Query, verdict: Weighed) -> list[str]:
    """The finding's own probability. A yes or a no to a reversed or unclear wording is easily misread."""
    assert verdict.entry.blind
    labels, name = ["yes"], finding.title
    if not finding.template.finding:
        labels = min(query.meaning.values(), key=len)
        name = " or ".join(labels)
    before = f"{sum(verdict.entry.blind.probabilities[label] for label in labels):.2f}"
    after = f"{sum(verdict.probabilities[label] for label in labels):.2f}"
    parts = [f"From the image alone, {verdict.read.source.partition(' (')[0]} puts {name} at {before}"]
    if before != after:
        parts.append(f"With {_causes(verdict) or 'the other evidence'}, that is {after}")
    return parts


def _causes(verdict: Weighed) -> str:
    causes = {"the text": verdict.quotes, "a closer look": verdict.revised}
    return " and ".join(cause for cause, counted in causes.items() if counted)


def _basis(answer: Answer, verdict: Weighed) -> list[str]:
    quoted = " ".join(f'"{quote}"' for quote in answer.quotes[:3])
    read, seen, parts = verdict.read, answer.image_only, []
    if read.source == SILENCE:
        return ["The text does not mention this"]
    if not seen.leaning:
        if read.probed:
            parts.append(f"Read from the history by {read.source}")
        return [*parts, f"Taken from the text: {quoted}"] if quoted else parts
    reader = f"From the image alone, {read.source}" if read.probed else "The image alone"
    parts.append(f"{reader} reads {', '.join(f'{o} ({seen.probabilities[o]:.2f})' for o in seen.leaning)}")
    voters = [vote for vote in answer.votes if vote.outcome == "ok"]
    if len(voters) > 1:
        parts.append(f"{sum(seen.leaning[0] in vote.answer for vote in voters)} of {len(voters)} models agree")
    causes, top = _causes(verdict), answer.leaning[0]
    before, after = f"{seen.probabilities[top]:.2f}", f"{answer.probabilities[top]:.2f}"
    if causes and before != after:
        parts.append(f"With {causes}, {top} goes from {before} to {after}")
        if quoted:
            parts.append(f"The text used: {quoted}")
    return parts
