"""A result in a clinician's words, the same in the terminal, in a report and on a page."""

import re
from dataclasses import dataclass
from typing import Literal

from curbside.cases.results import Answer, FindingRead, Impression, Record, Result
from curbside.decision.findings import LIKELY
from curbside.decision.phrases import listed, percent

URGENCY = {"routine": "Routine", "review": "Needs review", "emergency": "Emergency"}
# Colour follows these, and each has a sign too. Nothing is ever shown as cleared, so there is no level for that.
Concern = Literal["high", "open", "none"]
SIGNS = {"high": "▲", "open": "?", "none": "–"}
_READS: dict[str, Concern] = {"likely": "high", "possible": "high", "cannot tell": "open"}
_READS |= {"unlikely": "none", "not seen": "none"}
_NAMES = {"abnormal": "an abnormality", "nodules": "a lung nodule or mass", "cancer": "skin cancer"}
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
    if result.case_id == "case":
        return "Consult"
    return f"Consult {result.case_id}" if result.case_id.startswith("case-") else f"Case {result.case_id}"


def subject(result: Result) -> str:
    return ", ".join(filter(None, [result.specialty, result.region]))


def banner(brief: Impression) -> str:
    """The conclusion leads, but never ahead of an emergency."""
    parts = [_capital(brief.conclusion or ""), URGENCY[brief.urgency]]
    return " · ".join(filter(None, reversed(parts) if brief.urgency == "emergency" else parts))


def opening(brief: Impression) -> tuple[str, str]:
    """The summary up to the end of its headline, and the rest."""
    before, headline, after = brief.summary.partition(brief.headline) if brief.headline else ("", "", brief.summary)
    return before + headline, after.strip()


def findings(result: Result) -> list[Line]:
    """The specialty's findings, the likeliest first."""
    if not (brief := result.impression):
        return []
    marks = {mark.finding: number for number, mark in enumerate(brief.marks, 1)}
    return [
        Line(
            _capital(row.name),
            _capital(row.grade or row.read),
            _READS[row.grade or row.read] if not row.withheld else "open",
            _chance(row),
            row.zone,
            marks.get(row.name),
        )
        for row in brief.findings
    ]


def _chance(row: FindingRead) -> str:
    """A validated reader's, or the very figure that the reasoner gave for a finding of its own."""
    if row.probability is None:
        return ""
    if row.id.startswith("reasoner:"):
        return f"{percent(row.probability)}, the reasoner's estimate"
    return percent(row.probability) if row.record else ""


def suggested(result: Result) -> list[str]:
    """The reasoner's differential, each line with its reason."""
    lines = result.impression.differential if result.impression else []
    return [f"{_capital(line.name)}: {line.why}" if line.why else _capital(line.name) for line in lines if line.written]


def reasons(answer: Answer) -> str:
    whose = "The agent" if answer.confidence_source == "the agent" else "The reasoner (not validated)"
    return f"{whose}: {answer.reasons}" if answer.reasons else ""


def differential(result: Result) -> str:
    """The diagnoses, which share one distribution and have no grades."""
    brief = result.impression
    others = (
        [line for line in brief.differential if all(line.name != row.name for row in brief.findings)] if brief else []
    )
    others = [line for line in others if not line.written]
    validated = bool(brief and any(row.record for row in brief.findings))
    said = [
        f"{c.name} ({percent(c.probability)})" if c.probability is not None and validated else c.name for c in others
    ]
    return f"Differential: {', '.join(said)}." if said else ""


def withheld(result: Result) -> str:
    rows = result.impression.findings if result.impression else []
    reasons = list(dict.fromkeys(row.withheld for row in rows if row.withheld))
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
    missed = f"{1 - point.sensitivity:.1%}".replace(".0%", "%")
    return (
        f"Likely is {LIKELY:.0%} or more, and possible is {percent(point.threshold)} or more. "
        f"About {missed} of the patients who have something get no grade that high. {said}"
    )


