"""The audit of a synthesis. Code cannot check prose, so it checks the fields that go with it."""

from curbside.cases.results import Urgency
from curbside.cases.written import Synthesis
from curbside.decision.concerns import rank
from curbside.decision.phrases import listed
from curbside.decision.reasoner_findings import GradedFinding, names_it
from curbside.text.anatomy import sides


def fault_in(synthesis: Synthesis, least: Urgency, findings: list[GradedFinding], mirrored: bool) -> str | None:
    """Why its prose is set aside. Its urgency counts whatever this says."""
    if not synthesis.trusted:
        return "its model has not been shown to know this"
    if rank(synthesis.urgency or "routine") < rank(least):
        return f"it gave the urgency as {synthesis.urgency or 'nothing'}, where the evidence calls for {least}"
    said = " ".join([synthesis.summary, synthesis.next_step, *(line.name for line in synthesis.differential)])
    if mirrored and sides(f"{said} {synthesis.draft}"):
        return "it named a side of a film that may be mirrored"
    covered = {name.casefold() for name in synthesis.covers}
    dropped = []
    for finding in findings:
        seen = finding.seen
        accounted_for = finding.grade != "likely" or seen.only_answered or seen.name.casefold() in covered
        # A grave finding must be in the words themselves.
        if (seen.critical or not accounted_for) and not names_it(said, seen.name):
            dropped.append(seen.name)
    return f"it left out {listed(dropped)}, which it saw in its blind read" if dropped else None
