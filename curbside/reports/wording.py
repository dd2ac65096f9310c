"""A result's words, the same in the terminal and on a page."""

from curbside.cases.results import Answer, Candidate

URGENCY = {"routine": "Routine", "review": "Needs review", "emergency": "Emergency"}


def verdict(answer: Answer) -> str:
    """Only a validated reader's leaning is shown beside an abstention. Any other could reassure for no reason."""
    if answer.status == "answered":
        return ", ".join(answer.answer)
    if answer.status == "failed":
        return "Failed"
    if answer.validated and answer.leaning and not answer.needs_review and answer.answer_set != answer.leaning:
        return f"Cannot tell (leans to {', '.join(answer.leaning)})"
    return "Cannot tell"


def certainty(answer: Answer) -> str:
    if answer.validated:
        return f"{answer.confidence:.2f}, {'calibrated' if answer.calibrated else 'uncalibrated'}, validated"
    if answer.image_only.leaning:
        return f"{answer.confidence:.2f}, uncalibrated, not validated"
    return "from the impression" if answer.confidence_source == "the impression" else "from the text"


def candidate(line: Candidate) -> str:
    return line.name if line.probability is None else f"{line.name} {line.probability:.2f}"
