"""Which reads deserve a second look."""

from curbside.cases.evidence import Read
from curbside.cases.results import Answer
from curbside.config import Config
from curbside.decision.assessment import Assessment
from curbside.decision.standing import is_allowed
from curbside.readers.base import OUT_OF_DISTRIBUTION
from curbside.readers.stated import STATED

_BORDERLINE = (0.4, 0.6)
_GRAVE = 4


def disputed(case: Assessment) -> list[str]:
    """The ids of a probe's or a reasoner's reads that a note or another reader goes against, or that are borderline."""
    if not case.config.reflection:
        return []
    names = []
    for name, verdict in case.verdicts.items():
        if (verdict.read.probed or verdict.read.written) and any(c.kind == "claim" for c in verdict.conflicts):
            names.append(name)
    for finding in case.findings.values():
        grave = finding.template.critical or finding.template.gravity >= _GRAVE
        borderline = grave and _BORDERLINE[0] <= finding.blind_chance < _BORDERLINE[1]
        if finding.grade and finding.verdict.read.probed and (finding.readers_differ or borderline):
            names.append(finding.verdict.query.id)
    return list(dict.fromkeys(names))


def should_reflect(config: Config, answer: Answer) -> bool:
    """A read is tested only where it may become an answer. A probe's is tested only if the settings ask for that."""
    bases = {vote.basis for vote in answer.votes}
    may_answer = OUT_OF_DISTRIBUTION not in bases and is_allowed(Read(record=answer.record), config)
    if not (config.reflection and answer.image_only.leaning and may_answer):
        return False
    if any(probe.probabilities and probe.reads == "image" for probe in answer.probes):
        return config.pixel_reflection and answer.intent == "finding" and answer.status == "answered"
    # A model that fills a form gets a zoom instead, and only where it is disputed.
    return (answer.confidence < config.reflect_below or answer.conflict) and STATED not in bases
