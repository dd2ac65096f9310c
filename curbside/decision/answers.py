"""The answer to one question: given, unless a rule withholds it."""

from curbside.cases.evidence import Opinion
from curbside.cases.results import Answer, Citation, Impression
from curbside.decision import advice, differential, prose
from curbside.decision.explanation import explain
from curbside.decision.phrases import sentences
from curbside.decision.proposal import Proposal
from curbside.decision.weighing import Weighed
from curbside.decision.withholding import DIFFERENTIAL_RULES, RULES, SUGGESTION_RULES, Rule


def answer_to(proposal: Proposal, brief: Impression) -> Answer:
    asked, query, answer, case = proposal.asked, proposal.query, proposal.answer, proposal.case
    if query.intent == "management" or query.request in ("draft", "why"):
        advice.advise(proposal, brief)
    elif asked.asks_for_a_differential and case.suggested:
        _by_suggestions(proposal)
    elif proposal.verdict.read.error and not proposal.verdict.probabilities:
        answer.status, answer.reason = "failed", proposal.verdict.read.error
    elif query.asks_for_a_differential and query.subjects:
        _by_differential(proposal, brief)
    else:
        _by_read(proposal)
    if proposal.opinion and query.request not in ("draft", "next_step", "ask"):  # those have its words already
        _add_reasons(answer, proposal.opinion, closed=bool(asked.options) and not asked.asks_for_a_differential)
    if answer.answer and query.intent in ("finding", "other") and proposal.may_reassure:
        answer.safety_net = sentences([concern.reason for concern in case.having("caveat")])
    if answer.answer and query.clinical:
        among_several = query.multi and bool(set(answer.answer) & set(query.worrying))
        answer.worrying = among_several or (answer.leaning == answer.answer[:1] and proposal.worries)
    answer.needs_review |= answer.conflict
    answer.explanation = explain(proposal)
    return answer


def _by_suggestions(proposal: Proposal) -> None:
    answer, names = proposal.answer, [line.name for line in proposal.case.suggested]
    answer.leaning = answer.leaning or names[:1]
    _settle(proposal, SUGGESTION_RULES, names)
    answer.read = differential.by_both(proposal.case)
    answer.validated, answer.confidence_source = False, advice.FROM_THE_REASONER


def _by_differential(proposal: Proposal, brief: Impression) -> None:
    case, names = proposal.case, differential.leading_names(proposal.case)
    _settle(proposal, DIFFERENTIAL_RULES, names or ["nothing seen"])
    nothing_seen = brief.headline.rstrip(".") if brief.conclusion == "nothing seen" else ""
    proposal.answer.read = _read(proposal) if case.diagnosis else differential.in_words(names, case) or nothing_seen


def _by_read(proposal: Proposal) -> None:
    answer, verdict = proposal.answer, proposal.verdict
    _settle(proposal, RULES, answer.leaning)
    answer.read = ". ".join(filter(None, [_read(proposal), prose.second_read(proposal.case, answer.findings)]))
    if not answer.answer and not answer.read and answer.reason_code != "wrong_kind_of_image":
        answer.read = prose.withheld_read(answer, verdict)
    if verdict.read.written and set(answer.leaning) == set(answer.image_only.leaning) and not verdict.validated:
        answer.stated_confidence = verdict.read.stated
        answer.confidence = verdict.read.stated or answer.confidence


def _settle(proposal: Proposal, rules: list[Rule], given: list[str]) -> None:
    """The answer is given unless a rule withholds it."""
    answer, verdict = proposal.answer, proposal.verdict
    for rule in rules:
        if reason := rule.reason(proposal):
            answer.reason, answer.reason_code, answer.needs_review = reason, rule.code, rule.review
            break
    else:
        answer.status, answer.answer = "answered", given
    # A passage on a harmless condition would reassure, beside an answer that was withheld.
    if answer.answer or not proposal.query.clinical or set(verdict.leaning) <= set(verdict.query.worrying):
        answer.citations = _citations(verdict)


def _read(proposal: Proposal) -> str:
    """What the image shows of the findings that the question names, in words that no polarity can reverse."""
    case, query = proposal.case, proposal.query
    if case.ledger.mismatch:
        return ""
    if not (diagnosis := case.diagnosis) or diagnosis.name not in proposal.answer.findings:
        return differential.in_words([f.title for f in case.graded if f.name in proposal.answer.findings], case)
    names = differential.leading_names(case) if query.intent == "diagnosis" else min(query.meaning.values(), key=len)
    if case.having("out_of_scope"):
        names = [name for name in names if name in diagnosis.template.worrying]
    whole = [finding.title for finding in case.graded if finding.name == diagnosis.template.part_of]
    parts = [differential.in_words(names, case), differential.in_words(whole, case).capitalize()]
    return ". ".join(filter(None, parts))


def _citations(verdict: Weighed) -> list[Citation]:
    """Only a passage about what was read bears on the answer."""
    literature = verdict.entry.literature
    if not verdict.may_answer:
        return []
    return [c for c in literature.citations if set(literature.describes.get(c.passage_id, [])) & set(verdict.leaning)]


def _add_reasons(answer: Answer, opinion: Opinion, closed: bool) -> None:
    """Its words are shown for the answer or read that they argue for, where readers differ, or if they caution."""
    agrees = not closed or set(opinion.answer) == set(answer.leaning)
    shown = answer.answer or (answer.read and answer.intent != "management")
    cautions = answer.reason_code in ("cannot_advise", "no_read") and opinion.direction == "more care"
    if (shown and agrees) or cautions or answer.reason_code in ("unsure", "readers_differ"):
        more = [] if closed or answer.answer == opinion.answer else opinion.answer
        answer.reasons = sentences([*more, opinion.explanation.strip()])
        answer.citations = opinion.citations or answer.citations
        answer.uncertainty_factors, answer.counterfactual = opinion.uncertainty_factors, opinion.counterfactual
