"""The consult in brief: one conclusion, the urgency, the next step, and the findings behind them."""

from curbside.cases.results import FindingRead, Impression, Mark
from curbside.decision import differential, next_steps, prose
from curbside.decision.assessment import Assessment
from curbside.decision.findings import GRADES, Screened, gravest_first, operating_point
from curbside.decision.phrases import sentence
from curbside.decision.second_read import SecondRead
from curbside.decision.summary import MOST_NAMED, conclusion_of, summary_of
from curbside.decision.withholding import bears_on


def impression(case: Assessment, second: SecondRead) -> Impression:
    conclusion, headline = conclusion_of(case)
    rows = [_row(finding, case) for finding in case.graded] + prose.rows(case)
    return Impression(
        conclusion=conclusion,
        headline=sentence(headline),
        priority=_priority(case),
        summary=summary_of(case, second, headline),
        urgency=case.urgency,
        next_step=" ".join([next_steps.by_rule(case), *prose.next_step(case)]),
        differential=differential.candidates(case),
        reasons=[concern.reason for concern in case.concerns],
        marks=_marks(case),
        findings=sorted(rows, key=lambda row: (GRADES.index(row.grade or "not seen"), -(row.probability or 0))),
        operating_point=operating_point(case.graded),
        ask=(case.synthesis and case.synthesis.ask) or next_steps.still_to_ask(case),
        citations=case.synthesis.citations if case.synthesis else [],
    )


def _priority(case: Assessment) -> float:
    """The greatest chance of a finding, moved halfway to 1 by a worry that the image's read does not hold."""
    read = [finding for finding in case.graded + case.ungraded if not finding.verdict.read.written]
    declined = [finding for finding in case.findings.values() if finding.verdict.read.out_of_distribution]
    chances = [max(finding.chance, finding.blind_chance) for finding in read or declined]
    chance = max(chances + [each.seen.probability or 0.5 for each in case.reasoner_findings], default=0)
    worried = not read or case.having("sign", "reported", "conflict", "unread", "out_of_scope", "raised", "fault")
    return round((1 + chance) / 2 if worried else chance, 4)


def _row(finding: Screened, case: Assessment) -> FindingRead:
    against = [concern for concern in case.concerns if not finding.raised and bears_on(concern, finding, case)]
    grade, read = finding.grade, finding.verdict.read
    return FindingRead(
        id=finding.name,
        name=finding.title,
        grade=grade,
        probability=finding.chance,
        read="cannot tell" if against or grade is None or grade == "unlikely" else grade,
        withheld=against[0].clause(quoted=False) if against else "",
        reader="reasoner" if read.written else read.source.removeprefix("probe "),
        zone=finding.zone,
        record=read.record,
    )


def _marks(case: Assessment) -> list[Mark]:
    """The findings that the headline names. A broad one is marked only if it is likely, and no named one is raised."""
    likely = [finding for finding in case.named if finding.grade == "likely"]
    marked = likely or [finding for finding in case.named if finding.raised]
    marked = marked or [finding for finding in case.graded if finding.grade == "likely"]
    return [
        Mark(finding=finding.title, sure=finding.grade == "likely", regions=finding.verdict.read.regions)
        for finding in gravest_first(marked)[: None if likely else MOST_NAMED]
        if finding.verdict.read.regions
    ]
