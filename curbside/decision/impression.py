"""The consult in brief: one conclusion, the urgency, the next step, and the findings behind them."""

from typing import Literal

from curbside.cases.faults import FAULTS
from curbside.cases.results import Candidate, Conclusion, FindingRead, Impression, Mark
from curbside.decision import prose
from curbside.decision.assessment import Assessment
from curbside.decision.concerns import Concern
from curbside.decision.findings import Screened, gravest_first, leading, operating_point
from curbside.decision.phrases import listed, percent, sentence
from curbside.decision.second_read import SecondRead
from curbside.decision.withholding import bears_on
from curbside.specialties.schema import Prompt

_READS: dict[str | None, Literal["likely", "possible", "not seen"]] = {
    "likely": "likely",
    "possible": "possible",
    "not seen": "not seen",
}
_BY_STATE: dict[str, Conclusion] = {"present": "finding", "open": "possible finding", "absent": "nothing seen"}
_FROM_THE_TEXT = ("sign", "reported", "conflict", "unread", "outside", "raised", "fault")
_MOST_NAMED, _MOST_SEEN, _MOST_ASKED = 3, 2, 5


def impression(case: Assessment, second: SecondRead) -> Impression:
    conclusion, headline = _conclusion(case)
    opening = [headline, *_signs(case)]
    opening += [concern.reason for concern in case.having("raised") if not concern.source]
    if any(sign.urgency == "emergency" for sign in case.having("sign", "raised")):
        opening = opening[1:] + [headline]  # a patient in danger does not wait for the image
    return Impression(
        conclusion=conclusion,
        headline=sentence(headline),
        priority=_priority(case),
        summary=" ".join(map(sentence, opening + _rest(case, headline) + _beside(case, second) + prose.summary(case))),
        urgency=case.urgency,
        next_step=" ".join([_next_step(case), *_remedy(case), *prose.next_step(case)]),
        differential=prose.differential(case) + _differential(case),
        reasons=[concern.reason for concern in case.concerns],
        marks=_marks(case),
        findings=sorted([_row(finding, case) for finding in case.graded] + prose.rows(case), key=_place),
        operating_point=operating_point(case.graded),
        ask=(case.synthesis and case.synthesis.ask) or _ask(case),
        citations=case.synthesis.citations if case.synthesis else [],
    )


def _conclusion(case: Assessment) -> tuple[Conclusion, str]:
    """It goes by the grades alone, so no text can hide a finding."""
    grades = [finding.grade for finding in case.graded] + [each.grade for each in case.sightings]
    if "likely" in grades:
        return "finding", _found(case, "likely")
    if "possible" in grades:
        return "possible finding", _found(case, "possible")
    if case.ungraded and not grades:
        gravest = max(case.ungraded, key=lambda finding: (finding.state == "present", finding.state == "open"))
        return _BY_STATE[
            gravest.state
        ], f"the image reads as {gravest.title}{', but not surely' * (gravest.state == 'open')}"
    look = case.ledger.look
    if look and look.trusted and look.whole and not (case.graded or look.cannot_assess or case.ledger.mismatch):
        return "nothing seen", "the reasoner saw nothing that needs care"
    if outside := case.having("outside"):
        return "not read", f"not read, since {outside[0].reason}"
    if not case.graded or case.ledger.mismatch:
        unread = case.ledger.mismatch or next(iter(case.ledger.unread_images), None)
        why = unread or next((concern.reason for concern in case.having("fault", "unvalidated")), "no finding was read")
        return "not read", f"not read, since {why}" if case.ledger.has_images else why
    sought = [_with_chance(finding) for finding in leading(case.graded)]
    return "nothing seen", f"nothing was seen to suggest {listed(sought, 'or')}"


