"""Which of the specialty's findings a question names, and which way round it asks."""

import re
from dataclasses import dataclass

from curbside.specialties import Specialty
from curbside.text.questions.polarity import (
    MARK,
    Polarity,
    beyond_the_finding,
    beyond_the_image,
    names_something_else,
    polarity,
    unknown_item,
)
from curbside.text.questions.wording import ASKING, is_open
from curbside.text.reader import Encode
from curbside.text.sentences import words

_CLAUSE = re.compile(r"[;:()!]|,(?!\d)|\s[-–—]+\s|[–—]|\.+(?:\s|$)|(?<=\w)\?|\s(?=\?\w)")
_ASKS = re.compile(rf"^(?:(?:so|but|and|please|just) )*(?:{ASKING}|\?|query\b|r/o|rule out)")
# The start of "Is this sore, itchy patch cancer?".
_UNFINISHED = re.compile(r"(?:is|could|does|might) (?:this|that|the|my|his|her)(?: [\w-]+){1,4}")
_LISTS = re.compile(r"(?:(?:is|are) there|any)\b")
_NEW_CLAUSE = words(r"i|s?he|it|we|they|his|her|my|the|this|given|since|as|because|doc\w*")
_CHANGES_THE_QUESTION = words(
    r"or|not|no|unlikely|wrong|false|exclud\w+|rul\w+|instead|rather|absent|gone|clear|negative"
)
_PRESUPPOSED = re.compile(
    rf"\b(?:the|his|her|my|(?<=does )th(?:is|at)) (?:(?:left|right|\w+al) )?{MARK} "
    r"(?!and\b|from\b|to (?:you|me)\b|(?:on|in) (?:this|your)\b|for\b|at all|today"
    r"|turned|present|absent|seen|visible|there|here|or\b|(?:on|in) (?:th(?:is|e)|my|his"
    r"|her) (?:\w+ )?(?:film|x-?ray|cxr|image|photo|scan))\w"
    rf"|\b(?:after|since|following|post|despite)[ -](?:(?:the|his|her|my|an?) )?{MARK}"
)


@dataclass(frozen=True)
class NamedFinding:
    """A finding in a text. `label` is the option that the words stand for: "benign" is cancer's "no"."""

    template: str
    label: str
    start: int
    end: int


@dataclass(frozen=True)
class Asked:
    """`clause` is the asking clause, with its findings marked.

    An `unknown_item` is listed with them and is none, and `beyond` holds any other words that may change what is asked.
    """

    mentions: list[NamedFinding]
    polarity: Polarity
    clause: str
    detail: str | None
    presupposes: bool
    unknown_item: str | None
    beyond: str | None

    @property
    def understood(self) -> bool:
        return self.polarity.sure and not (self.presupposes or self.unknown_item or self.beyond)


def mentions_in(said: str, specialty: Specialty, region: str | None, descriptions: bool = False) -> list[NamedFinding]:
    """Where two overlap the longer one counts, so "malignant melanoma" is a melanoma and not any cancer."""
    found = []
    for name, template in specialty.questions.items():
        if (region and not template.applies_to(region)) or (template.intent == "description") != descriptions:
            continue
        patterns = {"yes": template.names, "no": template.opposites} | template.option_names
        for label, pattern in patterns.items():
            found += [NamedFinding(name, label, *match.span()) for match in pattern.finditer(said)] if pattern else []
    kept: list[NamedFinding] = []
    for mention in sorted(found, key=lambda mention: mention.start - mention.end):
        if all(mention.end <= other.start or other.end <= mention.start for other in kept):
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.start)


def asked_in(
    said: str, specialty: Specialty, region: str | None, descriptions: bool = False, embed: Encode | None = None
) -> Asked | None:
    """What the asking clause says of the findings in it, or None if it names none."""
    _, clause, after = _asking_clause(said, specialty, region, descriptions)
    mentions = mentions_in(clause, specialty, region, descriptions)
    if not mentions:
        return None
    marked = clause
    for mention in reversed(mentions):
        marked = marked[: mention.start] + MARK + marked[mention.end :]
    rest = " ".join(after)
    detail = _detail(marked, [clause[m.start : m.end] for m in mentions], specialty)
    bare = specialty.details.sub(" ", marked) if specialty.details else marked
    judged, item = polarity(bare, rest, embed), unknown_item(bare)
    if after and f", {after[0]}" in said and not _NEW_CLAUSE.match(after[0]):  # "Any pneumothorax, rib fracture?"
        item = item or unknown_item(after[0])
    wider = specialty.not_excluded and specialty.not_excluded.search(clause)
    beyond = wider[0] if wider else beyond_the_image(said) or beyond_the_finding(bare)
    if _CHANGES_THE_QUESTION.search(re.sub(r"\b(?:yes or no|or not?|is (?:it )?not(?: it)?)\b", "", rest)):
        judged = Polarity(judged.reversed, False)
    presupposes = bool(_PRESUPPOSED.search(marked))
    return Asked(_specific(mentions, clause, specialty), judged, marked, detail, presupposes, item, beyond)


