"""The one function that decides. Every reason to abstain is in this file."""

from dataclasses import dataclass

from pydantic import BaseModel

from curbside.cases.evidence import Query, Read
from curbside.cases.results import Answer, Change, Citation, Impression, Statement, Vote
from curbside.config import Config
from curbside.decision import second_read
from curbside.decision.concerns import URGENCIES, Concern, Screened, concerns, screen
from curbside.decision.explanation import explain, explain_comparison
from curbside.decision.impression import impression
from curbside.decision.ledger import Entry, Ledger
from curbside.decision.translation import reading_of
from curbside.decision.weighing import Verdict, weigh
from curbside.language.sentences import words
from curbside.specialties import Specialty

# The fixed, uncalibrated confidence of an answer that follows from a rule.
_BY_RULE = 0.9
_ACTS = words(r"excis\w+|biops\w+|refer\w*|surg\w+|drain\w*|admi[ts]\w*|urgent\w*|emergency|decompress\w+|resect\w+")
_EASES = words(
    r"no|not|none|nothing|never|without|\w+n't|reassur\w+|observ\w+|watch\w*|wait\w*|monitor\w*|discharg\w+|home"
    r"|routine\w*|leave|unnecessary|avoid|benign|harmless|good|excellent|conservativ\w+"
)


class Decision(BaseModel):
    """`sources` give, for each question, the id of the entry that its answer rests on."""

    answers: list[Answer]
    impression: Impression
    sources: dict[str, str]
    statements: list[Statement] = []
    discrepancies: list[Statement] = []
    omissions: list[Statement] = []
    changes: list[Change] = []


@dataclass(frozen=True)
class _Case:
    ledger: Ledger
    specialty: Specialty
    config: Config
    verdicts: dict[str, Verdict]
    findings: dict[str, Screened]
    concerns: list[Concern]
    impression: Impression
    changes: list[Change]


def decide(ledger: Ledger, specialty: Specialty, config: Config) -> Decision:
    """A pure function: the same ledger always gives the same answers and impression."""
    verdicts = {name: weigh(entry, config) for name, entry in ledger.entries.items()}
    findings = screen(verdicts, specialty, config)
    found = concerns(ledger, verdicts, findings, config)
    checked, changes = second_read.statements(findings, config), second_read.changes(findings, config)
    omitted, sides = second_read.omissions(findings, checked), second_read.wrong_sides(findings, checked)
    shown = _without_reassurance(changes, found)
    brief = impression(found, findings, omitted, sides, shown, ledger.hypotheses, specialty, config)
    case = _Case(ledger, specialty, config, verdicts, {f.name: f for f in findings}, found, brief, changes)
    answers, sources = [], {}
    for asked in ledger.questions:
        if asked.intent == "comparison":
            answers.append(_compare(asked, case))
            sources[asked.id] = asked.id
            continue
        query, verdict = _choose(asked, case)
        answers.append(_answer(query, verdict, case))
        sources[asked.id] = verdict.query.id
    return Decision(
        answers=answers,
        impression=brief,
        sources=sources,
        statements=checked,
        discrepancies=second_read.discrepancies(checked),
        omissions=omitted,
        changes=shown,
    )


def _without_reassurance(changes: list[Change], found: list[Concern]) -> list[Change]:
    """Beside a warning sign, no finding is said to be absent from today's image."""
    if not any(concern.kind in ("sign", "unread") or concern.urgency == "emergency" for concern in found):
        return changes
    absent = ("gone", "on neither")
    return [Change(finding=c.finding, change="cannot tell") if c.change in absent else c for c in changes]