def _found(case: Assessment, grade: str) -> str:
    """A broad finding leads only where no named one has its grade."""
    named = gravest_first([finding for finding in case.named if finding.grade == grade])
    read_too = {finding.name for finding in named[:_MOST_NAMED]}
    seen = [each for each in case.sightings if each.grade == grade]
    seen = [each for each in seen if each.seen.critical or each.seen.finding not in read_too][:_MOST_SEEN]
    read = f"{grade} {listed([_with_chance(finding) for finding in named[:_MOST_NAMED]])}" if named else ""
    written = f"{grade} {listed([each.title for each in seen])}, by the reasoner's own estimate" if seen else ""
    if read and written:
        return "; and ".join([written, read] if seen[0].seen.critical else [read, written])
    if read or written:
        return read or written
    broad = case.graded[0]
    nearest = [_with_chance(finding) for finding in case.named if finding.raised][:_MOST_NAMED]
    which = f", possibly {listed(nearest, 'or')}" if nearest else ", though no named finding stands out"
    return f"{grade} {_with_chance(broad).removeprefix('an ')}{which}"


def _with_chance(finding: Screened) -> str:
    """Only a validated reader's figure is a chance."""
    details = [percent(finding.chance) if finding.verdict.validated else "", finding.zone * (finding.grade == "likely")]
    said = ", ".join(filter(None, details[: 1 if finding.template.broad else 2]))
    title = f"an {finding.title}" if finding.template.broad and finding.title[0] in "aeiou" else finding.title
    return f"{title} ({said})" if said else title


def _signs(case: Assessment) -> list[str]:
    """The gravest kind of warning sign from each source, all by name, with the words of the first."""
    said = []
    for source in dict.fromkeys(sign.source for sign in case.having("sign")):
        first, *others = (sign for sign in case.having("sign") if sign.source == source)
        names = [first.name, *(sign.name for sign in others if sign.urgency == first.urgency)]
        kind = "emergency signs" if first.urgency == "emergency" else "red flags"
        told = first.reason if len(names) == 1 else f'{kind} ({"; ".join(names)}): "{first.quote}"'
        said.append(f"{source} has {told}")
    return [" ".join(map(sentence, said))] if said else []


def _rest(case: Assessment, headline: str) -> list[str]:
    parts = []
    for grade in ("likely", "possible"):
        if more := [_with_chance(f) for f in case.named if f.grade == grade and f.title not in headline]:
            parts.append(f"also {grade}: {listed(more)}")
    parts += prose.beside_the_readers(case, headline)
    if (diagnosis := case.diagnosis) and diagnosis.verdict.validated and not hides_harmless(case, diagnosis):
        known, chance = len(diagnosis.template.options), max(diagnosis.verdict.probabilities.values())
        parts.append(
            f"of the {known} diagnoses that its reader knows, it is most like {diagnosis.title} ({percent(chance)})"
        )
    parts += [concern.reason for concern in case.having("present") if concern.reason.startswith("on the image alone")]
    if case.graded and not any(f.raised for f in case.graded) and not any(each.raised for each in case.sightings):
        parts += [concern.reason for concern in case.having("open")[:1]]
        parts += ["the image does not explain the warning sign, and does not clear the patient"] * bool(
            case.having("sign")
        )
    if case.having("unvalidated"):
        if any(finding.verdict.validated for finding in case.graded):
            parts.append(case.having("unvalidated")[0].reason)
        elif not (case.graded or case.sightings or case.ledger.look):
            parts.append("nothing is ruled out")
        elif "the reasoner" not in headline:
            parts.append("that is the reading of a model that has not been validated")
    parts += _disputes(case) + [f"{remark.agent}: {remark.text}" for remark in case.ledger.remarks]
    parts += [
        concern.reason
        for concern in case.having("unread", "outside")[:2]
        if concern.reason.split(": ")[-1] not in headline
    ]
    parts += [fault.reason for fault in case.having("fault") if fault.reason not in headline]
    if not case.having("present"):
        parts += [concern.reason for concern in case.having("caveat")]
    if not case.concerns:
        parts.append("only what its reader knows was checked, and this does not clear the patient")
    return parts


