"""A ledger, weighed: what the image shows and what is worrying. The answers and the impression both come from it."""

from dataclasses import dataclass

from curbside.cases.faults import MIRRORED
from curbside.cases.results import Urgency
from curbside.cases.written import Suggestion, Synthesis
from curbside.config import Config
from curbside.decision.audit import fault_in
from curbside.decision.concerns import Concern, Kind, concerns, gravest, rank
from curbside.decision.findings import Screened, possible_from, screen
from curbside.decision.ledger import Ledger
from curbside.decision.reasoner_findings import GradedFinding, graded
from curbside.decision.weighing import Weighed, weigh
from curbside.specialties import Specialty
from curbside.specialties.schema import NextSteps


@dataclass(frozen=True)
class Assessment:
    """`verdicts` are by the id of their entry, and `findings` by that of the specialty's question.

    `fault` says why the audit has set aside the synthesis's prose.
    """

    ledger: Ledger
    specialty: Specialty
    config: Config
    verdicts: dict[str, Weighed]
    findings: dict[str, Screened]
    concerns: list[Concern]
    reasoner_findings: list[GradedFinding]
    fault: str | None

    @classmethod
    def of(cls, ledger: Ledger, specialty: Specialty, config: Config) -> "Assessment":
        verdicts = {name: weigh(entry, config) for name, entry in ledger.entries.items()}
        findings = screen(verdicts, specialty, config)
        screened = list(findings.values())
        possible = possible_from([finding for finding in screened if finding.grade], config)
        written = graded(ledger.look, possible) if ledger.look else []
        found, fault = concerns(ledger, list(verdicts.values()), screened, written, specialty), None
        if synthesis := ledger.synthesis:
            least = found[0].urgency if found else "routine"
            fault = fault_in(synthesis, least, written, MIRRORED in ledger.faults)
            if synthesis.urgency and rank(synthesis.urgency) > rank(least):
                urgent = synthesis.urgency == "emergency"
                what = "the reasoner calls this an emergency" if urgent else "the reasoner asks for a review"
                found = gravest([*found, Concern("raised", what, synthesis.urgency, refers=urgent)])
        return cls(ledger, specialty, config, verdicts, findings, found, written, fault)

    @property
    def synthesis(self) -> Synthesis | None:
        """Only one that has passed the audit."""
        return None if self.fault else self.ledger.synthesis

    @property
    def suggested(self) -> list[Suggestion]:
        """The reasoner's differential: that of its synthesis, or else of its blind read."""
        look = self.ledger.look
        return (self.synthesis and self.synthesis.differential) or (look.differential if look and look.trusted else [])

    @property
    def next_steps(self) -> NextSteps:
        return self.specialty.in_region(self.ledger.region).next_steps or self.specialty.next_steps

    @property
    def urgency(self) -> Urgency:
        return self.concerns[0].urgency if self.concerns else "routine"

    @property
    def in_danger(self) -> bool:
        """Whether it is an emergency whatever the image shows."""
        return any(concern.urgency == "emergency" for concern in self.having("sign", "raised"))

    @property
    def refers(self) -> bool:
        return any(concern.refers for concern in self.concerns)

    @property
    def raised(self) -> list[Screened]:
        return [finding for finding in self.graded if finding.raised]

    @property
    def graded(self) -> list[Screened]:
        """The likeliest first, and a whole before its parts."""
        wholes = {finding.template.part_of for finding in self.findings.values()}
        own = [finding for finding in self.findings.values() if finding.grade and not finding.affirmed_by_reasoner]
        return sorted(own, key=lambda f: (-f.chance, f.name not in wholes, f.name))

    @property
    def named(self) -> list[Screened]:
        """The graded findings, less a broad one such as any abnormality."""
        return [finding for finding in self.graded if not finding.template.broad]

    @property
    def diagnosis(self) -> Screened | None:
        """The choice among diagnoses, if the specialty has one and the image was read for it."""
        for finding in self.findings.values():
            if finding.template.intent == "diagnosis" and finding.verdict.reads_the_image:
                return finding
        return None

    @property
    def ungraded(self) -> list[Screened]:
        return [finding for finding in self.findings.values() if finding.stands_alone]

    def having(self, *kinds: Kind) -> list[Concern]:
        return [concern for concern in self.concerns if concern.kind in kinds]