def _choose(query: Query, case: _Case) -> tuple[Query, Verdict]:
    """The question as it was read, and the verdict that answers it."""
    worded = case.verdicts.get(query.id)
    subjects = [case.verdicts[name] for name in query.subjects if name in case.verdicts]
    if not subjects:
        verdict = worded or weigh(Entry(query=query), case.config)
        return query.closed_by(verdict.entry.blind), verdict
    # Of several findings, any one is enough, so the most worrying speaks for them all.
    subject = max(subjects, key=lambda verdict: _gravity(verdict, case))
    if worded and (worded.probabilities or worded.read.error):
        # A side or a size is asked as worded only once the finding itself is seen.
        narrows = query.intent == "finding" and bool(query.detail or query.doubt) and not worded.read.probed
        if not narrows or _gravity(subject, case)[0] == 2:
            return worded.query, worded
    if not query.meaning:  # "What does it show?" is answered by the name of a finding
        name = case.specialty.questions[subject.query.template or ""].finding or ""
        meaning = {name: ["yes"], f"no {name}": ["no"]}
        query = query.model_copy(update={"options": list(meaning), "meaning": meaning, "worrying": [name]})
    return query, subject


def _gravity(verdict: Verdict, case: _Case) -> tuple[int, float]:
    finding = case.findings.get(verdict.query.template or "")
    state = ["absent", "open", "present"].index(finding.state) if finding else 1
    return state, sum(verdict.probabilities.get(label, 0) for label in verdict.query.worrying)


def _answer(query: Query, verdict: Verdict, case: _Case) -> Answer:
    answer = reading_of(query, verdict)
    answer.findings = [
        subject.query.template
        for name in query.subjects
        if (subject := case.verdicts.get(name)) and subject.query.template
    ]
    if query.intent == "management":
        answer.reason = _manage(query, verdict, answer, case)
        answer.needs_review = bool(answer.reason) or case.impression.urgency != "routine"
    elif verdict.read.error and not verdict.probabilities:
        answer.status, answer.reason = "failed", verdict.read.error
    else:
        answer.reason, answer.needs_review = _why_abstain(query, verdict, answer, case)
        # A passage on a harmless condition would reassure, beside an answer that was withheld.
        if not answer.reason or not query.clinical or set(verdict.leaning) <= set(verdict.query.worrying):
            answer.citations = _citations(verdict, case.config)
    if (opinion := verdict.entry.opinion) and set(opinion.answer) == set(verdict.leaning or answer.leaning):
        answer.citations = opinion.citations
        answer.uncertainty_factors, answer.counterfactual = opinion.uncertainty_factors, opinion.counterfactual
    answer.needs_review |= answer.conflict
    if not answer.reason:
        answer.status, answer.answer = "answered", answer.leaning
        answer.worrying = query.clinical and bool(set(answer.answer) & set(query.worrying))
    finding = case.findings.get(verdict.query.template or "") if query.subjects else None
    others = [case.findings[name] for name in answer.findings if name in case.findings]
    others = [other for other in others if finding and other.name != finding.name]
    answer.explanation = explain(answer, query, verdict, finding, others, case.config)
    return answer


def _manage(query: Query, verdict: Verdict, answer: Answer, case: _Case) -> str | None:
    """Fill in a cautious answer from the impression, or from a reasoner that cites a passage. Else say why not."""
    brief, opinion = case.impression, verdict.entry.opinion
    urging = [
        c
        for c in case.concerns
        if c.refers and URGENCIES.index(c.urgency) >= URGENCIES.index(query.urgency or "review")
    ]
    if query.urgency and query.worrying and urging:
        answer.leaning, answer.confidence, answer.confidence_source = query.worrying, _BY_RULE, "the impression"
        verdict.remarks.append(
            f"Because {f'{urging[0].source} has ' if urging[0].kind == 'sign' else ''}{urging[0].reason}"
        )
        verdict.remarks.append(f"Next step: {brief.next_step}")
    elif opinion and opinion.citations and _is_cautious(query, opinion.answer, case):
        answer.leaning, answer.confidence = opinion.answer, opinion.confidence
        answer.confidence_source = "the reasoner's stated confidence"
    else:
        return f"an image cannot settle what to do, and this is no reassurance. Next step: {brief.next_step}"
    others = [option for option in query.options if option not in answer.leaning]
    answer.probabilities = dict.fromkeys(others, (1 - answer.confidence) / max(1, len(others)))
    answer.probabilities |= dict.fromkeys(answer.leaning, answer.confidence)
    return None


