"""The conclusion, and the summary that it opens."""

from curbside.cases.results import Conclusion
from curbside.decision import prose
from curbside.decision.assessment import Assessment
from curbside.decision.concerns import Kind
from curbside.decision.findings import Screened, gravest_first, leading
from curbside.decision.phrases import listed, percent, sentences, with_details
from curbside.decision.second_read import SecondRead

_BY_STATE: dict[str, Conclusion] = {"present": "finding", "open": "possible finding", "absent": "nothing seen"}
_DISPUTES: dict[Kind, str] = {"conflict": "the text and the image disagree on", "reported": "the text reports"}
MOST_NAMED, _MOST_WRITTEN = 3, 2


def conclusion_of(case: Assessment) -> tuple[Conclusion, str]:
    """It goes by the grades alone, so no text can hide a finding."""
    grades = [finding.grade for finding in case.graded] + [each.grade for each in case.reasoner_findings]
    if "likely" in grades:
        return "finding", _found(case, "likely")
    if "possible" in grades:
        return "possible finding", _found(case, "possible")
    if case.ungraded and not grades:
        gravest = max(case.ungraded, key=lambda finding: (finding.state == "present", finding.state == "open"))
        doubt = ", but not surely" if gravest.state == "open" else ""
        return _BY_STATE[gravest.state], f"the image reads as {gravest.title}{doubt}"
    look = case.ledger.look
    if look and look.trusted and look.whole and not (case.graded or look.cannot_assess or case.ledger.mismatch):
        return "nothing seen", "the reasoner saw nothing that needs care"
    if out_of_scope := case.having("out_of_scope"):
        return "not read", f"not read, since {out_of_scope[0].reason}"
    if not case.graded or case.ledger.mismatch:
        unread = case.ledger.mismatch or next(iter(case.ledger.unread_images), None)
        why = unread or next((concern.reason for concern in case.having("fault", "unvalidated")), "no finding was read")
        return "not read", f"not read, since {why}" if case.ledger.has_images else why
    sought = [_with_chance(finding) for finding in leading(case.graded)]
    return "nothing seen", f"nothing was seen to suggest {listed(sought, 'or')}"


def _found(case: Assessment, grade: str) -> str:
    """A broad finding leads only where no named one has its grade."""
    named = gravest_first([finding for finding in case.named if finding.grade == grade])
    read_too = {finding.name for finding in named[:MOST_NAMED]}
    seen = [each for each in case.reasoner_findings if each.grade == grade]
    seen = [each for each in seen if each.seen.critical or each.seen.finding not in read_too][:_MOST_WRITTEN]
    read = f"{grade} {listed([_with_chance(finding) for finding in named[:MOST_NAMED]])}" if named else ""
    written = f"{grade} {listed([each.title for each in seen])}, by the reasoner's own estimate" if seen else ""
    if read and written:
        return "; and ".join([written, read] if seen[0].seen.critical else [read, written])
    if read or written:
        return read or written
    broad = case.graded[0]
    nearest = [_with_chance(finding) for finding in case.named if finding.raised][:MOST_NAMED]
    which = f", possibly {listed(nearest, 'or')}" if nearest else ", though no named finding stands out"
    return f"{grade} {_with_chance(broad).removeprefix('an ')}{which}"


def _with_chance(finding: Screened) -> str:
    broad = finding.template.broad
    title = f"an {finding.title}" if broad and finding.title[0] in "aeiou" else finding.title
    zone = finding.zone if finding.grade == "likely" and not broad else ""
    return with_details(title, finding.verdict.percent(finding.chance), zone)


def summary_of(case: Assessment, second: SecondRead, headline: str) -> str:
    warnings = _signs(case) + [concern.reason for concern in case.having("raised") if not concern.source]
    # A patient in danger does not wait for the image.
    parts = [*warnings, headline] if case.in_danger else [headline, *warnings]
    parts += _further_findings(case, headline) + _limits_of_the_read(case, headline) + _disputes(case)
    parts += [f"{remark.agent}: {remark.text}" for remark in case.ledger.remarks]
    return sentences(parts + _limits_of_the_case(case, headline) + _second_read(case, second) + prose.summary(case))


