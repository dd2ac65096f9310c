"""What is worrying about a case, whatever was asked."""

from dataclasses import dataclass
from typing import Literal

from curbside.cases.results import Finding, Urgency
from curbside.config import Config
from curbside.decision.ledger import Ledger
from curbside.decision.weighing import Verdict
from curbside.specialties import Specialty, Template

State = Literal["present", "absent", "open"]
Kind = Literal["sign", "present", "reported", "conflict", "open", "unread", "unvalidated"]
URGENCIES: list[Urgency] = ["routine", "review", "emergency"]


@dataclass(frozen=True)
class Screened:
    """One of the specialty's findings, as far as it was read."""

    name: str
    template: Template
    verdict: Verdict
    state: State

    @property
    def title(self) -> str:
        if self.template.finding:
            return self.template.finding
        leaning = " or ".join(self.verdict.leaning)
        return leaning if self.template.intent == "diagnosis" else f'{leaning} to "{self.template.text}"'

    @property
    def leans_present(self) -> bool:
        return bool(set(self.verdict.leaning) & set(self.template.worrying))


@dataclass(frozen=True)
class Concern:
    """`refers` says that it is reason enough to refer. `finding` is the id of the question that it came from.

    A warning sign has a `name`, and a `quote` from its `source`.
    """

    kind: Kind
    reason: str
    urgency: Urgency = "review"
    refers: bool = False
    finding: str | None = None
    part_of: str | None = None
    name: str = ""
    quote: str = ""
    source: str = "the history"


def state_of(verdict: Verdict, template: Template, config: Config) -> State:
    """A finding is absent only if every image was read for it."""
    possible, worrying = verdict.possible(config), set(template.worrying)
    if possible <= worrying:
        return "present"
    return "open" if possible & worrying or verdict.read.skipped or not verdict.entry.blind else "absent"


def screen(verdicts: dict[str, Verdict], specialty: Specialty, config: Config) -> list[Screened]:
    found = {}
    for verdict in verdicts.values():
        template = specialty.questions.get(verdict.query.template or "")
        if verdict.query.template and template and template.worrying and verdict.query.options == template.options:
            state = state_of(verdict, template, config)
            found[verdict.query.template] = Screened(verdict.query.template, template, verdict, state)
    # The whole cannot be absent while a part of it seems to be there.
    for part in list(found.values()):
        whole = found.get(part.template.part_of or "")
        if whole and whole.state == "absent" and part.leans_present and part.verdict.may_answer(config):
            found[whole.name] = Screened(whole.name, whole.template, whole.verdict, "open")
    return list(found.values())


def concerns(ledger: Ledger, verdicts: dict[str, Verdict], findings: list[Screened], config: Config) -> list[Concern]:
    """The gravest first."""
    found = [_of_sign(sign, "emergency", ledger) for sign in ledger.emergency_signs]
    found += [concern for finding in findings if (concern := _of_finding(finding, config))]
    found += [_of_sign(flag, "review", ledger) for flag in ledger.red_flags]
    for verdict in verdicts.values():
        for conflict in verdict.conflicts[:1] if verdict.query.clinical else []:
            how = "the text and the image disagree" if conflict.kind == "claim" else "the history points the other way"
            reason = f'{how}: "{conflict.quote}"'
            found.append(Concern("conflict", reason, finding=verdict.query.template))
    for finding in findings:
        for stance in finding.verdict.entry.said_by("claim"):
            if stance.affirms and set(stance.affirms) <= set(finding.template.worrying) and finding.state != "present":
                named = finding.template.finding or stance.affirms[0]
                reason, whole = f'the text reports {named}: "{stance.quote}"', finding.template.part_of
                found.append(Concern("reported", reason, refers=True, finding=finding.name, part_of=whole))
    found += [Concern("unread", f"not every image was read: {why}") for why in dict.fromkeys(ledger.unread_images)]
    found += [Concern("unread", why) for why in (ledger.mismatch, ledger.unread_text) if why]
    if not any(finding.verdict.validated and finding.verdict.entry.blind for finding in findings):
        reason = "Curbside has no validated model for this image" if ledger.has_images else "no image was read"
        declined = [p for finding in findings for p in finding.verdict.read.probes if p.declined]
        if declined:
            reason = f"{reason} (the {declined[0].name} reader declined, because {declined[0].declined})"
        found.append(Concern("unvalidated", reason))
    return sorted(dict.fromkeys(found), key=lambda concern: (-URGENCIES.index(concern.urgency), not concern.refers))


def _of_sign(sign: Finding, urgency: Urgency, ledger: Ledger) -> Concern:
    kind = "an emergency sign" if urgency == "emergency" else "a red flag"
    source = "an earlier report" if sign.quote in ledger.prior_sentences else "the history"
    reason = f'{kind} ({sign.field}): "{sign.quote}"'
    return Concern("sign", reason, urgency, refers=True, name=sign.field, quote=sign.quote, source=source)


def _of_finding(finding: Screened, config: Config) -> Concern | None:
    verdict = finding.verdict
    if finding.state == "present":
        critical = finding.template.critical and verdict.validated
        return Concern(
            "present", f"{finding.title} is likely", "emergency" if critical else "review", True, finding.name
        )
    if finding.state == "open" and finding.template.finding and verdict.may_answer(config):
        likely = finding.leans_present and verdict.validated
        return Concern("open", f"{finding.title} is not excluded", refers=likely, finding=finding.name)
    return None