def _compare(query: Query, case: _Case) -> Answer:
    """Say what came or went, if a validated reader is sure of it on both images."""
    names = [verdict.query.template for name in query.subjects if (verdict := case.verdicts.get(name))]
    own = [change for change in case.changes if change.finding in names and change.change != "cannot tell"]
    told = [
        f"{case.findings[change.finding].title}: {change.change}" for change in own if change.change != "on neither"
    ]
    answer = Answer(question_id=query.id, question=query.text, intent=query.intent, status="abstained")
    answer.findings = [name for name in names if name]
    deciding = [change for change in own if any(change.change in kinds for kinds in query.changes.values())]
    options = {option for option, kinds in query.changes.items() for change in deciding if change.change in kinds}
    if not query.options:
        deciding = [change for change in own if change.change != "on neither"]
    signs = [
        concern for concern in case.concerns if concern.kind in ("sign", "unread") or concern.urgency == "emergency"
    ]
    if not case.changes:
        answer.reason = "a comparison needs an earlier image, and a validated reader that can read both"
    elif not deciding or len(options) > 1:
        answer.reason = (
            "its reader can tell only that a finding has come, stayed or gone, and that does not settle this"
        )
    elif signs and any(change.change == "gone" for change in deciding):
        answer.reason = f"a reassuring answer is unsafe with {signs[0].reason}"
    else:
        read = case.findings[deciding[0].finding].verdict.read
        answer.status, answer.answer, answer.leaning = "answered", list(options) or told, list(options) or told
        answer.confidence, answer.confidence_source, answer.record = _BY_RULE, read.source, read.record
        answer.probabilities = dict.fromkeys(query.options, 1 - _BY_RULE) | dict.fromkeys(answer.answer, _BY_RULE)
        answer.votes = [Vote(model=read.probes[0].name, answer=answer.answer, probabilities=answer.probabilities)]
    answer.needs_review = True
    answer.explanation = explain_comparison(answer, told, bool(case.changes))
    return answer


def _is_cautious(query: Query, advice: list[str], case: _Case) -> bool:
    if query.yes_no:
        return set(advice) <= set(query.worrying)
    if any(_EASES.search(text) for text in advice):
        return False
    return all(_ACTS.search(text) for text in advice) or not any(concern.refers for concern in case.concerns)


def _why_abstain(query: Query, verdict: Verdict, answer: Answer, case: _Case) -> tuple[str | None, bool]:
    """The reason to abstain, if there is one, and whether a person should review the case."""
    config, ledger, entry = case.config, case.ledger, verdict.entry
    if ledger.mismatch and query.evidence != "history":
        return ledger.mismatch, True
    if not answer.leaning:
        unread = ledger.unread_images and query.evidence != "history"
        return f"the image cannot be read: {ledger.unread_images[0]}" if unread else "the text does not say", False
    if not verdict.may_answer(config):
        declined = [
            f"probe {p.name} declined, because {p.declined}; and " for p in verdict.read.probes[:1] if p.declined
        ]
        return "".join([] if verdict.read.outside else declined) + _has_failed(verdict.read), query.clinical
    if query.doubt:
        return query.doubt, False
    if cause := _unsafe(query, verdict, answer, case):
        return f"a reassuring answer is unsafe with {cause}", True
    if answer.conflict and not verdict.validated:
        return "the text and the image disagree, and a reader that is not validated must not overrule a person", True
    if verdict.doubt:
        return verdict.doubt, False
    template = case.specialty.questions.get(verdict.query.template or "")
    if template and template.needs_description and query.evidence == "both" and entry.blind and not verdict.quotes:
        return "a close-up cannot show this, and the history does not say", False
    declined = [probe.declined for probe in answer.probes if probe.declined and probe.reads == "image"]
    if verdict.query.intent == "diagnosis" and declined and not verdict.read.probed:
        return f"the probe for these diagnoses declined ({declined[0]}), so it may be none of them", False
    if reason := _unsure(query, verdict, answer, config):
        return reason, False
    if query.also and not set(answer.leaning) <= set(query.worrying):
        return f'its wording goes beyond what a reader has been shown to know ("{query.also}")', False
    if query.detail and set(answer.leaning) <= set(query.worrying):
        return f'the finding is seen, but no reader has been shown to know "{query.detail}"', True
    if (
        query.intent == "diagnosis"
        and query.subjects
        and not query.template
        and not set(answer.leaning) & set(query.worrying)
    ):
        return "none of the findings that its reader knows is seen, and it cannot name any other", False
    return None, False