def record_sentence(answer: Answer, result: Result | None = None) -> str:
    """In the finding's own name, since a "no" to "Is it harmless?" is not a miss."""
    if answer.validated and answer.read and _is_a_differential(answer):
        return ""  # the findings table has the record
    if not answer.validated or not answer.record:
        return "The model that read this has not been validated." if answer.image_only.leaning else ""
    sentence = _tested(answer.record, f"{answer.record.auroc:.0%}")
    if answer.record.missed is not None:
        rows = result.impression.findings if result and result.impression else []
        names = [_NAMES.get(row.id, row.name) for row in rows if [row.id] == answer.findings]
        sentence += (
            f" It missed {names[0] if names else 'the finding'} in {answer.record.missed:.0%} of the cases that had it."
        )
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
    if answer.status == "answered" and not (answer.read and _is_a_differential(answer)):
        return ("\n" if is_prose(answer) else ", ").join(answer.answer) + (
            ", with a safety net" * bool(answer.safety_net)
        )
    if answer.reasons and answer.reason_code in ("cannot_advise", "no_read"):
        return "Not settled, but the reasoner urges caution"
    if not answer.read:
        return "Cannot tell" if answer.reason_code != "cannot_advise" else "No advice"
    if answer.status == "answered" or answer.reason_code == "unsure":
        return _capital(answer.read)
    return (
        f"No yes or no. {_capital(answer.read)}"
        if answer.intent == "finding" or answer.leaning in (["yes"], ["no"])
        else f"Not settled. {_capital(answer.read)}"
    )


def is_prose(answer: Answer) -> bool:
    written = answer.confidence_source in ("the impression", "the reasoner's own words") and not answer.read
    return written and len(" ".join(answer.answer).split()) > 1


def _is_a_differential(answer: Answer) -> bool:
    return answer.intent == "diagnosis" and (
        len(answer.answer) > 1
        or answer.confidence_source == "the reasoner's own words"
        or not answer.probabilities.keys() >= set(answer.answer)
    )


def concern(answer: Answer) -> Concern:
    if answer.worrying:
        return "high"
    return "none" if answer.status == "answered" or not _is_clinical(answer) else "open"


def certainty(answer: Answer) -> str:
    """The one figure that is shown with an answer."""
    if (
        answer.status != "answered"
        or (answer.confidence_source == "the impression" and is_prose(answer))
        or answer.safety_net
        or answer.confidence_source == "the agent"
        or (answer.read and _is_a_differential(answer))
    ):
        return ""
    if answer.validated:
        return f"{percent(answer.confidence)} likely"
    if answer.stated_confidence:
        return f"{percent(answer.stated_confidence)} as the reasoner stated it, not validated"
    if answer.image_only.leaning:
        scored = all("likelihood" in vote.basis or "logprobs" in vote.basis for vote in answer.votes if vote.answer)
        return f"{percent(answer.confidence)} by its own estimate, not validated" if scored else "not validated"
    if answer.confidence_source == "the reasoner's own words":
        return "by the reasoner, not validated"
    return "because of the concerns above" if answer.confidence_source == "the impression" else "from the text"


def why(answer: Answer, result: Result) -> str:
    """Why there is no answer, less the quotes that stand elsewhere, or what qualifies the one that there is."""
    if answer.status == "answered":
        # Where a validated reader and the reasoner have both read it, both are shown.
        both = f"{_capital(answer.read)}." if "The reasoner" in answer.read and not _is_a_differential(answer) else ""
        uncited = answer.intent == "management" and is_prose(answer) and answer.confidence_source != "the impression"
        parts = [answer.safety_net, both, "It cites no source." if uncited and not answer.citations else ""]
        return " ".join(filter(None, [*parts, answer.next_step and f"Next step: {answer.next_step}"]))
    reason = answer.reason or ""
    quotes = [sign.quote for sign in result.emergency_signs + result.red_flags] + result.claims
    for quote in quotes + [conflict.quote for other in result.answers for conflict in other.conflicts]:
        reason = reason.replace(f': "{quote}"', "")
    reason = re.sub(r" It was measured at .*? is chance\.", "", reason).replace("with this concern: ", "while ")
    next_step = f" Next step: {answer.next_step}" if answer.next_step else ""
    return _capital(reason.rstrip(".") + ".") + next_step if reason else ""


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
    return listed([name for name in names if name != _NAMES["abnormal"]] or names)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
