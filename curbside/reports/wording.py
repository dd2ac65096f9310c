"""A result in a clinician's words, the same in the terminal, in a report and on a page."""

import re
from dataclasses import dataclass
from typing import Literal

from curbside.cases.results import Answer, FindingRead, Impression, Record, Result
from curbside.decision.advice import FROM_THE_IMPRESSION, FROM_THE_REASONER
from curbside.decision.findings import LIKELY
from curbside.decision.phrases import capital, fine_percent, listed, percent, with_details
from curbside.decision.prose import OWN_ROW, SECOND_READ

URGENCY = {"routine": "Routine", "review": "Needs review", "emergency": "Emergency"}
# Colour follows these, and each has a sign too. Nothing is ever shown as cleared, so there is no level for that.
Level = Literal["high", "open", "none"]
SIGNS = {"high": "▲", "open": "?", "none": "–"}
_LEVELS: dict[str, Level] = {"likely": "high", "possible": "high", "new": "high", "still there": "high"}
_LEVELS["cannot tell"] = "open"
_NAMES = {"abnormal": "an abnormality", "nodules": "a lung nodule or mass", "cancer": "skin cancer"}
_FROM_AN_AGENT = "the agent"
_CONFLICTS = {"claim": "It disagrees with the image", "pull": "It points away from what the image shows"}
_NO_CLEARANCE = " That does not rule it out."


@dataclass(frozen=True)
class Line:
    """A row of the findings table. `mark` is the number of its boxes on the image."""

    name: str
    read: str
    level: Level
    chance: str
    zone: str = ""
    mark: int | None = None


def title(result: Result) -> str:
    if result.case_id == "case":
        return "Consult"
    return f"Consult {result.case_id}" if result.case_id.startswith("case-") else f"Case {result.case_id}"


def banner(brief: Impression) -> str:
    """The conclusion leads, but never ahead of an emergency."""
    parts = [capital(brief.conclusion or ""), URGENCY[brief.urgency]]
    return " · ".join(filter(None, reversed(parts) if brief.urgency == "emergency" else parts))


def _rows(result: Result) -> list[FindingRead]:
    return result.impression.findings if result.impression else []


def findings(result: Result) -> list[Line]:
    """The specialty's findings, the likeliest first."""
    marks = [mark.finding for mark in result.impression.marks] if result.impression else []
    lines = []
    for row in _rows(result):
        read, mark = row.grade or row.read, marks.index(row.name) + 1 if row.name in marks else None
        level = "open" if row.withheld else _LEVELS.get(read, "none")
        lines.append(Line(capital(row.name), capital(read), level, _chance(row), row.zone, mark))
    return lines


def _chance(row: FindingRead) -> str:
    """A validated reader's, or the very figure that the reasoner gave for a finding of its own."""
    if row.probability is None:
        return ""
    if row.id.startswith(OWN_ROW):
        return f"{percent(row.probability)}, the reasoner's estimate"
    return percent(row.probability) if row.record else ""


def reasons(answer: Answer) -> str:
    whose = "The agent" if answer.confidence_source == _FROM_AN_AGENT else "The reasoner (not validated)"
    return f"{whose}: {answer.reasons}" if answer.reasons else ""


def differential(result: Result) -> str:
    """The diagnoses, which share one distribution and have no grades."""
    findings, validated = {row.name for row in _rows(result)}, any(row.record for row in _rows(result))
    said = []
    for line in result.impression.differential if result.impression else []:
        if not line.written and line.name not in findings:
            chance = percent(line.probability) if validated and line.probability is not None else ""
            said.append(with_details(line.name, chance))
    return f"Differential: {', '.join(said)}." if said else ""


def withheld(result: Result) -> str:
    reasons = list(dict.fromkeys(row.withheld for row in _rows(result) if row.withheld))
    return f"? Not ruled out, however low the chance, since {listed(reasons)}." if reasons else ""


