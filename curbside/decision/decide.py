"""The one function that decides."""

from pydantic import BaseModel

from curbside.cases.evidence import Opinion, Query
from curbside.cases.results import Answer, Change, Citation, Impression, Statement
from curbside.config import Config
from curbside.decision import advice, prose
from curbside.decision.assessment import Assessment
from curbside.decision.comparison import compare
from curbside.decision.draft import draft
from curbside.decision.explanation import explain
from curbside.decision.impression import impression
from curbside.decision.ledger import Entry, Ledger
from curbside.decision.phrases import sentence
from curbside.decision.second_read import SecondRead
from curbside.decision.sightings import disputed, second_verdict
from curbside.decision.translation import reading_of
from curbside.decision.weighing import Weighed, weigh
from curbside.decision.withholding import DIFFERENTIAL_RULES, RULES, SUGGESTION_RULES, Proposal, Rule
from curbside.specialties import Specialty


class Withheld(BaseModel):
    """The rule that fired on a question, and the answer that it set aside."""

    question_id: str
    code: str
    set_aside: list[str]


class Decision(BaseModel):
    """`sources` give, for each question, the id of the entry that its answer rests on.

    The `disputed` entries deserve a second look.
    """

    withheld: list[Withheld] = []
    answers: list[Answer]
    impression: Impression
    draft: str = ""
    sources: dict[str, str]
    disputed: list[str] = []
    warnings: list[str] = []
    statements: list[Statement] = []
    discrepancies: list[Statement] = []
    omissions: list[Statement] = []
    changes: list[Change] = []


def decide(ledger: Ledger, specialty: Specialty, config: Config) -> Decision:
    """A pure function: the same ledger always gives the same answers and impression."""
    case = Assessment.of(ledger, specialty, config)
    second = SecondRead.of(case)
    brief = impression(case, second)
    answers, sources = [], {}
    for asked in ledger.questions:
        if asked.intent == "comparison":
            answers.append(compare(asked, second.changes, case))
            sources[asked.id] = asked.id
            continue
        query, verdict = _choose(asked, case)
        answers.append(_answer(asked, query, _better(verdict, case), brief, case))
        sources[asked.id] = verdict.query.id
    for asked, answer in zip(ledger.questions, answers, strict=True):
        answer.intents = asked.intents or [asked.intent]
        if "management" in answer.intents[1:]:  # a reasoner's plan is in its reasons, if they are shown
            answer.next_step = brief.next_step.partition(f" {prose.MARK}")[0] if answer.reasons else brief.next_step
    return Decision(
        withheld=[
            Withheld(question_id=a.question_id, code=a.reason_code, set_aside=a.leaning)
            for a in answers
            if a.reason_code
        ],
        answers=answers,
        impression=brief,
        draft=draft(brief, case),
        sources=sources,
        disputed=disputed(list(case.findings.values()), case.verdicts, config) if config.reflection else [],
        warnings=[f"The audit set aside the reasoner's words, since {case.fault}."] if case.fault else [],
        statements=second.statements,
        discrepancies=second.discrepancies,
        omissions=second.omissions,
        changes=second.changes,
    )


def _choose(query: Query, case: Assessment) -> tuple[Query, Weighed]:
    """The question as it was read, and the verdict that answers it."""
    worded = case.verdicts.get(query.id)
    subjects = [case.verdicts[name] for name in query.subjects if name in case.verdicts]
    if not subjects:
        verdict = worded or weigh(Entry(query=query), case.config)
        return query.closed_by(verdict.entry.blind), verdict
    # A whole that no reader knows is still there if one of its parts is.
    unread = {verdict.query.template for verdict in subjects if not verdict.probabilities}
    subjects += [
        f.verdict for f in case.named if f.template.part_of in unread and f.grade == "likely" and query.meaning
    ]
    # Of several findings, any one is enough, so the most worrying speaks for them all.
    subject = max(subjects, key=lambda verdict: _gravity(verdict, case))
    if worded and (worded.probabilities or worded.read.error):
        # A side or a size is asked as worded only once the finding itself is seen.
        narrows = query.intent == "finding" and not worded.read.probed
        narrows = narrows and bool(query.detail or (query.doubt and not worded.read.written))
        if not narrows or _gravity(subject, case)[0] == 2:
            return worded.query, worded
    if not query.meaning:  # "What does it show?" is answered by the name of a finding
        name = case.specialty.questions[subject.query.template or ""].finding or ""
        meaning = {name: ["yes"], f"no {name}": ["no"]}
        query = query.model_copy(update={"options": list(meaning), "meaning": meaning, "worrying": [name]})
    return query, subject


def _better(verdict: Weighed, case: Assessment) -> Weighed:
    """The reasoner answers where it is sure and the probe is not, or where its adopted record is the better one.

    The rules still withhold its "no" on a finding that the probe has raised.
    """
    second, finding = second_verdict(verdict, case.config), case.findings.get(verdict.query.template or "")
    if not (second and finding and finding.grade) or (second.leaning == ["no"] and finding.raised):
        return verdict
    own, its = verdict.read.record, second.read.record
    if finding.state == "open" or (second.validated and own and its and its.low > own.low):
        return weigh(verdict.entry.model_copy(update={"blind": second.read, "shifts": [], "told": None}), case.config)
    return verdict


def _gravity(verdict: Weighed, case: Assessment) -> tuple[int, float]:
    finding = case.findings.get(verdict.query.template or "")
    state = ["absent", "open", "present"].index(finding.state) if finding else 1
    return state, sum(verdict.probabilities.get(label, 0) for label in verdict.query.worrying)


