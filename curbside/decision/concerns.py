"""What is worrying about a case, whatever was asked. A case with no concern is routine."""

from dataclasses import dataclass
from typing import Literal

from curbside.cases.faults import FAULTS
from curbside.cases.results import Finding, Urgency
from curbside.config import Config
from curbside.decision.findings import Screened, gravest_first, leading
from curbside.decision.ledger import Ledger
from curbside.decision.phrases import percent
from curbside.decision.sightings import Graded
from curbside.decision.weighing import Weighed
from curbside.specialties import Specialty

Kind = Literal[
    "sign",
    "present",
    "reported",
    "conflict",
    "open",
    "unread",
    "outside",
    "unvalidated",
    "raised",
    "seen",
    "caveat",
    "fault",
]
URGENCIES: list[Urgency] = ["routine", "review", "emergency"]


@dataclass(frozen=True)
class Concern:
    """`refers` says that it is reason enough to refer. `finding` is the id of the question that it came from.

    A warning sign has a `name`, and a `quote` from its `source`. With no `bears_on`, it bears on every finding.
    """

    kind: Kind
    reason: str
    urgency: Urgency = "review"
    refers: bool = False
    finding: str | None = None
    name: str = ""
    quote: str = ""
    source: str = ""
    bears_on: tuple[str, ...] = ()


def concerns(
    ledger: Ledger,
    verdicts: dict[str, Weighed],
    findings: list[Screened],
    sightings: list[Graded],
    specialty: Specialty,
    config: Config,
) -> list[Concern]:
    """The gravest first."""
    found = [_of_sign(sign, "emergency", specialty) for sign in ledger.emergency_signs]
    found += _of_the_image(findings, config)
    found += [_of_sighting(each) for each in sightings if each.raised or each.seen.critical]
    found += [_of_sign(flag, "review", specialty) for flag in ledger.red_flags]
    found += _of_the_note(verdicts, findings)
    found += [Concern("unread", f"not every image was read: {why}") for why in dict.fromkeys(ledger.unread_images)]
    found += [Concern("fault", FAULTS[code].what, name=code) for code in ledger.faults]
    found += [Concern("unread", why) for why in (ledger.mismatch, ledger.unread_text) if why]
    for remark in (remark for remark in ledger.remarks if remark.urgency != "routine"):
        found.append(Concern("raised", f"{remark.agent}: {remark.text}", remark.urgency, source=remark.agent))
    for told in ledger.outside:
        reason = f"the history tells of {told.field}, which is outside what the reader knows"
        found.append(Concern("outside", reason, name=told.field, quote=told.quote))
    if not any(finding.verdict.validated and (finding.grade or finding.stands_alone(config)) for finding in findings):
        reason = "Curbside has no validated model for this image" if ledger.has_images else "no image was read"
        if declined := [p for finding in findings for p in finding.verdict.read.probes if p.declined]:
            reason = f"the {declined[0].name} reader declined, because {declined[0].declined}"
        found.append(Concern("unvalidated", reason))
    elif all(finding.verdict.read.written for finding in findings if finding.verdict.validated):
        found.append(Concern("unvalidated", "only the reasoner has read this image, which cannot make a case routine"))
    if caveat := specialty.in_region(ledger.region).caveat:
        found.append(Concern("caveat", caveat))
    return gravest(found)


def gravest(found: list[Concern]) -> list[Concern]:
    return sorted(dict.fromkeys(found), key=lambda concern: (-URGENCIES.index(concern.urgency), not concern.refers))


def _of_sighting(each: Graded) -> Concern:
    seen = each.seen
    urgent = seen.critical and (seen.probability or 0) >= 0.5
    reason, refers = f"the reasoner saw {each.title}", seen.critical or (each.grade == "likely" and bool(seen.finding))
    return Concern("seen", reason, "emergency" if urgent else "review", refers, seen.finding, seen.name)


def _of_sign(sign: Finding, urgency: Urgency, specialty: Specialty) -> Concern:
    kind = "an emergency sign" if urgency == "emergency" else "a red flag"
    bears_on = () if urgency == "emergency" else tuple(specialty.bears_on.get(sign.field, ()))
    reason = f'{kind} ({sign.field}): "{sign.quote}"'
    return Concern("sign", reason, urgency, True, None, sign.field, sign.quote, sign.source, bears_on)


def _of_the_image(findings: list[Screened], config: Config) -> list[Concern]:
    """The graver of the blind read and the shifted one counts, so that no text can talk a case down."""
    found, shown = [], [finding for finding in findings if finding.grade]
    deciding = leading(shown)
    for finding in gravest_first(findings):
        verdict, grades = finding.verdict, (finding.grade, finding.blind_grade)
        name, title, chance = finding.name, finding.title, max(finding.chance, finding.blind_chance)
        alone = "" if finding.grade == finding.blind_grade or chance == finding.chance else "on the image alone, "
        if verdict.read.written and finding.blind_chance > 0.5 and finding.grade:
            continue  # it is among the reasoner's own findings
        critical = finding.template.critical and verdict.validated and chance > 0.5
        if "likely" in grades or (not finding.grade and finding.state == "present"):
            found.append(
                Concern("present", f"{alone}{title} is likely", "emergency" if critical else "review", True, name)
            )
        elif "possible" in grades:
            urgency: Urgency = "emergency" if critical else "review"
            refers = chance > 0.5 and verdict.validated
            found.append(Concern("open", f"{alone}{title} is possible ({percent(chance)})", urgency, refers, name))
        elif finding in deciding and (finding.state != "absent" or not verdict.blind_is_sure(config)):
            why = "not every image was read for it" if verdict.read.skipped else "the reader is not sure of this image"
            found.append(Concern("open", f"{title} is not ruled out, since {why}", finding=name))
        elif finding.stands_alone(config) and (finding.state == "open" or finding.blind_chance > 0.5):
            found.append(Concern("open", f'the read is not sure of "{finding.template.text}"', finding=name))
    return found


def _of_the_note(verdicts: dict[str, Weighed], findings: list[Screened]) -> list[Concern]:
    found = []
    for verdict in verdicts.values():
        for conflict in verdict.conflicts[:1] if verdict.query.clinical else []:
            how = "the text and the image disagree" if conflict.kind == "claim" else "the history points the other way"
            found.append(Concern("conflict", f'{how}: "{conflict.quote}"', finding=verdict.query.template))
    for finding in findings:
        for stance in finding.verdict.entry.said_by("claim"):
            if stance.affirms and set(stance.affirms) <= set(finding.template.worrying) and finding.state != "present":
                reason = f'the text reports {finding.template.finding or stance.affirms[0]}: "{stance.quote}"'
                found.append(Concern("reported", reason, refers=True, finding=finding.name))
    return found
