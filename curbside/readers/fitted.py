"""What linear and attention probes share as readers."""

from collections.abc import Mapping

import numpy as np

from curbside.cases.evidence import Read
from curbside.cases.results import Probabilities, Record
from curbside.config import DEFAULT_RISK
from curbside.probing.card import SourceCard, Target
from curbside.probing.conformal import floors
from curbside.probing.features import Features
from curbside.probing.probe import Probe
from curbside.readers.base import Declined, Reader
from curbside.readers.records import measure, with_errors
from curbside.specialties import Specialty

UNLIKE = "the image is unlike those that it was fitted on"


class FittedReader(Reader):
    """Its record is from the folds in which it had not seen the patient."""

    def __init__(self, probe: Probe, features: Features) -> None:
        self.probe, self.card, self.features, self.config = probe, probe.card, features, features.models.config
        self.name, self.limits = probe.card.name, probe.card.limits

    def risks(self, target: Target) -> list[float]:
        """For each label, the chance that it is left out of the answer set when it is true.

        A card's sensitivity holds at the default risk, and follows the user's.
        """
        card, risk = self.card, self.config.risk
        each = [min(risk * card.risk_factor, max(risk, 0.5))] * (2 if target.multi else len(target.labels))
        if card.sensitivity and target == card.target:
            each[target.labels.index("yes")] = min((1 - card.sensitivity) * risk / DEFAULT_RISK, 0.5)
        return each

    def measured(self, target: Target, chances: np.ndarray, truth: np.ndarray, patients: np.ndarray | None) -> Record:
        """From held-out probabilities. A calibrated yes/no probe also gets its errors at the user's risk."""
        present = truth if target.multi else np.eye(len(target.labels))[truth]
        record = measure(chances, present, f"{self.card.data}, cross-validated", patients)
        if target.multi or target.labels != ["no", "yes"] or not self.card.calibrated:
            return record
        kept, yes = chances >= floors(chances, truth, self.risks(target)), chances.argmax(1) == 1
        alone = kept.sum(1) == 1
        return with_errors(record, alone & kept[:, 1] & yes, alone & kept[:, 0] & ~yes, truth == 1)

    def check_source(self, source: SourceCard, specialty: Specialty | None = None) -> None:
        now = self.features.identity(source.name, specialty)
        if changed := [key for key, value in source.identity.items() if now.get(key) != value]:
            raise Declined(f"it was fitted with another {changed[0]} of {source.name}; fit it again")

    def new_read(self) -> Read:
        warnings = [f"Probe {self.name}: {warning}" for warning in self.card.warnings]
        return Read(source=f"probe {self.name}", warnings=warnings)


def by_option(target: Target, labels: Mapping[str, str], values: np.ndarray) -> Probabilities:
    """`values` are in the order of the target's labels, and `labels` gives the one that each option stands for."""
    return {option: float(values[target.labels.index(label)]) for option, label in labels.items()}
