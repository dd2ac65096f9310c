"""An explanation assembled from the recorded evidence. Small models invent, so none is asked to write it."""

from curbside.cases.evidence import Integrated
from curbside.cases.results import Answer


def explain(answer: Answer, evidence: Integrated) -> str:
    if answer.status == "failed":
        return f"No answer: {answer.reason}."
    parts = [
        *_basis(answer, evidence),
        *_opinion(answer, evidence),
        *(f'Conflict: "{c.quote}" {c.detail}' for c in answer.conflicts),
        *evidence.remarks,
    ]
    if answer.reason:
        parts.append(f"Abstained: {answer.reason}{'' if answer.reason.endswith(chr(34)) else '.'}")
    parts += dict.fromkeys(probe.limits for probe in answer.probes if probe.limits)
    if answer.needs_review:
        parts.append("A clinician should review this.")
    return " ".join(parts)


def _basis(answer: Answer, evidence: Integrated) -> list[str]:
    quoted = " ".join(f'"{quote}"' for quote in answer.quotes[:3])
    if evidence.source == "silence":
        return ["The text does not mention this."]
    seen = answer.image_only
    if not seen.leaning:
        by_probe = [f"Read from the history by {evidence.source}."] * evidence.source.startswith("probe")
        return by_probe + [f"Taken from the text: {quoted}"] * bool(quoted)
    reader = f"From the image alone, {evidence.source}" if evidence.source.startswith("probe") else "The image alone"
    parts = [f"{reader} reads {', '.join(f'{o} ({seen.probabilities[o]:.2f})' for o in seen.leaning)}."]
    voters = [vote for vote in answer.votes if vote.outcome == "ok"]
    if len(voters) > 1:
        parts.append(f"{sum(seen.leaning[0] in vote.answer for vote in voters)} of {len(voters)} models agree.")
    causes = ["the text"] * bool(quoted) + ["a closer look"] * evidence.revised
    if causes and answer.leaning:
        top = answer.leaning[0]
        change = f"{top} goes from {seen.probabilities[top]:.2f} to {answer.probabilities[top]:.2f}"
        parts.append(f"With {' and '.join(causes)}, {change}." + (f" The text used: {quoted}" if quoted else ""))
    return parts


def _opinion(answer: Answer, evidence: Integrated) -> list[str]:
    """A reasoner's words are shown only for the answer that they argue for."""
    if not (opinion := evidence.opinion):
        return []
    if set(opinion.answer) == set(answer.leaning):
        return [f"The reasoner: {opinion.explanation}"]
    return [f"The reasoner preferred {', '.join(opinion.answer)}, which the evidence does not allow."]
