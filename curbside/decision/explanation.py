"""An explanation assembled from the recorded evidence. Small models invent, so none is asked to write it."""

from curbside.cases.evidence import Query
from curbside.cases.results import Answer
from curbside.config import Config
from curbside.decision.findings import Screened
from curbside.decision.phrases import sentence
from curbside.decision.weighing import Weighed


def explain(
    answer: Answer, query: Query, verdict: Weighed, finding: Screened | None, others: list[Screened], config: Config
) -> str:
    """`others` are the further findings that the question names."""
    if answer.status == "failed":
        return f"No answer: {answer.reason}."
    parts = []
    if answer.reason:
        parts.append(f"Abstained: {answer.reason}")
    if verdict.may_answer(config):  # the figures of a reader that knows nothing could only mislead
        by_name = finding and verdict.entry.blind and query.intent == "finding"
        parts += _named(finding, query, verdict) if finding and by_name else _basis(answer, verdict)
    if (
        finding
        and finding.leans_present
        and answer.regions
        and answer.regions[0].zone
        and finding.template.zoned
        and verdict.may_answer(config)
    ):
        parts.append(f"It looked most at the {answer.regions[0].zone}")
    for other in others if query.intent == "finding" else []:
        if other.template.finding and other.verdict.entry.blind and other.verdict.may_answer(config):
            parts += _named(other, query, other.verdict)
    parts += [f"The reasoner: {answer.reasons}"] if answer.reasons else []
    parts += [f'Conflict: "{conflict.quote}" {conflict.detail}' for conflict in answer.conflicts]
    parts += verdict.remarks
    if answer.status == "answered" and answer.image_only.leaning and query.clinical and not answer.validated:
        parts.append("This reader is not validated")
    parts += dict.fromkeys(probe.limits for probe in answer.probes if probe.limits)
    if answer.needs_review and query.intent != "management":
        parts.append("A clinician should review this")
    return " ".join(map(sentence, parts))


def _named(finding: Screened, query: Query, verdict: Weighed) -> list[str]:
    """The finding's own probability. A yes or a no to a reversed or unclear wording is easily misread."""
    assert verdict.entry.blind
    labels, name = ["yes"], finding.title
    if not finding.template.finding:
        labels = min(query.meaning.values(), key=len)
        name = " or ".join(labels)
    before, after = (
        f"{sum(each[label] for label in labels):.2f}"
        for each in (verdict.entry.blind.probabilities, verdict.probabilities)
    )
    parts = [f"From the image alone, {verdict.read.source.partition(' (')[0]} puts {name} at {before}"]
    if before != after:
        causes = [
            cause for cause, counted in (("the text", verdict.quotes), ("a closer look", verdict.revised)) if counted
        ]
        parts.append(f"With {' and '.join(causes or ['the other evidence'])}, that is {after}")
    return parts


def _basis(answer: Answer, verdict: Weighed) -> list[str]:
    quoted = " ".join(f'"{quote}"' for quote in answer.quotes[:3])
    read, seen, parts = verdict.read, answer.image_only, []
    if read.source == "silence":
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
    causes = [cause for cause, counted in (("the text", quoted), ("a closer look", verdict.revised)) if counted]
    top = answer.leaning[0]
    before, after = f"{seen.probabilities[top]:.2f}", f"{answer.probabilities[top]:.2f}"
    if causes and before != after:
        parts.append(f"With {' and '.join(causes)}, {top} goes from {before} to {after}")
        if quoted:
            parts.append(f"The text used: {quoted}")
    return parts
