"""The audit of a synthesis. Code cannot check prose, so it checks the fields that go with it."""

from curbside.cases.results import Urgency
from curbside.cases.written import Synthesis
from curbside.decision.concerns import URGENCIES
from curbside.decision.phrases import listed
from curbside.decision.sightings import Graded, names_it
from curbside.text.anatomy import sides


def fault_in(synthesis: Synthesis, least: Urgency, sightings: list[Graded], mirrored: bool = False) -> str | None:
    """Why its prose is set aside. Its urgency counts whatever this says."""
    if not synthesis.trusted:
        return "its model has not been shown to know this"
    if URGENCIES.index(synthesis.urgency or "routine") < URGENCIES.index(least):
        return f"it gave the urgency as {synthesis.urgency or 'nothing'}, where the evidence calls for {least}"
    said = " ".join([synthesis.summary, synthesis.next_step, *(line.name for line in synthesis.differential)])
    if mirrored and sides(f"{said} {synthesis.draft}"):
        return "it named a side of a film that may be mirrored"
    covered = {name.casefold() for name in synthesis.covers}
    dropped = [
        each.seen.name
        for each in sightings
        if (each.seen.critical or each.grade == "likely") and not names_it(said, each.seen.name)
        # A grave finding must be in the words themselves.
        if each.seen.critical or not (each.seen.only_answered or each.seen.name.casefold() in covered)
    ]
    return f"it left out {listed(dropped)}, which it saw in its blind read" if dropped else None
