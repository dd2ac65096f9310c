"""A result in a clinician's words, the same in the terminal, in a report and on a page."""

import re
from dataclasses import dataclass
from typing import Literal

from curbside.cases.results import Answer, Record, Result

URGENCY = {"routine": "Routine", "review": "Needs review", "emergency": "Emergency"}
# Colour follows these, and each has a sign too. Nothing is ever shown as cleared, so there is no level for that.
Concern = Literal["high", "open", "none"]
SIGNS = {"high": "▲", "open": "?", "none": "–"}
_READS: dict[str, Concern] = {"likely": "high", "possible": "high", "cannot tell": "open", "not seen": "none"}
_NAMES = {"abnormal": "an abnormality", "nodules": "a lung nodule or mass", "cancer": "skin cancer"}
_SLIGHT = 0.15
_NO_CLEARANCE = " That does not rule it out."


@dataclass(frozen=True)
class Line:
    """A row of the findings table. `mark` is the number of its boxes on the image."""

    name: str
    read: str
    concern: Concern
    chance: str
    zone: str = ""
    mark: int | None = None


def title(result: Result) -> str:
    return "Consult" if result.case_id == "case" else f"Case {result.case_id}"


def subject(result: Result) -> str:
    return ", ".join(filter(None, [result.specialty, result.region]))


def percent(share: float) -> str:
    """No reader has earned a 0% or a 100%."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def findings(result: Result) -> list[Line]:
    """The specialty's findings, and then whatever else is in the differential."""
    if not (brief := result.impression):
        return []
    marks = {mark.finding: number for number, mark in enumerate(brief.marks, 1)}
    lines = [
        Line(
            _capital(row.name),
            _capital(row.read),
            _READS[row.read],
            percent(row.probability) if row.probability is not None and row.record else "",
            row.zone,
            marks.get(row.name),
        )
        for row in brief.findings
    ]
    others = [line for line in brief.differential if all(line.name != row.name for row in brief.findings)]
    for place, line in enumerate(others):
        chance = "" if line.probability is None else percent(line.probability)
        if line.probability is None:
            lines.append(Line(_capital(line.name), "Not excluded", "open", chance))
        elif place and line.probability < _SLIGHT:
            lines.append(Line(_capital(line.name), "Less likely", "none", chance))
        else:
            lines.append(Line(_capital(line.name), "Possible" if place else "Likeliest", "open", chance))
    return lines


def findings_basis(result: Result) -> str:
    """How far the table can be trusted, and why it has gaps."""
    rows = result.impression.findings if result.impression else []
    if not (records := [row.record for row in rows if row.record]):
        return "This is the reading of a model that has not been validated." if findings(result) else ""
    low, high = (f"{pick(record.auroc for record in records):.0%}" for pick in (min, max))
    said = _tested(records[0], low if low == high else f"{low} to {high}") + " It cannot rule anything out."
    if any(row.probability is None for row in rows):
        return f"{said} Low chances are withheld, since the text or the image gives cause for concern."
    if {"not seen", "cannot tell"} <= {row.read for row in rows}:
        return f"{said} Each finding has its own limit for “not seen”."
    return said


def record_sentence(answer: Answer) -> str:
    if not answer.validated or not answer.record:
        return "The model that read this has not been validated." if answer.image_only.leaning else ""
    sentence = _tested(answer.record, f"{answer.record.auroc:.0%}")
    if answer.record.missed is not None:
        sentence += f" It said “no” to {answer.record.missed:.0%} of the cases that had it."
    return sentence


def _tested(record: Record, how_often: str) -> str:
    how = "In cross-validation" if "cross-validated" in record.data else "In tests"
    return (
        f"{how} on {record.cases:,} cases ({record.data.partition(',')[0]}), the model told a case with the finding "
        f"from one without it {how_often} of the time. Guessing gives 50%."
    )


