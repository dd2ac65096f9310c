"""The reasoner's part of an impression. Code writes what comes before it, and says whose it is."""

from curbside.cases.results import Candidate, FindingRead
from curbside.decision.assessment import Assessment
from curbside.decision.phrases import listed, percent
from curbside.decision.sightings import differs, second_verdict

MARK = "The reasoner (a model, not validated"


def summary(case: Assessment) -> list[str]:
    if case.fault:
        return [f"the reasoner's own words were set aside, since {case.fault}"]
    written = case.synthesis.summary.strip() if case.synthesis else ""
    return [f"{MARK}) writes: {written}"] if written else []


def next_step(case: Assessment) -> list[str]:
    if not case.synthesis or not case.synthesis.next_step.strip():
        return []
    uncited = "" if case.synthesis.citations else ", citing no source"
    return [f"{MARK}{uncited}) advises: {case.synthesis.next_step.strip()}"]


def differential(case: Assessment) -> list[Candidate]:
    return [Candidate(name=line.name, why=line.why, written=True) for line in case.suggested]


def rows(case: Assessment) -> list[FindingRead]:
    return [
        FindingRead(
            id=f"reasoner:{number}",
            name=each.seen.name,
            grade=each.grade,
            read="likely" if each.grade == "likely" else "possible" if each.raised else "cannot tell",
            probability=each.seen.probability,
            zone=each.seen.where,
            reader="reasoner",
        )
        for number, each in enumerate(case.sightings, 1)
    ]


def beside_the_readers(case: Assessment, headline: str) -> list[str]:
    """Its findings that the headline has no room for, where it and a reader differ, and what a second look found."""
    parts, look = [], case.ledger.look
    more = [each for each in case.sightings if (each.raised or each.seen.critical) and each.title not in headline]
    if more:
        parts.append(f"the reasoner also raises {listed([each.title for each in more])}")
    if look and look.trusted and (harmless := [seen.name for seen in look.findings if seen.harmless]):
        parts.append(f"the reasoner also describes {listed(harmless)}")
    for sees in (True, False):
        own = [f for f in case.graded if differs(f, case.config) and f.leans_present != sees]
        own = [finding for finding in own if not finding.template.broad] or own
        if own:
            chances = listed([f"{finding.title} at {percent(finding.chance)}" for finding in own])
            parts.append(f"the reader puts {chances}, where the reasoner {'sees' if sees else 'does not see'} that")
    looks: dict[tuple[str, str, bool], list[str]] = {}
    for second in case.ledger.second_looks:
        looks.setdefault((second.reader, second.how, second.held), []).append(second.finding)
    for (reader, how, held), names in looks.items():
        parts.append(f"{reader}'s read of {listed(names)} {'held' if held else 'did not hold'} {how}")
    return parts


def second_read(case: Assessment, names: list[str]) -> str:
    """What the reasoner made of these findings, where a probe has read them too."""
    said = []
    for finding in (finding for finding in case.graded if finding.name in names):
        if second := second_verdict(finding.verdict, case.config):
            stated = f" ({percent(second.read.stated)} sure)" if second.read.stated else ""
            said.append(f"{'sees' if second.leaning == ['yes'] else 'does not see'} {finding.title}{stated}")
    return f"The reasoner {listed(said)}" if said else ""
