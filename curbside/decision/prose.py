"""The reasoner's part of an impression. Code writes what comes before it, and says whose it is."""

from curbside.cases.results import Answer, FindingRead
from curbside.decision.assessment import Assessment
from curbside.decision.phrases import listed, percent
from curbside.decision.standing import has_failed
from curbside.decision.weighing import Weighed

MARK = "The reasoner (a model, not validated"
# A stored result has only these to tell the row of a reasoner's own finding, and its second read of a probe's.
OWN_ROW, SECOND_READ = "reasoner:", "The reasoner"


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


def rows(case: Assessment) -> list[FindingRead]:
    return [
        FindingRead(
            id=f"{OWN_ROW}{number}",
            name=each.seen.name,
            grade=each.grade,
            read="likely" if each.grade == "likely" else "possible" if each.raised else "cannot tell",
            probability=each.seen.probability,
            zone=each.seen.where,
            reader="reasoner",
        )
        for number, each in enumerate(case.reasoner_findings, 1)
    ]


def beside_the_readers(case: Assessment, headline: str) -> list[str]:
    """Its findings that the headline has no room for, where it and a reader differ, and what a second look found."""
    parts, look = [], case.ledger.look
    # Where its own summary stands, its lesser findings are left to that and to the table.
    brief = bool(case.synthesis and case.synthesis.summary.strip())
    more = [each for each in case.reasoner_findings if each.seen.critical or (each.raised and not brief)]
    more = [each for each in more if each.title not in headline]
    if more:
        names = [each.title if each.seen.critical else each.name for each in more]
        parts.append(f"the reasoner also raises {listed(names)}")
    harmless = [seen.name for seen in look.findings if seen.harmless] if look and look.trusted else []
    if harmless and not more and not brief:
        parts.append(f"the reasoner also describes {listed(harmless)}")
    return parts + _differences(case) + _second_looks(case, brief)


def _differences(case: Assessment) -> list[str]:
    parts = []
    for sees, said in ((True, "sees"), (False, "does not see")):
        differing = [finding for finding in case.graded if finding.readers_differ and finding.leans_present != sees]
        if own := [finding for finding in differing if not finding.template.broad] or differing:
            names, chances = [f.title for f in own], [percent(f.chance) for f in own]
            parts.append(f"the reasoner {said} {listed(names)}, which the validated reader puts at {listed(chances)}")
    return parts


def _second_looks(case: Assessment, brief: bool) -> list[str]:
    looks = case.ledger.second_looks
    parts = [f"{look.reader}'s read of {look.finding} did not hold {look.how}" for look in looks if not look.held]
    held = [look for look in looks if look.held]
    if held and (not brief or case.having("conflict")):
        findings = list(dict.fromkeys(look.finding for look in held))
        ways = list(dict.fromkeys(look.how for look in held))
        which = "every other read" if parts else f"the read of {listed(findings)}"
        parts.append(f"{which} held {listed(ways)}")
    return parts


def second_read(case: Assessment, names: list[str]) -> str:
    """What the reasoner made of these findings, where a probe has read them too and is unsure or differs."""
    said = []
    for finding in (finding for finding in case.graded if finding.name in names):
        second = finding.verdict.second
        if second and (finding.state == "open" or finding.readers_differ):
            stated = f" ({percent(second.read.stated)} sure)" if second.read.stated else ""
            said.append(f"{'sees' if second.leaning == ['yes'] else 'does not see'} {finding.title}{stated}")
    return f"{SECOND_READ} {listed(said)}" if said else ""


def withheld_read(answer: Answer, verdict: Weighed) -> str:
    """What the reasoner made of the image alone, where that is no answer and has no grade."""
    if not (verdict.read.written and answer.image_only.leaning) or has_failed(verdict.read, verdict.config):
        return ""
    stated = f" ({percent(verdict.read.stated)} sure)" if verdict.read.stated else ""
    return f"On the image alone, the reasoner reads this as {', '.join(answer.image_only.leaning)}{stated}"
