"""What the image shows: each of the specialty's findings, with its chance and its grade."""

import math
from dataclasses import dataclass
from typing import Literal

from curbside.cases.results import Grade, OperatingPoint
from curbside.config import Config
from curbside.decision import guard
from curbside.decision.coherence import coherent
from curbside.decision.weighing import Weighed
from curbside.specialties import Specialty, Template

Presence = Literal["present", "absent", "open"]
GRADES: list[Grade] = ["likely", "possible", "unlikely", "not seen"]
LIKELY = 0.6


@dataclass(eq=False)
class Screened:
    """One of the specialty's findings, as far as it was read.

    Its `state` is what its reader is sure of. It has a `grade` only if a reader that may answer has read the image.
    """

    name: str
    template: Template
    verdict: Weighed
    state: Presence
    grade: Grade | None = None
    blind_grade: Grade | None = None

    @property
    def title(self) -> str:
        if self.template.finding:
            return self.template.finding
        leaning = " or ".join(self.verdict.leaning)
        return leaning if self.template.intent == "diagnosis" else f'{leaning} to "{self.template.text}"'

    @property
    def leans_present(self) -> bool:
        return bool(set(self.verdict.leaning) & set(self.template.worrying))

    @property
    def chance(self) -> float:
        return sum(self.verdict.probabilities.get(option, 0) for option in self.template.worrying)

    @property
    def blind_chance(self) -> float:
        """With the guard off, the read that has seen the text stands alone."""
        blind = self.verdict.entry.unblinded or self.verdict.entry.blind
        return sum(blind.probabilities.get(option, 0) for option in self.template.worrying) if blind else 0

    @property
    def stands_alone(self) -> bool:
        """A worrying question of a user's specialty that names no finding, and is part of none."""
        return not (self.template.finding or self.template.part_of) and self.verdict.reads_the_image

    @property
    def affirmed_by_reasoner(self) -> bool:
        """Such a finding stands among the reasoner's own, in its words."""
        return bool(self.grade) and self.verdict.read.written and self.blind_chance > 0.5

    @property
    def readers_differ(self) -> bool:
        """Whether the reasoner is sure of the opposite of what the probe leans to."""
        second = self.verdict.second
        return bool(self.grade and second and second.leaning != self.verdict.leaning)

    @property
    def raised(self) -> bool:
        return self.grade in ("likely", "possible")

    @property
    def zone(self) -> str:
        regions = self.verdict.read.regions
        return regions[0].zone if regions and self.template.zoned and self.raised else ""


def state_of(verdict: Weighed, template: Template) -> Presence:
    """A finding is absent only if every image was read for it."""
    possible, worrying = verdict.possible, set(template.worrying)
    if possible <= worrying:
        return "present"
    return "open" if possible & worrying or verdict.read.skipped or not verdict.entry.blind else "absent"


def screen(verdicts: dict[str, Weighed], specialty: Specialty, config: Config) -> dict[str, Screened]:
    """By the id of the specialty's question. It makes the verdicts' chances agree, in place."""
    own = {}
    for verdict in verdicts.values():
        template = specialty.questions.get(verdict.query.template or "")
        if verdict.query.template and template and template.worrying and verdict.query.options == template.options:
            own[verdict.query.template] = verdict
    _reconcile({name: verdict for name, verdict in own.items() if verdict.validated}, specialty)
    found = {}
    for name, verdict in own.items():
        template = specialty.questions[name]
        found[name] = Screened(name, template, verdict, state_of(verdict, template))
    shown = [f for f in found.values() if f.template.finding and f.verdict.reads_the_image]
    possible = possible_from(shown, config)
    for finding in shown:
        finding.grade, finding.blind_grade = grade(finding.chance, possible), grade(finding.blind_chance, possible)
        if finding.grade == "possible":
            finding.state = "open"
    # The whole cannot be absent while a part of it seems to be there.
    for part in found.values():
        whole = found.get(part.template.part_of or "")
        seems = part.raised or (part.leans_present and part.verdict.may_answer)
        if whole and whole.state == "absent" and seems:
            whole.state = "open"
    return found


def possible_from(shown: list[Screened], config: Config) -> float:
    """An uncalibrated reader has no operating point, and its findings are possible wherever it gives no "no"."""
    point = operating_point(shown)
    return point.threshold if point else min(1 - config.abstain_below + 1e-9, 0.5)


def grade(chance: float, possible: float) -> Grade:
    """One scale serves all of a case's findings, so a lower chance never has a more worrying word."""
    if chance >= LIKELY:
        return "likely"
    if chance >= possible:
        return "possible"
    return "unlikely" if chance >= possible / 3 else "not seen"


def leading(shown: list[Screened]) -> list[Screened]:
    """The findings that decide whether a case is routine: those that no validated read of a whole speaks for."""
    wholes = {finding.name for finding in shown if finding.verdict.validated}
    return [finding for finding in shown if finding.template.part_of not in wholes]


def operating_point(shown: list[Screened]) -> OperatingPoint | None:
    points = filter(None, (finding.verdict.read.operating_point for finding in leading(shown)))
    return min(points, key=lambda point: point.threshold, default=None)


def gravest_first(findings: list[Screened]) -> list[Screened]:
    """By grade, then by what is at stake, then by chance."""
    return sorted(
        findings, key=lambda f: (f.grade != "likely", not f.template.critical, -f.template.gravity, -f.chance)
    )


def _reconcile(verdicts: dict[str, Weighed], specialty: Specialty) -> None:
    """The text moves a whole, and with it the diagnoses. Their own shift gets only what that leaves of the cap."""
    reads = {name: v.read.model_copy(update={"probabilities": v.probabilities}) for name, v in verdicts.items()}
    for name, verdict in verdicts.items():
        blind = verdict.entry.blind
        if specialty.questions[name].finding or not blind or verdict.entry.unblinded:
            continue
        own = guard.shift_between(blind.probabilities, verdict.probabilities, False)
        for share in (1, 0.75, 0.5, 0.25, 0):
            lessened = {option: share * amount for option, amount in own.items()}
            reads[name].probabilities = guard.apply(blind.probabilities, lessened, False)
            moved = guard.shift_between(blind.probabilities, coherent(reads, specialty)[name], False).values()
            spread = max(moved) - min(moved)
            if spread <= verdict.cap or math.isclose(spread, verdict.cap):
                break
    for name, chances in coherent(reads, specialty).items():
        verdicts[name].probabilities = chances