def findings_basis(result: Result) -> str:
    """The scale of the grades, and how far the table can be trusted."""
    brief = result.impression
    if not brief or not (records := [row.record for row in brief.findings if row.record]):
        return "This is the reading of a model that has not been validated." if findings(result) else ""
    low, high = (f"{pick(record.auroc for record in records):.0%}" for pick in (min, max))
    said = _tested(records[0], low if low == high else f"{low} to {high}") + " It cannot rule anything out."
    if not (point := brief.operating_point):
        return said
    missed = fine_percent(1 - point.sensitivity)
    return (
        f"Likely is {LIKELY:.0%} or more, and possible is {percent(point.threshold)} or more. "
        f"About {missed} of the patients who have something get no grade that high. {said}"
    )


def record_sentence(answer: Answer, result: Result) -> str:
    """In the finding's own name, since a "no" to "Is it harmless?" is not a miss."""
    if answer.validated and _is_a_differential(answer):
        return ""  # the findings table has the record
    if not answer.validated or not answer.record:
        return "The model that read this has not been validated." if answer.image_only.leaning else ""
    sentence = _tested(answer.record, f"{answer.record.auroc:.0%}")
    if answer.record.missed is not None:
        names = (_NAMES.get(row.id, row.name) for row in _rows(result) if [row.id] == answer.findings)
        sentence += f" It missed {next(names, 'the finding')} in {answer.record.missed:.0%} of the cases that had it."
    return sentence


def _tested(record: Record, how_often: str) -> str:
    how = "In cross-validation" if "cross-validated" in record.data else "In tests"
    return (
        f"{how} on {record.cases:,} cases ({record.data.partition(',')[0]}), the model told a case with the finding "
        f"from one without it {how_often} of the time. Guessing gives 50%."
    )


def verdict(answer: Answer) -> str:
    """An abstention shows what was read, and never its yes or no. "Cannot tell" means that nothing was read."""
    if answer.status == "failed":
        return "Failed"
    if answer.status == "answered" and not _is_a_differential(answer):
        given = ("\n" if is_prose(answer) else ", ").join(answer.answer)
        return f"{given}, with a safety net" if answer.safety_net else given
    if answer.reasons and answer.reason_code in ("cannot_advise", "no_read"):
        return "Not settled, but the reasoner urges caution"
    if not answer.read:
        return "Cannot tell" if answer.reason_code != "cannot_advise" else "No advice"
    if answer.status == "answered" or answer.reason_code == "unsure":
        return capital(answer.read)
    yes_no = answer.intent == "finding" or answer.leaning in (["yes"], ["no"])
    return f"{'No yes or no' if yes_no else 'Not settled'}. {capital(answer.read)}"


def is_prose(answer: Answer) -> bool:
    written = answer.confidence_source in (FROM_THE_IMPRESSION, FROM_THE_REASONER) and not answer.read
    return written and len(" ".join(answer.answer).split()) > 1


def _is_a_differential(answer: Answer) -> bool:
    """Then its `read` is shown in its place."""
    no_option = not answer.probabilities.keys() >= set(answer.answer)
    open_ended = len(answer.answer) > 1 or answer.confidence_source == FROM_THE_REASONER or no_option
    return answer.intent == "diagnosis" and bool(answer.read) and open_ended


def level(answer: Answer) -> Level:
    if answer.worrying:
        return "high"
    return "none" if answer.status == "answered" or not _is_clinical(answer) else "open"


def certainty(answer: Answer) -> str:
    """The one figure that is shown with an answer."""
    if answer.status != "answered" or answer.safety_net or _is_a_differential(answer):
        return ""
    source = answer.confidence_source
    if source == _FROM_AN_AGENT or (source == FROM_THE_IMPRESSION and is_prose(answer)):
        return ""
    if answer.validated:
        return f"{percent(answer.confidence)} likely"
    if answer.stated_confidence:
        return f"{percent(answer.stated_confidence)} as the reasoner stated it, not validated"
    if answer.image_only.leaning:
        scored = all("likelihood" in vote.basis or "logprobs" in vote.basis for vote in answer.votes if vote.answer)
        return f"{percent(answer.confidence)} by its own estimate, not validated" if scored else "not validated"
    if source == FROM_THE_REASONER:
        return "by the reasoner, not validated"
    return "because of the concerns above" if source == FROM_THE_IMPRESSION else "from the text"