def _disputes(case: Assessment) -> list[str]:
    for kind, said in (("conflict", "the text and the image disagree on"), ("reported", "the text reports")):
        if own := case.having(kind):
            about = [f for f in case.findings.values() if f.template.finding and any(c.finding == f.name for c in own)]
            names = [finding.title for finding in about if not finding.template.broad] or [f.title for f in about]
            return [f"{said} {listed(names)}" if names else own[0].reason]
    return []


def _beside(case: Assessment, second: SecondRead) -> list[str]:
    titles, parts = {name: finding.title for name, finding in case.findings.items()}, []
    if second.omissions:
        parts.append(f"the note does not mention {listed([titles[each.finding] for each in second.omissions], 'or')}")
    for name, side in second.wrong_sides.items():
        parts.append(f"check the side of the {titles[name]}: the note says {side}, and the reader saw it on the other")
    for kind in ("new", "still there", "gone"):
        if names := [titles[change.finding] for change in second.changes if change.change == kind]:
            parts.append(f"{kind} since the earlier image: {listed(names)}")
    return parts


def hides_harmless(case: Assessment, diagnosis: Screened) -> bool:
    """A harmless diagnosis is put first in words only where nothing at all is worrying."""
    return not diagnosis.leans_present and bool(case.concerns)


def _priority(case: Assessment) -> float:
    """The greatest chance of a finding, moved halfway to 1 by a worry that the image's read does not hold."""
    shown = case.graded + case.ungraded
    read = [finding for finding in shown if not finding.verdict.read.written] or [
        finding for finding in case.findings.values() if finding.verdict.read.outside
    ]
    chance = max((max(finding.chance, finding.blind_chance) for finding in read), default=0)
    worried = case.having(*_FROM_THE_TEXT) or not any(not finding.verdict.read.written for finding in shown)
    chance = max([chance, *(each.seen.probability or 0.5 for each in case.sightings)])
    return round((1 + chance) / 2 if worried else chance, 4)


def _place(row: FindingRead) -> tuple[int, float]:
    return ["likely", "possible", "unlikely", "not seen"].index(row.grade or "not seen"), -(row.probability or 0)


def _row(finding: Screened, case: Assessment) -> FindingRead:
    against = [c for c in case.concerns if not finding.raised and bears_on(c, finding, case)]
    return FindingRead(
        id=finding.name,
        name=finding.title,
        grade=finding.grade,
        probability=finding.chance,
        read="cannot tell" if against else _READS.get(finding.grade, "cannot tell"),
        withheld=_briefly(against[0]) if against else "",
        reader="reasoner" if finding.verdict.read.written else finding.verdict.read.source.removeprefix("probe "),
        zone=finding.zone,
        record=finding.verdict.read.record,
    )


def _briefly(concern: Concern) -> str:
    reason = concern.reason.partition(': "')[0]
    return f"{concern.source} has {reason}" if concern.kind == "sign" else reason


def _marks(case: Assessment) -> list[Mark]:
    """The findings that the headline names. A broad one is marked only if it is likely, and no named one is raised."""
    likely = [finding for finding in case.named if finding.grade == "likely"]
    marked = likely or [finding for finding in case.named if finding.raised]
    marked = marked or [finding for finding in case.graded if finding.grade == "likely"]
    return [
        Mark(finding=finding.title, sure=finding.grade == "likely", regions=finding.verdict.read.regions)
        for finding in gravest_first(marked)[: None if likely else _MOST_NAMED]
        if finding.verdict.read.regions
    ]


