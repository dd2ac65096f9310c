"""What a fitted probe must say about its data: which cases they were, and whether there were enough."""

from collections import Counter
from collections.abc import Sequence

from curbside.datasets import Dataset
from curbside.datasets.identity import identity_of, remember
from curbside.fitting.tasks import Task
from curbside.probing.probe import FITTED_ON, Probe

# With fewer patients than this in a class, no answer set at the default risk can leave that class out.
FEWEST = 19


def too_few(task: Task) -> str | None:
    """Why a task's data cannot calibrate a probe, if it cannot. A rare class is allowed beside two common ones."""
    patients = Counter(label for label, _ in {(label, e.group) for e in task.examples for label in e.labels})
    second = [*sorted(patients.values(), reverse=True), 0][1]
    if second >= FEWEST:
        return None
    return (
        f"Too few cases: {task.name} has {second} patients in its second commonest class, and calibration needs "
        f"{FEWEST}. The probe is not calibrated and has no record, so its answers are marked as not validated."
    )


def note_provenance(probe: Probe, tasks: Sequence[Task], dataset: Dataset) -> None:
    used, blind = {example.case_id for task in tasks for example in task.examples}, not probe.sources(image=True)
    identities = [identity_of(case, dataset, blind) for case in dataset.cases if case.id in used]
    probe.add_part(FITTED_ON, remember(identities))
    scarce = [warning for task in tasks if (warning := too_few(task))]
    # One rare finding of an attention probe has a wide interval of its own, and does not spoil the rest.
    if len(scarce) == len(tasks):
        probe.card.calibrated, probe.card.too_few = False, True
        probe.card.warnings.append(scarce[0])
