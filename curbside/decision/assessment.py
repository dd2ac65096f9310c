"""A ledger, weighed: what the image shows and what is worrying. The answers and the impression both come from it."""

from dataclasses import dataclass

from curbside.cases.results import Urgency
from curbside.config import Config
from curbside.decision.concerns import Concern, concerns
from curbside.decision.findings import Screened, screen
from curbside.decision.ledger import Ledger
from curbside.decision.weighing import Verdict, weigh
from curbside.specialties import Specialty


@dataclass(frozen=True)
class Assessment:
    """`verdicts` are by the id of their entry, and `findings` by that of the specialty's question."""

    ledger: Ledger
    specialty: Specialty
    config: Config
    verdicts: dict[str, Verdict]
    findings: dict[str, Screened]
    concerns: list[Concern]

    @classmethod
    def of(cls, ledger: Ledger, specialty: Specialty, config: Config) -> "Assessment":
        verdicts = {name: weigh(entry, config) for name, entry in ledger.entries.items()}
        findings = screen(verdicts, specialty, config)
        found = concerns(ledger, verdicts, list(findings.values()), specialty, config)
        return cls(ledger, specialty, config, verdicts, findings, found)

    @property
    def urgency(self) -> Urgency:
        return self.concerns[0].urgency if self.concerns else "routine"

    @property
    def graded(self) -> list[Screened]:
        """The likeliest first, and a whole before its parts."""
        wholes = {finding.template.part_of for finding in self.findings.values()}
        return sorted(
            (finding for finding in self.findings.values() if finding.grade),
            key=lambda f: (-f.chance, f.name not in wholes, f.name),
        )

    @property
    def named(self) -> list[Screened]:
        """The graded findings, less a broad one such as any abnormality."""
        return [finding for finding in self.graded if not finding.template.broad]

    @property
    def diagnosis(self) -> Screened | None:
        """The choice among diagnoses, if the specialty has one and the image was read for it."""
        for finding in self.findings.values():
            verdict = finding.verdict
            if finding.template.intent == "diagnosis" and verdict.entry.blind and verdict.may_answer(self.config):
                return finding
        return None

    @property
    def ungraded(self) -> list[Screened]:
        """Worrying questions of a user's specialty that name no finding, and are part of none."""
        return [finding for finding in self.findings.values() if finding.stands_alone(self.config)]

    def having(self, *kinds: str) -> list[Concern]:
        return [concern for concern in self.concerns if concern.kind in kinds]