def _has_failed(read: Read) -> str:
    if read.record and (read.record.declined or 0) > 0.5 and not read.outside:
        return (
            f"{read.source} declined most of {read.record.data}. A probe fitted on your own labelled images would help"
        )
    if read.outside:
        return (
            f"{read.source} declined, because {read.outside}. A clinician's read would help, "
            "as would a probe fitted on images like this one"
        )
    assert read.record
    return (
        f"{read.source.partition(' (')[0]} has not been shown to know this. It was measured at "
        f"{read.record.describe()}, and 0.5 is chance. A clinician's read would help, as would a larger model on the "
        "panel, or a probe fitted on your own labelled images"
    )


def _unsure(query: Query, verdict: Verdict, answer: Answer, config: Config) -> str | None:
    if answer.answer_set is None:
        # Among only some of a subject's options, the rest of the probability still counts against the answer.
        meant = query.meaning.get(answer.leaning[0])
        confidence = sum(verdict.probabilities[label] for label in meant) if meant else answer.confidence
        return (
            f"confidence {confidence:.2f} is below {config.abstain_below:.2f}"
            if confidence < config.abstain_below
            else None
        )
    if query.multi:  # one of several answers is in doubt while its own "no" cannot be ruled out
        unsure = [o for o in answer.leaning if answer.probabilities[o] <= verdict.read.ceilings.get(o, 1)]
    else:
        unsure = [] if answer.answer_set == answer.leaning else list(dict.fromkeys(answer.leaning + answer.answer_set))
    if unsure and query.yes_no:
        return "the read is not sure enough either way"
    return f"the read cannot choose among {', '.join(unsure)}" if unsure else None


def _unsafe(query: Query, verdict: Verdict, answer: Answer, case: _Case) -> str | None:
    """What forbids this answer. While anything is worrying, only an answer that is known not to reassure stands.

    One exception keeps a film's findings apart: a reader's "no" on one of them stands beside a worry about another.
    """
    if not query.clinical or set(answer.leaning) <= set(query.worrying):
        return None
    own = case.findings.get(verdict.query.template or "")
    related = _related(own, case) if own else None
    for concern in case.concerns:
        if concern.kind == "sign":
            applies = case.config.guard and case.config.red_flags
        elif concern.kind in ("unread", "unvalidated"):
            applies = concern.kind == "unread"
        elif concern.kind == "open":
            # A finding that is in doubt withholds its own answer for that reason, unless something else opened it.
            applies = own is None or (concern.finding in (related or ()) and own.name != concern.finding)
        else:
            applies = related is None or concern.finding in related or concern.urgency == "emergency"
            applies = applies or (own is not None and concern.part_of == own.name)
            applies = applies and (case.config.guard or concern.kind == "present")
        if applies:
            return concern.reason if concern.kind == "sign" else f"this concern: {concern.reason}"
    if verdict.read.skipped:
        return "an image that its reader declined"
    if (
        own
        and own.template.finding
        and own.state == "open"
        and not verdict.possible(case.config) & set(own.template.worrying)
    ):
        return "another read of this image that points the other way" if verdict.entry.blind else None
    return None


def _related(own: Screened, case: _Case) -> set[str]:
    """The findings that a "no" on this one would speak for: its parts and, for a differential, the whole."""
    parts = {f.name for f in case.findings.values() if f.template.part_of == own.name and f.state == "present"}
    whole = {own.template.part_of} if own.template.part_of and not own.template.finding else set()
    return {own.name} | parts | whole


def _citations(verdict: Verdict, config: Config) -> list[Citation]:
    """Only a passage about what was read bears on the answer."""
    literature = verdict.entry.literature
    if not verdict.may_answer(config):
        return []
    return [c for c in literature.citations if set(literature.describes.get(c.passage_id, [])) & set(verdict.leaning)]
