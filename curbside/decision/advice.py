"""Answers that come from the consult as a whole: what to do, a draft, what to ask, and why."""

import re

from curbside.cases.evidence import Opinion, Query
from curbside.cases.results import Impression
from curbside.decision.assessment import Assessment
from curbside.decision.concerns import rank
from curbside.decision.draft import draft
from curbside.decision.next_steps import by_rule
from curbside.decision.phrases import fine_percent, percent, sentences
from curbside.decision.proposal import CLEARS, Proposal
from curbside.text.context import assess
from curbside.text.sentences import split, words
from curbside.text.wellness import tells_of_a_well_patient

# The fixed, uncalibrated confidence of an answer that follows from a rule.
BY_RULE = 0.9
FROM_THE_IMPRESSION, FROM_THE_REASONER = "the impression", "the reasoner's own words"
_MOST_EXPLAINED = 3
_ACTS = words(r"excis\w+|biops\w+|refer\w*|surg\w+|drain\w*|admi[ts]\w*|urgent\w*|emergency|decompress\w+|resect\w+")
_NEEDS = words(r"need\w*|necessary|requir\w+|warrant\w*|indicated|serious\w*|danger\w*|worrying|concerning")
_REFUSES = re.compile(r"no(?:[.,;:]|$)", re.I)
_NEVER_EASED = words(
    r"discharg\w+|(?:go|send|sent)\w*(?: \w+)? home|fly\w*|flight|freez\w+|cryo\w*|burn\w*|wait\w*|delay\w*|skip\w*"
)


def advise(proposal: Proposal, brief: Impression) -> None:
    """Give the answer that the consult holds, if it holds one, and say what it rests on."""
    query, answer, opinion, case = proposal.query, proposal.answer, proposal.opinion, proposal.case
    urging = [c for c in case.concerns if c.refers and rank(c.urgency) >= rank(query.urgency or "review")]
    if query.urgency and query.worrying and urging:
        answer.leaning = query.worrying
        proposal.verdict.remarks += [f"because {urging[0].clause()}", f"next step: {brief.next_step}"]
    elif query.request == "reassure" and _all_agree(query, opinion, case):
        answer.leaning, answer.safety_net = [query.option("yes") or "yes"], case.next_steps.safety_net
        proposal.verdict.remarks += [brief.headline, "the history has no warning sign", answer.safety_net]
    elif opinion and (query.request == "why" or (not query.request and _is_cautious(query, opinion, case))):
        answer.leaning, answer.confidence_source = opinion.answer, FROM_THE_REASONER
        answer.confidence, answer.stated_confidence = opinion.confidence, opinion.confidence or None
    elif query.request == "next_step":
        answer.leaning = [brief.next_step]
        proposal.verdict.remarks.append(brief.summary)
    elif query.request == "draft":
        answer.leaning = [draft(brief, case)]
    elif query.request == "ask":
        answer.leaning = brief.ask or ["The history already touches on each of the usual questions."]
    elif query.request == "why":
        answer.leaning = [sentences(_why(brief, case))]

    answer.needs_review = not answer.leaning or case.urgency != "routine"
    if not answer.leaning:
        answer.reason_code = "cannot_advise"
        answer.reason = f"an image cannot settle what to do, and this is no reassurance. Next step: {by_rule(case)}"
        return
    answer.status, answer.answer = "answered", answer.leaning
    if not answer.confidence_source:
        answer.confidence, answer.confidence_source = BY_RULE, FROM_THE_IMPRESSION
    others = [option for option in query.options if option not in answer.leaning]
    answer.probabilities = dict.fromkeys(others, (1 - answer.confidence) / max(1, len(others)))
    answer.probabilities |= dict.fromkeys(answer.leaning, answer.confidence)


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
    return not case.refers


def _why(brief: Impression, case: Assessment) -> list[str]:
    """The recorded evidence. A probe has no reasons in words, and none are made up for it."""
    parts = [brief.headline]
    for finding in [f for f in case.named if f.raised][:_MOST_EXPLAINED] or case.graded[:1]:
        source, alone = finding.verdict.read.source, percent(finding.blind_chance)
        said = f"from the image alone, {source} put {finding.title} at {alone}"
        said += f", and looked most at the {finding.zone}" if finding.zone else ""
        parts.append(said)
        if percent(finding.chance) != percent(finding.blind_chance):
            parts.append(f"the text moved that to {percent(finding.chance)}")
    if point := brief.operating_point:
        parts.append(
            f"a finding counts as possible from {percent(point.threshold)}, "
            f"which {fine_percent(point.sensitivity)} of the held-out cases that had one reached"
        )
    for concern in case.concerns:
        if concern.kind not in ("present", "open") and concern.reason not in brief.headline:
            parts.append(concern.clause())
    if any(finding.verdict.read.probed for finding in case.graded):
        parts.append("the reader scores patterns that it learnt from labelled images, and cannot name the features")
    return parts
