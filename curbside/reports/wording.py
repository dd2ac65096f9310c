"""A result's words, the same in the terminal and on a page."""

from curbside.cases.results import Answer, Candidate, Result

URGENCY = {"routine": "Routine", "review": "Needs review", "emergency": "Emergency"}


def verdict(answer: Answer) -> str:
    """An abstention is shown without its leaning, which could reassure for no good reason."""
    if answer.status == "answered":
        return ", ".join(answer.answer)
    if answer.status == "failed":
        return "Failed"
    return "Cannot tell"


def certainty(answer: Answer) -> str:
    if answer.validated:
        return f"{answer.confidence:.2f}, {'calibrated' if answer.calibrated else 'uncalibrated'}, validated"
    if answer.image_only.leaning:
        return f"{answer.confidence:.2f}, uncalibrated, not validated"
    return "from the impression" if answer.confidence_source == "the impression" else "from the text"


def warning_signs(result: Result) -> list[str]:
    """Each quote once, with the signs in it."""
    lines = []
    for kind, signs in (("Emergency sign", result.emergency_signs), ("Red flag", result.red_flags)):
        for quote in dict.fromkeys(sign.quote for sign in signs):
            lines.append(f'{kind} ({", ".join(sign.field for sign in signs if sign.quote == quote)}): "{quote}"')
    return lines


def candidate(line: Candidate) -> str:
    return line.name if line.probability is None else f"{line.name} {line.probability:.2f}"


def second_read(result: Result) -> list[tuple[str, list[tuple[str, bool]]]]:
    """Each quote once, with what the image says to it and whether that is a disagreement. An omission has no quote."""
    grouped: dict[str, dict[str, list[str]]] = {}
    for statement in result.statements + result.omissions:
        if statement.image_says == "cannot tell":
            kind = "Cannot tell:"
        elif statement.image_says == statement.text_says:
            kind = "Agrees on"
        else:
            kind = "Suggests" if statement.image_says == "yes" else "Does not suggest"
        grouped.setdefault(statement.quote, {}).setdefault(kind, []).append(statement.finding.replace("_", " "))
    order = ["Suggests", "Does not suggest", "Agrees on", "Cannot tell:"]
    return [
        (quote, [(f"{kind} {', '.join(kinds[kind])}", kind in order[:2]) for kind in order if kind in kinds])
        for quote, kinds in grouped.items()
    ]
