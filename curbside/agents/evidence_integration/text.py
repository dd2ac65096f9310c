"""Turning what the text says into numbers. These strengths are fixed conventions, and are never called calibrated."""

from collections.abc import Sequence

from curbside.cases.evidence import Query, Stance, TextEvidence
from curbside.cases.results import Finding, Probabilities
from curbside.specialties import Specialty

STATED, HEDGED, SILENT = 0.9, 0.7, 0.8


def stated_read(query: Query, stances: Sequence[Stance]) -> Probabilities:
    """What the text says outright, or nothing. Statements that contradict each other share the probability."""
    named = {
        option: STATED if stance.certain else HEDGED
        for stance in sorted(stances, key=lambda s: s.certain)
        for option in stance.affirms
    }
    denied = {option for stance in stances for option in stance.denies}
    left = [option for option in query.real_options if option not in denied]
    if not named and denied and len(left) == 1:
        named = {left[0]: HEDGED}
    return _spread(query, named) if named else {}


def silent_read(query: Query) -> Probabilities:
    return _spread(query, {query.silent_option: SILENT}) if query.silent_option else {}


def _spread(query: Query, named: Probabilities) -> Probabilities:
    options = query.options or list(named)
    if query.multi:
        return {option: named.get(option, 1 - STATED) for option in options}
    others = len(options) - len(named)
    mass = max(named.values()) if others or len(named) == 1 else 1.0
    return {o: mass * named[o] / sum(named.values()) if o in named else (1 - mass) / others for o in options}


def bearing_facts(query: Query, specialty: Specialty, text: TextEvidence) -> list[Finding]:
    """The history form's values that may move this question."""
    template = specialty.questions.get(query.template or "")
    if template and template.facts is not None:
        return [finding for finding in text.form if finding.field in template.facts]
    return [finding for finding in text.form if specialty.history_form[finding.field].clinical]


def as_context(facts: Sequence[Finding], specialty: Specialty) -> str:
    """Facts in the form's own words. No sentence of the user's gets through, so no claim or instruction can."""
    phrases = []
    for fact in facts:
        kind, name = specialty.history_form[fact.field].kind, fact.field.replace("_", " ")
        by_kind = {"presence": name if fact.value == "yes" else f"no {name}", "category": fact.value}
        phrases.append(by_kind.get(kind, f"{name} {fact.value}"))
    return f"Patient history: {', '.join(phrases)}." if phrases else ""