def _answer(asked: Query, query: Query, verdict: Weighed, brief: Impression, case: Assessment) -> Answer:
    answer = reading_of(query, verdict)
    subjects = [case.verdicts[name].query.template for name in query.subjects if name in case.verdicts]
    answer.findings = [name for name in subjects if name]
    candidate = Proposal(query, verdict, answer, case)
    opinion = None if case.fault else case.ledger.opinions.get(asked.id) or verdict.entry.opinion
    if query.intent == "management" or query.request in ("draft", "why"):
        verdict.remarks += advice.advise(query, answer, opinion, brief, case)
        if answer.leaning:
            answer.status, answer.answer = "answered", answer.leaning
        else:
            answer.reason_code = "cannot_advise"
            step = brief.next_step.partition(f" {prose.MARK}")[0]
            answer.reason = f"an image cannot settle what to do, and this is no reassurance. Next step: {step}"
        answer.needs_review = not answer.answer or case.urgency != "routine"
    elif asked.asks_for_a_differential and case.suggested:
        answer.leaning = answer.leaning or [case.suggested[0].name]
        _settle(candidate, SUGGESTION_RULES, [line.name for line in case.suggested])
        answer.read = advice.both_differentials(case)
        answer.validated, answer.confidence_source = False, advice.FROM_THE_REASONER
    elif verdict.read.error and not verdict.probabilities:
        answer.status, answer.reason = "failed", verdict.read.error
    elif query.asks_for_a_differential and query.subjects:
        names = advice.differential(case)
        _settle(candidate, DIFFERENTIAL_RULES, names or ["nothing seen"])
        answer.read = _read(candidate) if case.diagnosis else advice.in_words(names, case) or _nothing_seen(brief)
    else:
        _settle(candidate, RULES, answer.leaning)
        answer.read = ". ".join(filter(None, [_read(candidate), prose.second_read(case, answer.findings)]))
        if not answer.answer and not answer.read and answer.reason_code != "wrong_kind_of_image":
            answer.read = prose.withheld_read(answer, verdict)
        if verdict.read.written and set(answer.leaning) == set(answer.image_only.leaning) and not verdict.validated:
            answer.stated_confidence = verdict.read.stated
            answer.confidence = verdict.read.stated or answer.confidence
    if opinion and query.request not in ("draft", "next_step", "ask"):  # those have the reasoner's words already
        _add_reasons(answer, opinion, bool(asked.options) and not asked.asks_for_a_differential)
    if answer.answer and query.intent in ("finding", "other") and candidate.may_reassure:
        answer.safety_net = " ".join(sentence(concern.reason) for concern in case.having("caveat"))
    answer.needs_review |= answer.conflict
    answer.worrying = bool(
        query.clinical and answer.answer and answer.leaning == answer.answer[:1] and candidate.worries
    )
    answer.worrying |= query.clinical and query.multi and bool(set(answer.answer) & set(query.worrying))
    finding = candidate.finding if query.subjects else None
    others = [
        case.findings[name] for name in answer.findings if finding and name in case.findings.keys() - {finding.name}
    ]
    answer.explanation = explain(answer, query, verdict, finding, others, case.config)
    return answer


def _add_reasons(answer: Answer, opinion: Opinion, closed: bool) -> None:
    """Its words are shown for the answer or read that they argue for, where readers differ, or if they caution."""
    agrees = not closed or set(opinion.answer) == set(answer.leaning)
    shown = answer.answer or (answer.read and answer.intent != "management")
    cautions = answer.reason_code in ("cannot_advise", "no_read") and opinion.direction == "more care"
    if (shown and agrees) or cautions or answer.reason_code in ("unsure", "readers_differ"):
        more = [] if closed or answer.answer == opinion.answer else opinion.answer
        answer.reasons = " ".join(map(sentence, filter(None, [*more, opinion.explanation.strip()])))
        answer.citations = opinion.citations or answer.citations
        answer.uncertainty_factors, answer.counterfactual = opinion.uncertainty_factors, opinion.counterfactual


def _settle(candidate: Proposal, rules: list[Rule], given: list[str]) -> None:
    """The answer is given unless a rule withholds it."""
    answer, verdict = candidate.answer, candidate.verdict
    for rule in rules:
        if reason := rule.reason(candidate):
            answer.reason, answer.reason_code, answer.needs_review = reason, rule.code, rule.review
            break
    else:
        answer.status, answer.answer = "answered", given
    # A passage on a harmless condition would reassure, beside an answer that was withheld.
    if answer.answer or not candidate.query.clinical or set(verdict.leaning) <= set(verdict.query.worrying):
        answer.citations = _citations(verdict, candidate.case.config)


def _read(candidate: Proposal) -> str:
    """What the image shows of the findings that the question names, in words that no polarity can reverse."""
    case, query = candidate.case, candidate.query
    if case.ledger.mismatch:
        return ""
    if not (diagnosis := case.diagnosis) or diagnosis.name not in candidate.answer.findings:
        return advice.in_words([f.title for f in case.graded if f.name in candidate.answer.findings], case)
    names = advice.differential(case) if query.intent == "diagnosis" else min(query.meaning.values(), key=len)
    if case.having("outside"):
        names = [name for name in names if name in diagnosis.template.worrying]
    whole = [finding.title for finding in case.graded if finding.name == diagnosis.template.part_of]
    return ". ".join(filter(None, [advice.in_words(names, case), advice.in_words(whole, case).capitalize()]))


def _nothing_seen(brief: Impression) -> str:
    return brief.headline.rstrip(".") if brief.conclusion == "nothing seen" else ""


def _citations(verdict: Weighed, config: Config) -> list[Citation]:
    """Only a passage about what was read bears on the answer."""
    literature = verdict.entry.literature
    if not verdict.may_answer(config):
        return []
    return [c for c in literature.citations if set(literature.describes.get(c.passage_id, [])) & set(verdict.leaning)]