def verdict(answer: Answer) -> str:
    """An abstention is shown without its leaning, which could reassure for no good reason."""
    if answer.status == "answered":
        return ", ".join(answer.answer)
    return "Failed" if answer.status == "failed" else "Cannot tell"


def concern(answer: Answer) -> Concern:
    if answer.worrying:
        return "high"
    return "none" if answer.status == "answered" or not _is_clinical(answer) else "open"


def certainty(answer: Answer) -> str:
    """The one figure that is shown with an answer."""
    if answer.status != "answered":
        return ""
    if answer.validated:
        return f"{percent(answer.confidence)} likely"
    if answer.image_only.leaning:
        return f"{percent(answer.confidence)} by its own estimate, not validated"
    return "because of the concerns above" if answer.confidence_source == "the impression" else "from the text"


def why(answer: Answer, result: Result) -> str:
    """Why there is no answer, less the quotes that stand elsewhere."""
    if answer.status == "answered":
        return ""
    reason = answer.reason or ""
    quotes = [sign.quote for sign in result.emergency_signs + result.red_flags] + result.claims
    for quote in quotes + [conflict.quote for other in result.answers for conflict in other.conflicts]:
        reason = reason.replace(f': "{quote}"', "")
    reason = re.sub(r" It was measured at .*? is chance\.", "", reason).replace("with this concern: ", "while ")
    return _capital(reason.rstrip(".") + ".") if reason else ""


def answers(result: Result) -> tuple[list[Answer], list[Answer]]:
    """Those to show, and those to fold away. Of questions that the user did not ask, only a failure is shown."""
    if not result.default_questions:
        return result.answers, []
    ordered = sorted(result.answers, key=lambda answer: (not _is_clinical(answer), list(SIGNS).index(concern(answer))))
    shown = [a for a in ordered if a.status == "failed" or (_is_clinical(a) and not findings(result))]
    return shown, [answer for answer in ordered if answer not in shown]


def disagreements(result: Result) -> list[tuple[str, str]]:
    """Each sentence of the note that the image goes against, once, with what the image says.

    An omission has no quote.
    """
    names = {row.id: row.name for row in result.impression.findings} if result.impression else {}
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
            said = (
                "It disagrees with the image"
                if conflict.kind == "claim"
                else "It points away from what the image shows"
            )
            found.setdefault(conflict.quote, f"{said}, on “{answer.question}”")
    return list(found.items())


def unchecked(result: Result) -> str:
    """A list of disagreements that is empty must not pass for a confirmed note."""
    disputed = {statement.quote for statement in result.discrepancies}
    quotes = dict.fromkeys(s.quote for s in result.statements if s.image_says == "cannot tell")
    said = " ".join(f"“{quote}”" for quote in quotes if quote not in disputed)
    return f"The image neither confirms nor contradicts: {said}" if said else ""


def changes(result: Result) -> list[tuple[str, Concern, str]]:
    """Each finding by the name that it has in the findings table, with how it has changed."""
    names = {row.id: row.name for row in result.impression.findings} if result.impression else {}
    levels: dict[str, Concern] = {"new": "high", "still there": "high", "cannot tell": "open"}
    return [
        (_capital(names.get(each.finding, each.finding)), levels.get(each.change, "none"), _capital(each.change))
        for each in result.changes
    ]


def warning_signs(result: Result) -> str:
    """Their names. The words themselves are marked in the history."""
    names = dict.fromkeys(sign.field for sign in result.emergency_signs + result.red_flags)
    return f"Warning signs: {'; '.join(names)}." if names else ""


def limits(result: Result) -> list[str]:
    return list(dict.fromkeys(probe.limits for answer in result.answers for probe in answer.probes if probe.limits))


def _is_clinical(answer: Answer) -> bool:
    return answer.intent not in ("description", "history")


def _listed(names: list[str]) -> str:
    names = [name for name in names if name != _NAMES["abnormal"]] or names
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
