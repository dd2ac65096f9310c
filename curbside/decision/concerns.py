"""What is worrying about a case, whatever was asked. A case with no concern is routine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from curbside.cases.faults import FAULTS
from curbside.cases.results import Finding, Urgency
from curbside.decision.findings import Screened, gravest_first, leading
from curbside.decision.ledger import Ledger
from curbside.decision.phrases import percent
from curbside.decision.reasoner_findings import GradedFinding
from curbside.decision.weighing import Weighed
from curbside.specialties import Specialty

Kind = Literal[
    "sign",  # a warning sign in the text
    "present",  # a reader's finding that is likely
    "open",  # one that is possible, or not ruled out
    "seen",  # a reasoner's finding
    "reported",  # a finding that the text reports
    "conflict",  # text that the image goes against
    "unread",  # an image or a text that was not read
    "fault",  # what is wrong with an image
    "out_of_scope",  # what the history tells of, and no reader knows
    "unvalidated",  # no validated reader has read the image
    "raised",  # the urgency that a reasoner or a user's agent gives
    "caveat",  # what no image of this region can rule out
]
URGENCIES: list[Urgency] = ["routine", "review", "emergency"]
rank = URGENCIES.index


@dataclass(frozen=True)
class Concern:
    """`refers` says that it is reason enough to refer. `finding` is the id of the question that it came from.

    A warning sign has a `name`, and a `quote` from its `source`. With no `bears_on`, it bears on every finding.
    A finding that is `talked_down` had a graver grade before the text moved it.
    """

    kind: Kind
    what: str
    urgency: Urgency = "review"
    refers: bool = False
    finding: str | None = None
    name: str = ""
    quote: str = ""
    source: str = ""
    bears_on: tuple[str, ...] = ()
    talked_down: bool = False

    @property
    def reason(self) -> str:
        return f'{self.what}: "{self.quote}"' if self.quote else self.what

    def clause(self, quoted: bool = True) -> str:
        """The reason as a whole clause, which for a sign says whose text has it."""
        reason = self.reason if quoted else self.what
        return f"{self.source} has {reason}" if self.kind == "sign" else reason


def concerns(
    ledger: Ledger,
    verdicts: list[Weighed],
    findings: list[Screened],
    reasoner_findings: list[GradedFinding],
    specialty: Specialty,
) -> list[Concern]:
    """The gravest first."""
    found = [of_sign(sign, "emergency") for sign in ledger.emergency_signs]
    found += _of_the_image(findings)
    found += [_of_the_reasoner(each) for each in reasoner_findings if each.raised or each.seen.critical]
    found += [of_sign(flag, "review", specialty.bears_on.get(flag.field, ())) for flag in ledger.red_flags]
    found += _of_the_note(verdicts, findings)
    found += [Concern("unread", f"not every image was read: {why}") for why in ledger.unread_images]
    found += [Concern("fault", FAULTS[code].what, name=code) for code in ledger.faults]
    found += [Concern("unread", why) for why in (ledger.mismatch, ledger.unread_text) if why]
    for remark in ledger.remarks:
        if remark.urgency != "routine":
            found.append(Concern("raised", f"{remark.agent}: {remark.text}", remark.urgency, source=remark.agent))
    for mention in ledger.out_of_scope:
        what = f"the history tells of {mention.field}, which is outside what the reader knows"
        found.append(Concern("out_of_scope", what, name=mention.field))
    if why := _why_unvalidated(ledger, findings):
        found.append(Concern("unvalidated", why))
    if caveat := specialty.in_region(ledger.region).caveat:
        found.append(Concern("caveat", caveat))
    return gravest(found)


def gravest(found: list[Concern]) -> list[Concern]:
    return sorted(dict.fromkeys(found), key=lambda concern: (-rank(concern.urgency), not concern.refers))


def of_sign(sign: Finding, urgency: Urgency, bears_on: Sequence[str] = ()) -> Concern:
    what = f"{'an emergency sign' if urgency == 'emergency' else 'a red flag'} ({sign.field})"
    return Concern("sign", what, urgency, True, None, sign.field, sign.quote, sign.source, tuple(bears_on))


def _of_the_reasoner(finding: GradedFinding) -> Concern:
    seen = finding.seen
    urgency: Urgency = "emergency" if seen.critical and (seen.probability or 0) >= 0.5 else "review"
    refers = seen.critical or (finding.grade == "likely" and bool(seen.finding))
    return Concern("seen", f"the reasoner saw {finding.title}", urgency, refers, seen.finding, seen.name)


def _of_the_image(findings: list[Screened]) -> list[Concern]:
    """The graver of the blind read and the shifted one counts, so that no text can talk a case down."""
    found, deciding = [], leading([finding for finding in findings if finding.grade])
    for finding in gravest_first([finding for finding in findings if not finding.affirmed_by_reasoner]):
        verdict, name, grades = finding.verdict, finding.name, (finding.grade, finding.blind_grade)
        chance = max(finding.chance, finding.blind_chance)
        talked_down = finding.grade != finding.blind_grade and chance != finding.chance
        title = f"on the image alone, {finding.title}" if talked_down else finding.title
        probable = verdict.validated and chance > 0.5
        urgency: Urgency = "emergency" if finding.template.critical and probable else "review"
        if "likely" in grades or (not finding.grade and finding.state == "present"):
            found.append(Concern("present", f"{title} is likely", urgency, True, name, talked_down=talked_down))
        elif "possible" in grades:
            found.append(Concern("open", f"{title} is possible ({percent(chance)})", urgency, probable, name))
        elif finding in deciding and (finding.state != "absent" or len(verdict.possible_blind) != 1):
            why = "not every image was read for it" if verdict.read.skipped else "the reader is not sure of this image"
            found.append(Concern("open", f"{finding.title} is not ruled out, since {why}", finding=name))
        elif finding.stands_alone and (finding.state == "open" or finding.blind_chance > 0.5):
            found.append(Concern("open", f'the read is not sure of "{finding.template.text}"', finding=name))
    return found


def _of_the_note(verdicts: list[Weighed], findings: list[Screened]) -> list[Concern]:
    found = []
    for verdict in verdicts:
        if verdict.query.clinical and verdict.conflicts:
            conflict = verdict.conflicts[0]
            how = "the text and the image disagree" if conflict.kind == "claim" else "the history points the other way"
            found.append(Concern("conflict", how, finding=verdict.query.template, quote=conflict.quote))
    for finding in findings:
        for stance in finding.verdict.entry.said_by("claim"):
            if stance.affirms and set(stance.affirms) <= set(finding.template.worrying) and finding.state != "present":
                what = f"the text reports {finding.template.finding or stance.affirms[0]}"
                found.append(Concern("reported", what, refers=True, finding=finding.name, quote=stance.quote))
    return found


def _why_unvalidated(ledger: Ledger, findings: list[Screened]) -> str | None:
    validated = [finding for finding in findings if finding.verdict.validated]
    if any(finding.grade or finding.stands_alone for finding in validated):
        only_written = all(finding.verdict.read.written for finding in validated)
        return "only the reasoner has read this image, which cannot make a case routine" if only_written else None
    if declined := [probe for finding in findings for probe in finding.verdict.read.probes if probe.declined]:
        return f"the {declined[0].name} reader declined, because {declined[0].declined}"
    return "Curbside has no validated model for this image" if ledger.has_images else "no image was read"
