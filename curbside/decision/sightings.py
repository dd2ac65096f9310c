"""A reasoner's blind findings, graded on the case's own scale, and set against the validated readers'."""

import re
from dataclasses import dataclass

from curbside.cases.results import Grade
from curbside.cases.written import Look, Sighting
from curbside.config import Config
from curbside.decision.findings import Screened, grade
from curbside.decision.ledger import Entry
from curbside.decision.phrases import percent
from curbside.decision.weighing import Weighed, weigh

_BORDERLINE = (0.4, 0.6)
_GRAVE = 4
_HEDGE = re.compile(r"^(?:possible|probable|likely) (?=\w)", re.I)
_VAGUE = frozenset("left right upper lower small large mild with lesion skin zone possible likely there this".split())


@dataclass(frozen=True)
class Graded:
    seen: Sighting
    grade: Grade

    @property
    def raised(self) -> bool:
        return self.grade in ("likely", "possible")

    @property
    def name(self) -> str:
        """As it stands after its grade. An abbreviation keeps its capitals."""
        name = _HEDGE.sub("", self.seen.name)
        return name[0].lower() + name[1:] if name[1:2].islower() else name

    @property
    def title(self) -> str:
        """Its chance is the one that the reasoner stated, or there is none."""
        stated = "" if self.seen.probability is None else percent(self.seen.probability)
        details = ", ".join(filter(None, [self.seen.where, stated]))
        return f"{self.name} ({details})" if details else self.name


def graded(look: Look | None, possible: float) -> list[Graded]:
    """The gravest first. One with no stated chance is possible, and so is the most that a failed model's can be."""
    found = []
    for seen in look.findings if look else []:
        assert look
        if not look.trusted and seen.critical:
            found.append(Graded(seen.model_copy(update={"probability": None}), "possible"))
        elif look.trusted and not seen.harmless:
            found.append(Graded(seen, "possible" if seen.probability is None else grade(seen.probability, possible)))
    return sorted(
        found, key=lambda each: (each.grade != "likely", not each.seen.critical, -(each.seen.probability or 0))
    )


def second_verdict(verdict: Weighed, config: Config) -> Weighed | None:
    """The reasoner's read of a finding that a probe has read too, if it may answer and is sure."""
    if not verdict.read.second:
        return None
    second = weigh(Entry(query=verdict.entry.query, blind=verdict.read.second), config)
    return second if second.may_answer(config) and len(second.possible(config)) == 1 else None


def differs(finding: Screened, config: Config) -> bool:
    """Whether the reasoner is sure of the opposite of what the probe leans to."""
    second = second_verdict(finding.verdict, config)
    return bool(finding.grade and second and second.leaning != finding.verdict.leaning)


def disputed(findings: list[Screened], verdicts: dict[str, Weighed], config: Config) -> list[str]:
    """The ids of the reads that deserve a second look. A panel's reads have self-reflection's own experiments."""
    names = [
        name
        for name, verdict in verdicts.items()
        if (verdict.read.probed or verdict.read.written) and any(c.kind == "claim" for c in verdict.conflicts)
    ]
    for finding in (finding for finding in findings if finding.grade and finding.verdict.read.probed):
        grave = finding.template.critical or finding.template.gravity >= _GRAVE
        if differs(finding, config) or (grave and _BORDERLINE[0] <= finding.blind_chance < _BORDERLINE[1]):
            names.append(finding.verdict.query.id)
    return list(dict.fromkeys(names))


def names_it(text: str, name: str) -> bool:
    """Whether a text has any of the telling words of a finding's name."""
    words = [word for word in re.findall(r"\w{3,}", name.casefold()) if word not in _VAGUE] or [name.casefold()]
    return any(re.search(rf"\b{re.escape(word[:6])}", text.casefold()) for word in words if word not in ("the", "and"))
