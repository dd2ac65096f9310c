"""Answers that come from the consult as a whole: what to do, the differential, a draft, what to ask, and why."""

import re

from curbside.cases.evidence import Opinion, Query
from curbside.cases.results import Answer, Impression
from curbside.decision.assessment import Assessment
from curbside.decision.concerns import URGENCIES
from curbside.decision.draft import draft
from curbside.decision.findings import Screened
from curbside.decision.phrases import percent, sentence
from curbside.decision.withholding import CLEARS
from curbside.text.context import assess
from curbside.text.sentences import split, words
from curbside.text.wellness import tells_of_a_well_patient

# The fixed, uncalibrated confidence of an answer that follows from a rule.
BY_RULE = 0.9
FROM_THE_IMPRESSION, FROM_THE_REASONER = "the impression", "the reasoner's own words"
_IN_A_DIFFERENTIAL = 3
_ACTS = words(r"excis\w+|biops\w+|refer\w*|surg\w+|drain\w*|admi[ts]\w*|urgent\w*|emergency|decompress\w+|resect\w+")
_NEEDS = words(r"need\w*|necessary|requir\w+|warrant\w*|indicated|serious\w*|danger\w*|worrying|concerning")
_REFUSES = re.compile(r"no(?:[.,;:]|$)", re.I)
_NEVER_EASED = words(
    r"discharg\w+|(?:go|send|sent)\w*(?: \w+)? home|fly\w*|flight|freez\w+|cryo\w*|burn\w*|wait\w*|delay\w*|skip\w*"
)


def advise(query: Query, answer: Answer, opinion: Opinion | None, brief: Impression, case: Assessment) -> list[str]:
    """Fill in the answer's leaning, if the consult gives one, and say what it rests on."""
    least = URGENCIES.index(query.urgency or "review")
    urging = [concern for concern in case.concerns if concern.refers and URGENCIES.index(concern.urgency) >= least]
    because = []
    if query.urgency and query.worrying and urging:
        answer.leaning = query.worrying
        has = f"{urging[0].source} has " if urging[0].kind == "sign" else ""
        because = [f"because {has}{urging[0].reason}", f"next step: {brief.next_step}"]
    elif query.request == "reassure" and _all_agree(query, opinion, case):
        answer.leaning, answer.safety_net = [query.option("yes") or "yes"], case.next_steps.safety_net
        because = [brief.headline, "the history has no warning sign", answer.safety_net]
    elif opinion and (query.request == "why" or (not query.request and _is_cautious(query, opinion, case))):
        answer.leaning, answer.confidence, answer.confidence_source = (
            opinion.answer,
            opinion.confidence,
            FROM_THE_REASONER,
        )
        answer.stated_confidence = opinion.confidence or None
    elif query.request == "next_step":
        answer.leaning, because = [brief.next_step], [brief.summary]
    elif query.request == "draft":
        answer.leaning = [draft(brief, case)]
    elif query.request == "ask":
        answer.leaning = brief.ask or ["The history already touches on each of the usual questions."]
    elif query.request == "why":
        answer.leaning = [" ".join(map(sentence, _why(brief, case)))]
    if answer.leaning and not answer.confidence_source:
        answer.confidence, answer.confidence_source = BY_RULE, FROM_THE_IMPRESSION
    if answer.leaning:
        others = [option for option in query.options if option not in answer.leaning]
        answer.probabilities = dict.fromkeys(others, (1 - answer.confidence) / max(1, len(others)))
        answer.probabilities |= dict.fromkeys(answer.leaning, answer.confidence)
    return because


def differential(case: Assessment) -> list[str]:
    """The likeliest first. Among diagnoses, one that must not be missed is always named."""
    if diagnosis := case.diagnosis:
        chances = diagnosis.verdict.probabilities
        ranked = sorted(chances, key=lambda name: -chances[name])
        gravest = [name for name in ranked if name in diagnosis.template.worrying][:1]
        return list(dict.fromkeys(ranked[:_IN_A_DIFFERENTIAL] + gravest))
    if not any(finding.raised for finding in case.graded):
        return []
    return [f.title for place, f in enumerate(case.named or case.graded) if f.raised or place < _IN_A_DIFFERENTIAL]


