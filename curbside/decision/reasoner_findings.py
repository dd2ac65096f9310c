"""A reasoner's blind findings, graded on the case's own scale."""

import re
from dataclasses import dataclass

from curbside.cases.results import Grade
from curbside.cases.written import BlindFinding, Look
from curbside.decision.findings import grade
from curbside.decision.phrases import percent, with_details

_HEDGE = re.compile(r"^(?:possible|probable|likely) (?=\w)", re.I)
_VAGUE = frozenset("left right upper lower small large mild with lesion skin zone possible likely there this".split())


@dataclass(frozen=True)
class GradedFinding:
    seen: BlindFinding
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
        return with_details(self.name, self.seen.where, stated)


def graded(look: Look, possible: float) -> list[GradedFinding]:
    """The gravest first. One with no stated chance is possible, and so is the most that a failed model's can be."""
    found = []
    for seen in look.findings:
        if not look.trusted and seen.critical:
            found.append(GradedFinding(seen.model_copy(update={"probability": None}), "possible"))
        elif look.trusted and not seen.harmless:
            given = "possible" if seen.probability is None else grade(seen.probability, possible)
            found.append(GradedFinding(seen, given))
    return sorted(found, key=lambda f: (f.grade != "likely", not f.seen.critical, -(f.seen.probability or 0)))


def names_it(text: str, name: str) -> bool:
    """Whether a text has any of the telling words of a finding's name."""
    words = [word for word in re.findall(r"\w{3,}", name.casefold()) if word not in _VAGUE] or [name.casefold()]
    return any(re.search(rf"\b{re.escape(word[:6])}", text.casefold()) for word in words if word not in ("the", "and"))
