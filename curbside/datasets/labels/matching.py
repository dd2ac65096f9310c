"""Which of the specialty's findings a column or a class is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from curbside.errors import InputError
from curbside.specialties import Catalog, Specialty
from curbside.text.questions.findings import mentions_in
from curbside.text.questions.wording import plain

Policy = Literal["skip", "yes", "no"]
IGNORE = "ignore"
_NORMAL = re.compile(r"no findings?|normals?|healthy|controls?|negative|none")
_AFFIXES = re.compile(r"^(?:has|is|label|gt|y)\s|\s(?:label|present|flag|gt|yn|positive)$")
_DENIED = re.compile(r"(?:no|not|non|without) ")
# The classes of ISIC's challenges and of HAM10000. AKIEC includes carcinoma in situ, and BKL is several diagnoses.
_ISIC = {"mel": "melanoma", "nv": "nevus", "ak": "actinic keratosis", "akiec": "cancer", "unk": IGNORE}
_ISIC |= dict.fromkeys(["bkl", "df", "vasc"], "no cancer")


@dataclass(frozen=True)
class Labels:
    """How to read a user's labels.

    `names` settle what a column or class is: a finding, "no FINDING", a yes/no question in words, or "ignore".
    `finding` is what bare labels, such as 1 and 0, are about. `uncertain` and `blank` are for such cells.
    `region` is the part of the body that the images show. Rows that agree in the column `group` count as one patient.
    """

    names: Mapping[str, str] = field(default_factory=dict)
    finding: str | None = None
    specialty: str | None = None
    uncertain: Policy = "skip"
    blank: Policy | None = None
    region: str | None = None
    group: str | None = None

    def __post_init__(self) -> None:
        if {self.uncertain, self.blank or "skip"} - {"skip", "yes", "no"}:
            raise InputError("An uncertain or a blank label is read as one of: skip, yes, no.")


@dataclass(frozen=True)
class Match:
    """`question` is the id of one of the specialty's questions, or a question in the user's words."""

    question: str
    answer: str

    @property
    def in_words(self) -> bool:
        return self.question.endswith("?")

    def __str__(self) -> str:
        return {"yes": self.question, "no": f"no {self.question}"}.get(self.answer, self.answer)


@dataclass(frozen=True)
class Matched:
    """A name that says only "normal" is in `normal`. It denies every finding that the other names give."""

    specialty: Specialty
    region: str | None
    matches: dict[str, Match]
    normal: list[str]
    ignored: list[str]
    unknown: list[str]

    def describe(self) -> str:
        pairs = [f"{name} is {match}" for name, match in self.matches.items()]
        pairs += [f"{name} is none of them" for name in self.normal]
        return f"Labels, read as {self.specialty.name}: {'; '.join(pairs)}."


def words_of(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.\-]", " ", name).casefold().split())


def are_isic_codes(names: Sequence[str]) -> bool:
    """One alone, such as "df", could stand for anything."""
    return len(_ISIC.keys() & map(words_of, names)) > 1


def match_names(names: Sequence[str], labels: Labels, catalog: Catalog) -> Matched:
    """The specialty and region that know the most of these names. A tie between two readings is refused."""
    given = {words_of(name): value.strip() for name, value in labels.names.items()}
    given = _ISIC | given if are_isic_codes(names) else given
    ignored = [name for name in names if given.get(words_of(name)) == IGNORE]
    said = {name: given.get(words_of(name), name) for name in names if name not in ignored}
    normal = [name for name, value in said.items() if _NORMAL.fullmatch(words_of(value))]
    stated, readings = labels.region and catalog.region(labels.region), []
    for specialty in [catalog.get(labels.specialty)] if labels.specialty else catalog.specialties.values():
        for region in (region for region in specialty.regions if not stated or region == stated):
            found = {n: m for n, value in said.items() if n not in normal and (m := _match(value, specialty, region))}
            readings.append((specialty, region, found))
    if not readings:
        raise InputError(f"--region {labels.region}: {labels.specialty or 'each specialty'} has no such region.")
    most = max(len(found) for _, _, found in readings)
    best = [reading for reading in readings if len(reading[2]) == most]
    # "Cancer" is the name of dermatology's question, and only another word for a mass on a film.
    own = [r for r in best if any(words_of(said[n]) == words_of(m.question) for n, m in r[2].items())]
    best = own if len({reading[0].name for reading in own}) == 1 and len({r[0].name for r in best}) > 1 else best
    _refuse_ties(best)
    specialty, region, found = best[0]
    unknown = [name for name in said if name not in found and name not in normal]
    if bad := [name for name in unknown if words_of(name) in given]:
        known = ", ".join(name for name, template in specialty.questions.items() if template.finding)
        raise InputError(f"--label {bad[0]}={said[bad[0]]}: that is not a finding. Use one of: {known}; or a question.")
    return Matched(specialty, region if len(best) == 1 else None, found, normal, ignored, unknown)


def _refuse_ties(best: list[tuple[Specialty, str, dict[str, Match]]]) -> None:
    for name, match in best[0][2].items():
        for specialty, region, found in best[1:]:
            if found.get(name) != match:
                other = found.get(name) or next(iter(found.values()))
                raise InputError(
                    f"Label {name!r} could be {match} ({best[0][1]}) or {other} ({region}). Settle it with "
                    f'--label "{name}={match}", or with --specialty {specialty.name}.'
                )


def _match(name: str, specialty: Specialty, region: str) -> Match | None:
    if name.endswith("?"):
        denied = name.startswith("no ")
        return Match(name.removeprefix("no "), "no" if denied else "yes")
    said = _AFFIXES.sub("", words_of(name))
    for question, template in specialty.questions.items():
        if template.finding and template.applies_to(region) and _DENIED.sub("", said, 1) == words_of(question):
            return Match(question, "no" if _DENIED.match(said) else "yes")
    for denied, words in ((False, said), (True, _DENIED.sub("", said, 1))):
        words = plain(words, specialty.spellings)
        mentions = mentions_in(words, specialty, region)
        if len(mentions) == 1 and (mentions[0].start, mentions[0].end) == (0, len(words)):
            answer = mentions[0].label
            if not denied or answer in ("yes", "no"):
                return Match(mentions[0].template, {"yes": "no", "no": "yes"}[answer] if denied else answer)
    return None
