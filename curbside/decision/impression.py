"""The consult in brief: a summary, the differential, the urgency and a next step."""

from curbside.cases.results import Candidate, Change, Hypothesis, Impression, Mark, Statement, Urgency
from curbside.config import Config
from curbside.decision.concerns import Concern, Screened
from curbside.specialties import Specialty


def impression(
    found: list[Concern],
    findings: list[Screened],
    omitted: list[Statement],
    changes: list[Change],
    hypotheses: list[Hypothesis],
    specialty: Specialty,
    config: Config,
) -> Impression:
    urgency: Urgency = found[0].urgency if found else "routine"
    differential = _differential(findings, hypotheses, config)
    return Impression(
        summary=" ".join(_summary(found, findings, config) + _beside(findings, omitted, changes)),
        marks=_marks(findings, config),
        urgency=urgency,
        next_step=_next_step(found, specialty),
        differential=differential,
        reasons=[concern.reason for concern in found],
    )


def listed(names: list[str], joint: str = "and") -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {joint} {names[-1]}"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:] + ("" if text.endswith((".", '."', '?"', '!"')) else ".")


def _summary(found: list[Concern], findings: list[Screened], config: Config) -> list[str]:
    parts = []
    if emergency := next((c for c in found if c.kind == "sign" and c.urgency == "emergency"), None):
        parts.append(f"The history has {emergency.reason}")
    read = [f for f in findings if f.verdict.may_answer(config) and f.verdict.entry.blind]
    # What an answer may not say beside a warning sign or a note that disagrees, the summary does not say either.
    unsafe = any(concern.kind in ("sign", "unread") for concern in found)
    disputed_names = {concern.finding for concern in found if concern.kind in ("conflict", "reported")}
    sayable = [f for f in read if f.state != "absent" or not (unsafe or f.name in disputed_names)]
    parts += _seen([f for f in sayable if f.template.finding])
    for finding in (f for f in read if f.template.intent == "diagnosis" and f.verdict.validated):
        parts.append(
            f"Of the {len(finding.template.options)} diagnoses that its reader knows, it is most like {finding.title}"
        )
    if read and not any(finding.verdict.validated for finding in read):
        parts.append("That is the reading of a model that has not been validated")
    elif unvalidated := next((c for c in found if c.kind == "unvalidated"), None):
        parts.append(f"{unvalidated.reason}, so nothing is ruled out")
    if flag := next((c for c in found if c.kind == "sign" and c.urgency == "review"), None):
        parts.append(f"The history has {flag.reason}")
    disputed = [c for c in found if c.kind == "conflict"] or [c for c in found if c.kind == "reported"]
    parts += [concern.reason for concern in disputed[:1] + [c for c in found if c.kind == "unread"][:1]]
    if not found:
        parts.append("Nothing else was checked, and this does not clear the patient")
    return [sentence(part) for part in parts]


def _seen(findings: list[Screened]) -> list[str]:
    """A broad finding, such as any abnormality, is named only where it adds to the narrow ones."""
    parts = [f for f in findings if f.template.part_of]
    wholes = {f.template.part_of for f in parts}
    said = [f for f in findings if f.name not in wholes or all(part.state != f.state for part in parts)]
    present, absent = [_placed(f) for f in said if f.state == "present"], [f.title for f in said if f.state == "absent"]
    likely = [f.title for f in said if f.state == "open" and f.leans_present]
    unsure = [f.title for f in said if f.state == "open" and not f.leans_present]
    sentences = []
    if present:
        sentences.append(f"The image suggests {listed(present)}")
    if likely:
        sentences.append(f"The image may {'also ' if present else ''}show {listed(likely)}")
    if unsure:
        sentences.append(f"{listed(unsure)} cannot be excluded")
    if absent:
        sentences.append(f"The image does not suggest {listed(absent, 'or')}")
    return sentences


def _placed(finding: Screened) -> str:
    regions = finding.verdict.read.regions
    return (
        f"{finding.title} ({regions[0].zone})"
        if regions and regions[0].zone and finding.template.zoned
        else finding.title
    )


def _beside(findings: list[Screened], omitted: list[Statement], changes: list[Change]) -> list[str]:
    titles, parts = {finding.name: finding.title for finding in findings}, []
    if omitted:
        parts.append(f"The note does not mention {listed([titles[statement.finding] for statement in omitted], 'or')}")
    for kind in ("new", "still there", "gone"):
        if names := [titles[change.finding] for change in changes if change.change == kind]:
            parts.append(f"{kind} since the earlier image: {listed(names)}")
    return [sentence(part) for part in parts]


def _marks(findings: list[Screened], config: Config) -> list[Mark]:
    """The likeliest first. A broad finding is marked only if no narrow one is."""
    likely = [
        f
        for f in findings
        if f.template.finding and f.leans_present and f.verdict.may_answer(config) and f.verdict.read.regions
    ]
    likely = [finding for finding in likely if finding.template.part_of] or likely
    likely.sort(key=lambda finding: -finding.verdict.probabilities["yes"])
    return [Mark(finding=f.title, sure=f.state == "present", regions=f.verdict.read.regions) for f in likely]


def _next_step(found: list[Concern], specialty: Specialty) -> str:
    steps = specialty.next_steps
    if not found:
        return steps.routine
    first = found[0]
    template = specialty.questions.get(first.finding or "")
    if first.kind == "present" and template:
        whole = specialty.questions.get(template.part_of or "")
        if own := template.next_step or (whole and whole.next_step):
            return own
    if first.urgency == "emergency":
        return steps.emergency
    return steps.refer if first.refers else steps.review


def _differential(findings: list[Screened], hypotheses: list[Hypothesis], config: Config) -> list[Candidate]:
    """The diagnosis agent's hypotheses from the image, each at the probability that its answer has."""
    final: dict[str, float] = {}
    for finding in (finding for finding in findings if finding.verdict.may_answer(config)):
        probabilities = finding.verdict.probabilities
        final |= {finding.template.finding: probabilities["yes"]} if finding.template.finding else probabilities
    candidates = [
        Candidate(name=h.name, probability=final.get(h.name, h.probability)) for h in hypotheses if h.source == "image"
    ]
    return sorted(candidates, key=lambda candidate: -(candidate.probability or 0))
