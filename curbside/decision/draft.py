"""A draft report, from the same findings as the impression."""

from curbside.cases.results import Impression
from curbside.decision import prose
from curbside.decision.assessment import Assessment
from curbside.decision.findings import GRADES
from curbside.decision.phrases import listed, percent, sentences, with_details

_MARK = "DRAFT by Curbside, a research tool. It is not a verified report: check every line against the image."


def draft(brief: Impression, case: Assessment) -> str:
    technique = f"TECHNIQUE: {' '.join(case.ledger.image_check)}\n" if case.ledger.image_check else ""
    if case.synthesis and case.synthesis.draft.strip():
        checked = f"CONCLUSION: {brief.headline} Urgency: {brief.urgency}."
        return f"{technique}{checked}\n{prose.MARK}) drafts:\n{case.synthesis.draft.strip()}\n{_MARK}"
    lines = []
    for grade in GRADES:
        named = [with_details(f.title, f.zone, f.verdict.percent(f.chance)) for f in case.named if f.grade == grade]
        if named:
            lines.append(f"{grade}: {listed(named)}")
    if case.reasoner_findings:
        lines.append(f"by the reasoner's own estimate: {listed([each.title for each in case.reasoner_findings])}")
    if withheld := [row for row in brief.findings if row.withheld]:
        lines.append(f"the low chances rule nothing out, since {withheld[0].withheld}")
    ranked = [f"{line.name} ({percent(line.probability)})" for line in brief.differential[:3] if line.probability]
    if ranked and case.diagnosis and case.diagnosis.verdict.validated:
        lines.append(f"differential: {', '.join(ranked)}")
    lines.append("nothing else was assessed" if case.graded or case.reasoner_findings else "the image was not read")
    findings = sentences(lines)
    return f"{technique}FINDINGS: {findings}\nIMPRESSION: {brief.summary}\nRECOMMENDATION: {brief.next_step}\n{_MARK}"
