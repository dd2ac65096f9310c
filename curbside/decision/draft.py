"""A draft report, from the impression alone."""

from curbside.cases.results import Impression
from curbside.decision import prose
from curbside.decision.assessment import Assessment
from curbside.decision.phrases import listed, percent, sentence

_MARK = "DRAFT by Curbside, a research tool. It is not a verified report: check every line against the image."


def draft(brief: Impression, case: Assessment) -> str:
    technique = f"TECHNIQUE: {' '.join(case.ledger.image_check)}\n" if case.ledger.image_check else ""
    if case.synthesis and case.synthesis.draft.strip():
        checked = f"CONCLUSION: {brief.headline} Urgency: {brief.urgency}."
        return f"{technique}{checked}\n{prose.MARK}) drafts:\n{case.synthesis.draft.strip()}\n{_MARK}"
    lines = []
    for grade in ("likely", "possible", "unlikely", "not seen"):
        named = []
        for finding in (finding for finding in case.named if finding.grade == grade):
            details = ", ".join(filter(None, [finding.zone, percent(finding.chance) * finding.verdict.validated]))
            named.append(f"{finding.title} ({details})" if details else finding.title)
        lines += [f"{grade}: {listed(named)}"] if named else []
    if case.sightings:
        lines.append(f"by the reasoner's own estimate: {listed([each.title for each in case.sightings])}")
    if withheld := [row for row in brief.findings if row.withheld]:
        lines.append(f"the low chances rule nothing out, since {withheld[0].withheld}")
    if case.diagnosis and (
        ranked := [c for c in brief.differential[:3] if c.probability and case.diagnosis.verdict.validated]
    ):
        lines.append(f"differential: {', '.join(f'{c.name} ({percent(c.probability or 0)})' for c in ranked)}")
    lines.append("nothing else was assessed" if case.graded or case.sightings else "the image was not read")
    findings = " ".join(map(sentence, lines))
    return f"{technique}FINDINGS: {findings}\nIMPRESSION: {brief.summary}\nRECOMMENDATION: {brief.next_step}\n{_MARK}"