def _next_step(case: Assessment) -> str:
    """The gravest comes first, whatever was asked."""
    steps, questions = case.next_steps, case.specialty.questions
    if not case.concerns:
        return steps.routine
    if any(sign.urgency == "emergency" for sign in case.having("sign", "raised")):
        return steps.emergency
    now: list[str | None] = []
    sure: list[str | None] = []
    critical: list[str | None] = []
    possible: list[str | None] = []
    for concern in case.having("present", "open", "reported", "seen"):
        if concern.kind == "seen":
            known = questions.get(concern.finding or "")
            if concern.urgency == "emergency":
                now.append(steps.emergency)
            elif known:
                (sure if concern.refers else possible).append(known.next_step if concern.refers else known.if_possible)
            continue
        template = questions[concern.finding or ""]
        whole = questions.get(template.part_of or "")
        own = template.next_step or (whole.next_step if whole else None)
        if concern.urgency == "emergency":
            now.append(own or steps.emergency)
        elif template.critical and concern.kind == "reported":  # a person has seen it, so it cannot wait for the reader
            now.append(own)
        elif concern.kind == "present" or (concern.kind == "open" and concern.refers and not template.critical):
            sure.append(own)
        elif concern.kind == "open" and case.findings[concern.finding or ""].grade != "not seen":
            (critical if template.critical else possible).append(template.if_possible)
    if any(concern.refers for concern in case.concerns) and not any(sure):
        sure = [] if case.urgency == "emergency" else [steps.refer]
    sure = list(filter(None, sure))
    # A likely finding's own step leads. One that is critical but only possible still comes before any other.
    first = sure[:1] if sure[:1] != [steps.refer] else []
    ordered = list(dict.fromkeys(filter(None, now + first + critical + sure + possible)))
    # A reasoner's plan follows, and then one step is enough, unless the next is of a critical finding.
    most = 1 if prose.next_step(case) and not any(critical + now[1:]) else 2
    return " ".join(ordered[:most]) or steps.review


def _remedy(case: Assessment) -> list[str]:
    """An emergency does not wait for a better image."""
    return [] if case.urgency == "emergency" else [FAULTS[fault.name].remedy for fault in case.having("fault")[:1]]


def _differential(case: Assessment) -> list[Candidate]:
    """The diagnosis agent's hypotheses from the image, each at the chance that the findings give it."""
    chances: dict[str, float] = {finding.title: finding.chance for finding in case.graded}
    left_out = {finding.title for finding in case.graded if finding.grade == "not seen"}
    left_out |= {finding.title for finding in case.graded if case.suggested and not finding.raised}
    if diagnosis := case.diagnosis:
        chances |= diagnosis.verdict.probabilities
    # A reader would call any rash the nearest lesion that it knows, and one with no record has no chance to show.
    validated = diagnosis and diagnosis.verdict.validated
    # A dark or blurred cancer looks benign to it too.
    if case.having("outside", "fault") or (case.having("sign", "unread", "reported") and not validated):
        left_out |= {name for template in case.specialty.questions.values() for name in template.reassuring}
    left_out |= {finding.title for finding in case.findings.values() if finding.verdict.read.written}
    if diagnosis and diagnosis.verdict.read.written and case.suggested:
        left_out |= set(diagnosis.template.options)
    names = [hypothesis.name for hypothesis in case.ledger.hypotheses if hypothesis.source == "image"]
    stated = {
        hypothesis.name: hypothesis.probability for hypothesis in case.ledger.hypotheses if hypothesis.source == "image"
    }
    names += diagnosis.verdict.probabilities if diagnosis and diagnosis.verdict.validated else []
    candidates = [
        Candidate(name=n, probability=chances.get(n, stated.get(n))) for n in dict.fromkeys(names) if n not in left_out
    ]
    return sorted(candidates, key=lambda candidate: -(candidate.probability or 0))


def _ask(case: Assessment) -> list[str]:
    """What the history leaves open. Questions on a finding that is possible come first."""
    raised = [finding.name for finding in gravest_first(case.named) if finding.raised]

    def place(prompt: Prompt) -> int:
        return min((raised.index(name) for name in prompt.findings if name in raised), default=len(raised))

    prompts = [p for p in case.specialty.ask if not p.regions or case.ledger.region in p.regions]
    still_open = [prompt for prompt in prompts if not any(_touched(line, case) for line in prompt.covers)]
    return [prompt.text for prompt in sorted(still_open, key=place)[:_MOST_ASKED]]


def _touched(line: str, case: Assessment) -> bool:
    field, _, value = line.partition(".")
    told = [fact.value.removeprefix("no ") for fact in case.ledger.facts if fact.field == field]
    return value in told if value else bool(told)