def _signs(case: Assessment) -> list[str]:
    """The gravest kind of warning sign from each source, all by name, with the words of the first."""
    said = []
    for source in dict.fromkeys(sign.source for sign in case.having("sign")):
        first, *others = (sign for sign in case.having("sign") if sign.source == source)
        names = [first.name, *(sign.name for sign in others if sign.urgency == first.urgency)]
        kind = "emergency signs" if first.urgency == "emergency" else "red flags"
        said.append(first.clause() if len(names) == 1 else f'{source} has {kind} ({"; ".join(names)}): "{first.quote}"')
    return said


def _further_findings(case: Assessment, headline: str) -> list[str]:
    parts = []
    for grade in ("likely", "possible"):
        if more := [_with_chance(f) for f in case.named if f.grade == grade and f.title not in headline]:
            parts.append(f"also {grade}: {listed(more)}")
    parts += prose.beside_the_readers(case, headline)
    diagnosis = case.diagnosis
    # A harmless diagnosis is put first in words only where nothing at all is worrying.
    if diagnosis and diagnosis.verdict.validated and (diagnosis.leans_present or not case.concerns):
        known, chance = len(diagnosis.template.options), percent(max(diagnosis.verdict.probabilities.values()))
        parts.append(f"of the {known} diagnoses that its reader knows, it is most like {diagnosis.title} ({chance})")
    return parts + [concern.reason for concern in case.having("present") if concern.talked_down]


def _limits_of_the_read(case: Assessment, headline: str) -> list[str]:
    parts = []
    if case.graded and not case.raised and not any(each.raised for each in case.reasoner_findings):
        parts += [concern.reason for concern in case.having("open")[:1]]
        if case.having("sign"):
            parts.append("the image does not explain the warning sign, and does not clear the patient")
    if unvalidated := case.having("unvalidated"):
        if any(finding.verdict.validated for finding in case.graded):
            parts.append(unvalidated[0].reason)
        elif not (case.graded or case.ledger.look):
            parts.append("nothing is ruled out")
        elif "the reasoner" not in headline:
            parts.append("that is the reading of a model that has not been validated")
    return parts


def _limits_of_the_case(case: Assessment, headline: str) -> list[str]:
    """What the headline has said is not said again."""
    unread = [concern.reason for concern in case.having("unread", "out_of_scope")[:2]]
    parts = [reason for reason in unread if reason.split(": ")[-1] not in headline]
    parts += [fault.reason for fault in case.having("fault") if fault.reason not in headline]
    if not case.having("present"):
        parts += [concern.reason for concern in case.having("caveat")]
    if not case.concerns:
        parts.append("only what its reader knows was checked, and this does not clear the patient")
    return parts


def _disputes(case: Assessment) -> list[str]:
    for kind, said in _DISPUTES.items():
        if own := case.having(kind):
            about = [f for f in case.findings.values() if f.template.finding and any(c.finding == f.name for c in own)]
            names = [finding.title for finding in about if not finding.template.broad] or [f.title for f in about]
            return [f"{said} {listed(names)}" if names else own[0].reason]
    return []


def _second_read(case: Assessment, second: SecondRead) -> list[str]:
    titles, parts = {name: finding.title for name, finding in case.findings.items()}, []
    if second.omissions:
        parts.append(f"the note does not mention {listed([titles[each.finding] for each in second.omissions], 'or')}")
    for name, side in second.wrong_sides.items():
        parts.append(f"check the side of the {titles[name]}: the note says {side}, and the reader saw it on the other")
    for kind in ("new", "still there", "gone"):
        if names := [titles[change.finding] for change in second.changes if change.change == kind]:
            parts.append(f"{kind} since the earlier image: {listed(names)}")
    return parts