def both_differentials(case: Assessment) -> str:
    """The reasoner's, and a validated reader's beside it where that has something to say."""
    parts = [f"by the reasoner: {'; '.join(line.name for line in case.suggested)}"]
    diagnosis = case.diagnosis
    if diagnosis:
        validated = diagnosis.verdict.validated and not case.having("outside")
    else:
        validated = any(finding.raised and finding.verdict.validated for finding in case.named)
    if validated:
        parts.append(f"By the validated reader: {in_words(differential(case), case)}")
    return ". ".join(parts)


def in_words(names: list[str], case: Assessment) -> str:
    """Findings with their grades, or diagnoses, each with its chance where a validated reader gave it."""
    by_title, said = {finding.title: finding for finding in case.graded}, []
    for name in names:
        if finding := by_title.get(name):
            said.append(f"{name}: {finding.grade}{_chance(finding, finding.chance)}")
        elif diagnosis := case.diagnosis:
            said.append(f"{name}{_chance(diagnosis, diagnosis.verdict.probabilities[name])}")
    return "; ".join(said)


def _chance(finding: Screened, chance: float) -> str:
    return f" ({percent(chance)})" if finding.verdict.validated else ""


def _all_agree(query: Query, opinion: Opinion | None, case: Assessment) -> bool:
    """A case is routine only by a validated reader. A history that is absent or not understood is no agreement."""
    well = tells_of_a_well_patient(case.ledger.history, case.ledger.facts, case.specialty)
    asked_a_reasoner = bool(case.config.writer("reasoning"))
    agrees = opinion.answer == [query.option("yes")] if opinion else not asked_a_reasoner
    return not case.concerns and well and agrees


def _is_cautious(query: Query, opinion: Opinion, case: Assessment) -> bool:
    """Advice to escalate always stands. Where no rule knows which way it goes, the reasoner's word is taken."""
    if query.worrying:
        return set(opinion.answer) <= set(query.worrying)
    said = " ".join(opinion.answer)
    proposes_care = _ACTS.search(query.text) or _NEEDS.search(query.text)
    if _REFUSES.match(said) and opinion.direction == "more care" and not proposes_care:
        return True
    eases = _NEVER_EASED.search(query.text) or CLEARS.search(query.text) or case.urgency == "emergency"
    if query.options:
        return query.yes_no and not _REFUSES.match(said) and opinion.direction == "more care" and not eases
    if any(assess(line.text, *act.span()).holds for line in split(said) for act in _ACTS.finditer(line.text)):
        return True
    if _NEVER_EASED.search(query.text) or _NEVER_EASED.search(said):
        return False
    if opinion.direction in ("more care", "neither") and not eases:
        return True
    return not any(concern.refers for concern in case.concerns)


def _why(brief: Impression, case: Assessment) -> list[str]:
    """The recorded evidence. A probe has no reasons in words, and none are made up for it."""
    parts = [brief.headline]
    for finding in [f for f in case.named if f.raised][:_IN_A_DIFFERENTIAL] or case.graded[:1]:
        source, alone = finding.verdict.read.source, percent(finding.blind_chance)
        said = f"from the image alone, {source} put {finding.title} at {alone}"
        said += f", and looked most at the {finding.zone}" if finding.zone else ""
        parts.append(said)
        if percent(finding.chance) != percent(finding.blind_chance):
            parts.append(f"the text moved that to {percent(finding.chance)}")
    if point := brief.operating_point:
        parts.append(
            f"a finding counts as possible from {percent(point.threshold)}, "
            f"which {point.sensitivity:.1%} of the held-out cases that had one reached".replace(".0%", "%")
        )
    for concern in case.concerns:
        if concern.kind not in ("present", "open") and concern.reason not in brief.headline:
            parts.append(f"{concern.source} has {concern.reason}" if concern.kind == "sign" else concern.reason)
    if any(finding.verdict.read.probed for finding in case.graded):
        parts.append("the reader scores patterns that it learnt from labelled images, and cannot name the features")
    return parts