def clauses_beside(said: str, specialty: Specialty, region: str | None) -> list[str]:
    """The clauses that ask nothing."""
    before, clause, after = _asking_clause(said, specialty, region, False)
    if clause == said and not before:  # a fragment, such as "biopsy?", asks in its last clause
        before = list(filter(None, map(str.strip, _CLAUSE.split(said))))[:-1]
    after = [part for part in after if not (part.startswith("and ") and f"? {part}?" in said)]  # "And a fracture?"
    if clause and _LISTS.match(clause):  # the rest of a list is asked too
        after = [part for part in after if not re.search(r"\bor\b", part)]
    return [part for part in before + after if len(part.split()) > 1 and not _ASKS.match(part) and not is_open(part)]


def _asking_clause(
    said: str, specialty: Specialty, region: str | None, descriptions: bool
) -> tuple[list[str], str, list[str]]:
    """The clauses before it, the clause, and those after. A list of findings stays in one piece."""
    clauses: list[str] = []
    for part in filter(None, map(str.strip, _CLAUSE.split(said))):
        last = clauses[-1] if clauses else ""
        listed = _ASKS.match(last) and len(part.split()) <= 4 and not _ASKS.match(part)
        # A list may open with something that no reader knows: "Any fracture, effusion or pneumothorax?".
        opened = listed and (_LISTS.match(last) or mentions_in(last, specialty, region))
        if opened and mentions_in(part, specialty, region):
            clauses[-1] += f" or {part.removeprefix('or ')}"
        elif _UNFINISHED.fullmatch(last) and not _ASKS.match(part) and not mentions_in(last, specialty, region):
            clauses[-1] += f" {part}"
        else:
            clauses.append(part)
    naming = [n for n, part in enumerate(clauses) if mentions_in(part, specialty, region, descriptions)]
    # A tag, such as "is it?", asks nothing of its own.
    asking = [n for n, part in enumerate(clauses) if _ASKS.match(part) and (n in naming or len(part.split()) > 3)]
    chosen = [n for n in asking if n in naming] or asking or naming
    if not chosen:
        return [], said, []
    return clauses[: chosen[-1]], clauses[chosen[-1]], clauses[chosen[-1] + 1 :]


def _specific(mentions: list[NamedFinding], clause: str, specialty: Specialty) -> list[NamedFinding]:
    """In "findings of pneumonia" the broad word only introduces the narrow one. After "or", it widens it."""
    parents = {specialty.questions[mention.template].part_of for mention in mentions}
    broad = [mention for mention in mentions if mention.template in parents]
    if not broad:
        return mentions
    if re.search(r"\b(?:like|such as|including|e\.?g|(?:or|and) (?:\w+ ){0,2}(?:an)?other)\b", clause):
        return broad
    if re.search(r"\b(?:or|vs|versus)\b", clause):
        return mentions
    return [mention for mention in mentions if mention not in broad]


def _detail(marked: str, named: list[str], specialty: Specialty) -> str | None:
    """A word that narrows the finding: a side, a size, a cause."""
    if not specialty.details:
        return None
    if found := specialty.details.search(marked):
        return found[0]
    if side := re.search(r"\b(?:left|right)\b", " ".join(named)):
        return side[0]
    # A shadow on a film is a mass, and is not thereby a cancer.
    cancers = (name.split()[-1] for name in named if re.match(r"(?:lung )?(?:can|mal|met|car)", name))
    return next(filter(specialty.details.fullmatch, cancers), None)


def elsewhere(asked: Asked, specialty: Specialty) -> bool:
    """Whether the question names an organ that its finding is not read in, as in "a mass in the liver"."""
    clause = asked.clause
    if any(specialty.questions[mention.template].broad for mention in asked.mentions) and names_something_else(clause):
        return True
    for mention in asked.mentions:
        if organs := specialty.questions[mention.template].seen_in:
            clause = organs.sub(" ", clause)
    return any(pattern.search(clause) for pattern in specialty.organs.values())