def why(answer: Answer, result: Result) -> str:
    """Why there is no answer, less the quotes that stand elsewhere, or what qualifies the one that there is."""
    if answer.status == "answered":
        # Where a validated reader and the reasoner have both read it, both are shown.
        both = f"{capital(answer.read)}." if SECOND_READ in answer.read and not _is_a_differential(answer) else ""
        uncited = answer.intent == "management" and is_prose(answer) and answer.confidence_source != FROM_THE_IMPRESSION
        parts = [answer.safety_net, both, "It cites no source." if uncited and not answer.citations else ""]
        return " ".join(filter(None, [*parts, answer.next_step and f"Next step: {answer.next_step}"]))
    reason = answer.reason or ""
    quotes = [sign.quote for sign in result.emergency_signs + result.red_flags] + result.claims
    for quote in quotes + [conflict.quote for other in result.answers for conflict in other.conflicts]:
        reason = reason.replace(f': "{quote}"', "")
    reason = re.sub(r" It was measured at .*? is chance\.", "", reason).replace("with this concern: ", "while ")
    next_step = f" Next step: {answer.next_step}" if answer.next_step else ""
    return capital(reason.rstrip(".") + ".") + next_step if reason else ""


def answers(result: Result) -> tuple[list[Answer], list[Answer]]:
    """Those to show, and those to fold away. Of questions that the user did not ask, only a failure is shown."""
    if not result.default_questions:
        return result.answers, []
    ordered = sorted(result.answers, key=lambda answer: (not _is_clinical(answer), list(SIGNS).index(level(answer))))
    shown = [a for a in ordered if a.status == "failed" or (_is_clinical(a) and not findings(result))]
    return shown, [answer for answer in ordered if answer not in shown]


def disagreements(result: Result) -> list[tuple[str, str]]:
    """Each sentence of the note that the image goes against, once, with what the image says.

    An omission has no quote.
    """
    names = {row.id: row.name for row in _rows(result)}
    by_quote: dict[str, dict[str, list[str]]] = {}
    for statement in result.discrepancies + result.omissions:
        verb = "suggests" if statement.image_says == "yes" else "does not suggest"
        name = _NAMES.get(statement.finding) or names.get(statement.finding) or statement.finding.replace("_", " ")
        by_quote.setdefault(statement.quote, {}).setdefault(verb, []).append(name)
    found = {
        quote: f"The image {', and '.join(f'{verb} {_listed(own)}' for verb, own in said.items())}."
        for quote, said in by_quote.items()
    }
    for statement in result.discrepancies:
        if statement.image_says == "no" and not found[statement.quote].endswith(_NO_CLEARANCE):
            found[statement.quote] += _NO_CLEARANCE
    for answer in result.answers:
        for conflict in answer.conflicts:
            found.setdefault(conflict.quote, f"{_CONFLICTS[conflict.kind]}, on “{answer.question}”")
    return list(found.items())


def unchecked(result: Result) -> str:
    """A list of disagreements that is empty must not pass for a confirmed note."""
    disputed = {statement.quote for statement in result.discrepancies}
    quotes = dict.fromkeys(s.quote for s in result.statements if s.image_says == "cannot tell")
    said = " ".join(f"“{quote}”" for quote in quotes if quote not in disputed)
    return f"The image neither confirms nor contradicts: {said}" if said else ""


def changes(result: Result) -> list[tuple[str, Level, str]]:
    """Each finding by the name that it has in the findings table, with how it has changed."""
    names = {row.id: row.name for row in _rows(result)}
    return [
        (capital(names.get(each.finding, each.finding)), _LEVELS.get(each.change, "none"), capital(each.change))
        for each in result.changes
    ]


def limits(result: Result) -> list[str]:
    return list(dict.fromkeys(probe.limits for answer in result.answers for probe in answer.probes if probe.limits))


def _is_clinical(answer: Answer) -> bool:
    return answer.intent not in ("description", "history")


def _listed(names: list[str]) -> str:
    return listed([name for name in names if name != _NAMES["abnormal"]] or names)
