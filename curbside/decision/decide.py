"""The one function that decides."""

from pydantic import BaseModel

from curbside.cases.results import Answer, Change, Impression, Statement
from curbside.config import Config
from curbside.decision import next_steps
from curbside.decision.answers import answer_to
from curbside.decision.assessment import Assessment
from curbside.decision.comparison import compare
from curbside.decision.doubts import disputed
from curbside.decision.draft import draft
from curbside.decision.impression import impression
from curbside.decision.ledger import Ledger
from curbside.decision.proposal import Proposal
from curbside.decision.second_read import SecondRead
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
    answers, sources, withheld = [], {}, []
    for asked in ledger.questions:
        if asked.intent == "comparison":
            answer, sources[asked.id] = compare(asked, second.changes, case), asked.id
        else:
            proposal = Proposal.of(asked, case)
            answer, sources[asked.id] = answer_to(proposal, brief), proposal.verdict.query.id
        answer.intents = asked.intents or [asked.intent]
        if "management" in answer.intents[1:]:  # a reasoner's plan is in its reasons, if they are shown
            answer.next_step = next_steps.by_rule(case) if answer.reasons else brief.next_step
        if answer.reason_code:
            withheld.append(Withheld(question_id=asked.id, code=answer.reason_code, set_aside=answer.leaning))
        answers.append(answer)
    return Decision(
        withheld=withheld,
        answers=answers,
        impression=brief,
        draft=draft(brief, case),
        sources=sources,
        disputed=disputed(case),
        warnings=[f"The audit set aside the reasoner's words, since {case.fault}."] if case.fault else [],
        statements=second.statements,
        discrepancies=second.discrepancies,
        omissions=second.omissions,
        changes=second.changes,
    )
