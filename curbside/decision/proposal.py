"""A user's question, with the read that answers it. This is the only place where the one is chosen for the other."""

from dataclasses import dataclass

from curbside.cases.evidence import Opinion, Query
from curbside.cases.results import Answer
from curbside.decision.assessment import Assessment
from curbside.decision.findings import Screened
from curbside.decision.ledger import Entry
from curbside.decision.translation import reading_of
from curbside.decision.weighing import Weighed, weigh
from curbside.text.sentences import words

CLEARS = words(
    r"no|not|none|nothing|without|\w+n't|normal\w*|unremarkable|clear|free|fine|ok(?:ay)?|healthy|benign|harmless|safe"
    r"|intact|absent|negative|exclude\w*|rule\w*|just|only|central|regular|symmetric\w*"
)
_ANYTHING = words(r"any ?thing")
_PRESENCE = {"absent": 0, "open": 1, "present": 2}


@dataclass(frozen=True)
class Proposal:
    """An answer that might be given.

    `query` is the question as it was read, where `asked` is the user's. `answer` starts as the reading of its verdict.
    """

    asked: Query
    query: Query
    verdict: Weighed
    answer: Answer
    case: Assessment

    @classmethod
    def of(cls, asked: Query, case: Assessment) -> "Proposal":
        query, verdict = _choose(asked, case)
        verdict = _by_the_better_reader(verdict, case)
        answer = reading_of(query, verdict)
        answer.findings = [name for subject in _subjects(query, case) if (name := subject.query.template)]
        return cls(asked, query, verdict, answer, case)

    @property
    def finding(self) -> Screened | None:
        return self.case.findings.get(self.verdict.query.template or "")

    @property
    def findings(self) -> list[Screened | None]:
        """A "no" to a question on several findings speaks for each."""
        return [self.finding, *(self.case.findings.get(name) for name in self.answer.findings)]

    @property
    def opinion(self) -> Opinion | None:
        """The reasoner's answer, unless the audit has set its words aside."""
        return None if self.case.fault else self.case.ledger.opinions.get(self.asked.id) or self.verdict.entry.opinion

    @property
    def said(self) -> str:
        return " ".join(self.answer.leaning)

    @property
    def worries(self) -> bool:
        """Where no rule knows which answer would worry, a reasoner's word is taken for a "yes" or a description."""
        if self.query.worrying or self.verdict.read.meaning != "reports an abnormality":
            return set(self.answer.leaning) <= set(self.query.worrying)
        return not (self.query.yes_no and CLEARS.search(self.query.text)) and not CLEARS.search(self.said)

    @property
    def may_reassure(self) -> bool:
        """Anything clinical does, unless it is known not to."""
        return self.query.clinical and not self.worries

    @property
    def narrow(self) -> bool:
        """Whether the reasoner answers a question in the user's words, and of one thing only."""
        meaning = self.verdict.read.meaning
        if self.finding or CLEARS.search(self.query.text) or _ANYTHING.search(self.query.text):
            return False
        if self.query.yes_no:
            return meaning == "neither" or (meaning == "denies one finding" and self.said.casefold() == "no")
        return meaning in ("denies one finding", "neither") and not CLEARS.search(self.said)


def _subjects(query: Query, case: Assessment) -> list[Weighed]:
    return [case.verdicts[name] for name in query.subjects if name in case.verdicts]


def _choose(query: Query, case: Assessment) -> tuple[Query, Weighed]:
    """The question as it was read, and the verdict that answers it."""
    worded, subjects = case.verdicts.get(query.id), _subjects(query, case)
    if not subjects:
        verdict = worded or weigh(Entry(query=query), case.config)
        return query.closed_by(verdict.entry.blind), verdict
    if query.meaning:  # a whole that no reader knows is still there if one of its parts is
        unread = {verdict.query.template for verdict in subjects if not verdict.probabilities}
        subjects += [part.verdict for part in case.named if part.template.part_of in unread and part.grade == "likely"]
    # Of several findings, any one is enough, so the most worrying speaks for them all.
    subject = max(subjects, key=lambda verdict: _gravity(verdict, case))
    if worded and (worded.probabilities or worded.read.error):
        # A side or a size is asked as worded only once the finding itself is seen.
        narrows = query.intent == "finding" and not worded.read.probed
        narrows = narrows and bool(query.detail or (query.doubt and not worded.read.written))
        if not narrows or _gravity(subject, case)[0] == _PRESENCE["present"]:
            return worded.query, worded
    if not query.meaning:  # "What does it show?" is answered by the name of a finding
        name = case.specialty.questions[subject.query.template or ""].finding or ""
        meaning = {name: ["yes"], f"no {name}": ["no"]}
        query = query.model_copy(update={"options": list(meaning), "meaning": meaning, "worrying": [name]})
    return query, subject


def _by_the_better_reader(verdict: Weighed, case: Assessment) -> Weighed:
    """The reasoner answers where it is sure and the probe is not, or where its adopted record is the better one.

    The rules still withhold its "no" on a finding that the probe has raised.
    """
    second, finding = verdict.second, case.findings.get(verdict.query.template or "")
    if not (second and finding and finding.grade) or (second.leaning == ["no"] and finding.raised):
        return verdict
    own, its = verdict.read.record, second.read.record
    if finding.state == "open" or (second.validated and own and its and its.low > own.low):
        entry = verdict.entry.model_copy(update={"blind": second.read, "shifts": [], "unblinded": None})
        return weigh(entry, case.config)
    return verdict


def _gravity(verdict: Weighed, case: Assessment) -> tuple[int, float]:
    finding = case.findings.get(verdict.query.template or "")
    chance = sum(verdict.probabilities.get(label, 0) for label in verdict.query.worrying)
    return _PRESENCE[finding.state if finding else "open"], chance
