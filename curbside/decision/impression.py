"""The consult in brief: a summary, the differential, the urgency and a next step."""

from dataclasses import replace

from curbside.cases.results import Candidate, Change, FindingRead, Hypothesis, Impression, Mark, Statement, Urgency
from curbside.config import Config
from curbside.decision.concerns import Concern, Screened
from curbside.specialties import Specialty


def impression(
    found: list[Concern],
    findings: list[Screened],
    omitted: list[Statement],
    sides: dict[str, str],
    changes: list[Change],
    hypotheses: list[Hypothesis],
    specialty: Specialty,
    config: Config,
) -> Impression:
    urgency: Urgency = found[0].urgency if found else "routine"
    differential = _differential(found, findings, hypotheses, specialty, config)
    return Impression(
        summary=" ".join(_summary(found, findings, config) + _beside(findings, omitted, sides, changes)),
        marks=_marks(findings, config),
        findings=_table(found, findings, config),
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
    parts = _signs(found)
    read = [f for f in findings if f.verdict.may_answer(config) and f.verdict.entry.blind]
    parts += _seen([replace(f, state="open") if _withheld(f, found) else f for f in read if f.template.finding])
    for finding in (f for f in read if f.template.intent == "diagnosis" and f.verdict.validated):
        in_doubt = any(whole.name == finding.template.part_of and whole.state != "absent" for whole in findings)
        if _reassures(finding, findings) and (_warned(found) or in_doubt):
            continue
        parts.append(
            f"Of the {len(finding.template.options)} diagnoses that its reader knows, it is most like {finding.title}"
        )
    if read and not any(finding.verdict.validated for finding in read):
        parts.append("That is the reading of a model that has not been validated")
    elif unvalidated := next((c for c in found if c.kind == "unvalidated"), None):
        parts.append(f"{unvalidated.reason}, so nothing is ruled out")
    titles = {finding.name: finding.title for finding in findings if finding.template.finding}
    for kind, said in (("conflict", "The text and the image disagree"), ("reported", "The text reports a finding")):
        if own := [concern for concern in found if concern.kind == kind]:
            names = list(dict.fromkeys(titles[c.finding] for c in own if c.finding in titles))
            narrow = [name for name in names if name != titles.get("abnormal")] or names
            if narrow:
                said = f"{said} on {listed(narrow)}" if kind == "conflict" else f"The text reports {listed(narrow)}"
            parts.append(said)
            break
    parts += [concern.reason for concern in found if concern.kind == "unread"][:1]
    if not found:
        parts.append("Nothing else was checked, and this does not clear the patient")
    return [sentence(part) for part in parts]


def _signs(found: list[Concern]) -> list[str]:
    """The gravest kind of warning sign, all by name, with the words of the first."""
    signs = [concern for concern in found if concern.kind == "sign"]
    if not signs:
        return []
    first = signs[0]
    names = [sign.name for sign in signs if (sign.urgency, sign.source) == (first.urgency, first.source)]
    if len(names) == 1:
        return [f"{first.source} has {first.reason}"]
    kind = "emergency signs" if first.urgency == "emergency" else "red flags"
    return [f'{first.source} has {kind} ({"; ".join(names)}): "{first.quote}"']


def _warned(found: list[Concern]) -> bool:
    return any(concern.kind in ("sign", "unread", "reported") for concern in found)


def _reassures(diagnosis: Screened, findings: list[Screened]) -> bool:
    """Whether naming the likeliest diagnosis would speak against the finding that it is a part of, such as cancer."""
    wholes = [finding for finding in findings if finding.name == diagnosis.template.part_of]
    return not all(finding.leans_present for finding in [diagnosis, *wholes])


def _withheld(finding: Screened, found: list[Concern]) -> bool:
    """What an answer may not say beside a warning sign or a note that disagrees, the impression does not say either."""
    return finding.state == "absent" and any(
        concern.kind in ("sign", "unread")
        or concern.urgency == "emergency"
        or (concern.kind in ("conflict", "reported") and finding.name in (concern.finding, concern.part_of))
        for concern in found
    )


def _table(found: list[Concern], findings: list[Screened], config: Config) -> list[FindingRead]:
    """The most worrying first. A reader that may not answer has no line in it."""
    rows, warned = [], any(concern.kind in ("sign", "unread") for concern in found)
    for finding in findings:
        verdict = finding.verdict
        if not (finding.template.finding and verdict.may_answer(config) and verdict.entry.blind):
            continue
        row = FindingRead(id=finding.name, name=finding.title, read="cannot tell", record=verdict.read.record)
        if finding.state == "present" or (finding.state == "open" and finding.leans_present):
            row.read = "likely" if finding.state == "present" else "possible"
            row.zone = verdict.read.regions[0].zone if verdict.read.regions and finding.template.zoned else ""
        elif finding.state == "absent" and not _withheld(finding, found):
            row.read = "not seen"
        if finding.leans_present or not (warned or _withheld(finding, found)):
            row.probability = verdict.probabilities["yes"]
        rows.append(row)
    order = ["likely", "possible", "cannot tell", "not seen"]
    return sorted(rows, key=lambda row: (order.index(row.read), -(row.probability or 0)))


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


def _beside(
    findings: list[Screened], omitted: list[Statement], sides: dict[str, str], changes: list[Change]
) -> list[str]:
    titles, parts = {finding.name: finding.title for finding in findings}, []
    if omitted:
        parts.append(f"The note does not mention {listed([titles[statement.finding] for statement in omitted], 'or')}")
    for name, side in sides.items():
        parts.append(f"Check the side of the {titles[name]}: the note says {side}, and the reader saw it on the other")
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
    for concern in found:  # a critical finding that a person has seen cannot wait for the reader to agree
        reported = specialty.questions.get(concern.finding or "") if concern.kind == "reported" else None
        if reported and reported.critical and reported.next_step:
            return reported.next_step
    return steps.refer if first.refers else steps.review


def _differential(
    found: list[Concern], findings: list[Screened], hypotheses: list[Hypothesis], specialty: Specialty, config: Config
) -> list[Candidate]:
    """The diagnosis agent's hypotheses from the image, each at the probability that its answer has.

    Beside a warning, no harmless diagnosis is listed, and a read that reassures gives no figures.
    """
    final: dict[str, float | None] = {}
    left_out = {name for template in specialty.questions.values() for name in template.reassuring if _warned(found)}
    for finding in (finding for finding in findings if finding.verdict.may_answer(config)):
        probabilities, name = finding.verdict.probabilities, finding.template.finding
        withheld = _warned(found) and (not finding.leans_present if name else _reassures(finding, findings))
        if name:
            final[name] = None if withheld else probabilities["yes"]
            left_out |= {name} if finding.state == "absent" else set()
        else:
            final |= dict.fromkeys(probabilities) if withheld else probabilities
    candidates = [
        Candidate(name=h.name, probability=final.get(h.name, h.probability))
        for h in hypotheses
        if h.source == "image" and h.name not in left_out
    ]
    return sorted(candidates, key=lambda candidate: -(candidate.probability or 0))
