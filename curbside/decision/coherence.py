"""Chances that agree with each other: a finding is never likelier than the whole that it is a part of."""

from collections.abc import Mapping

from curbside.cases.evidence import Read
from curbside.cases.results import Probabilities
from curbside.specialties import Specialty


def coherent(reads: Mapping[str, Read], specialty: Specialty) -> dict[str, Probabilities]:
    """The probabilities of these reads, which are by the id of the specialty's question."""
    chances = {name: read.probabilities for name, read in reads.items()}
    for name, part in reads.items():
        template = specialty.questions[name]
        whole = template.part_of or ""
        if whole not in reads or "yes" not in chances[whole]:
            continue
        if not template.finding:
            chances[name] = _shared_out(chances[name], template.worrying, chances[whole]["yes"])
        elif chances[name]["yes"] > chances[whole]["yes"]:
            if _on_another_scale(part, reads[whole]):
                chances[name] = chances[whole]
            else:
                chances[whole] = chances[name]
    return chances


def _on_another_scale(part: Read, whole: Read) -> bool:
    """A reader's low chances run high beside the one of its findings that was calibrated to a healthier clinic."""
    return whole.local and not part.local and part.source == whole.source and part.probabilities["yes"] < 0.5


def _shared_out(diagnoses: Probabilities, worrying: list[str], chance: float) -> Probabilities:
    """The worrying diagnoses share `chance` in their own proportions, and the others share the rest."""
    shared: Probabilities = {}
    for inside, total in ((True, chance), (False, 1 - chance)):
        group = {name: max(p, 1e-12) for name, p in diagnoses.items() if (name in worrying) == inside}
        shared |= {name: total * p / sum(group.values()) for name, p in group.items()}
    return {name: shared[name] for name in diagnoses}
