"""What a case's text says of its image: where in the body it may be, and whether the patient is an adult."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from curbside.cases.case import Question
from curbside.cases.dicom import ADULT_FROM, CHILD_BELOW
from curbside.specialties import Catalog
from curbside.text.durations import AGE, age
from curbside.text.reports import IMAGING
from curbside.text.sentences import split, words

_ANOTHER_PERSON = words(
    r"(?:grand|step)?(?:mother|father|parent|son|daughter)s?(?! of (?:\d|one|two|three|four|five)(?![ -](?:y|mo)))"
    r"|mum|mom|dad|sister|brother|sibling|aunt|uncle|cousin|wife|husband|partner|gran\w{0,4}|nan|friend|relative|carer"
    r"|contact|donor|driver|family|fhx?|brings|bringing|brought in by|whose"
)
_A_CHILD = words(r"toddler|infant|newborn|neonat\w+|child|\d{1,2}[ -]*(?:days?|weeks?|months?|mo)[ -]*old")
_OPENING = re.compile(r"\W*(?:(?:an?|this|is|pt|patient|history|hx|hpi)\W+)*", re.I)
# "A 20-year-old scar" is no person.
_OF_A_PERSON = re.compile(
    r"\s*(?:$|[^\w\s]|(?:with|who|and|presents?|presenting|[mf])\b)"
    r"|(?:\s+[\w-]+){0,2}\s+(?:(?:wo|gentle)?man|(?:fe)?male|lady|patient|adult|smoker|mother|father)\b",
    re.I,
)


@dataclass(frozen=True)
class Hints:
    """The whole regions that are named, and whether a film or a scan is. No word of the text is kept."""

    regions: frozenset[str] = frozenset()
    imaging: bool = False


def hints_in(history: str, questions: Sequence[Question], catalog: Catalog) -> Hints:
    """A question also names the regions of its finding, as "Is it broken?" names a limb."""
    asked = "\n".join(question.text or question.id for question in questions)
    text = f"{history}\n{asked}"
    named = {name for name, region in catalog.regions.items() if region.words.search(text)}
    templates = (template for specialty in catalog.specialties.values() for template in specialty.questions.values())
    named |= {name for each in templates if each.names and each.names.search(asked) for name in each.regions}
    wholes = (region.part_of or name for name, region in catalog.regions.items() if name in named)
    return Hints(frozenset(wholes), bool(IMAGING.search(text)))


def owners_of(questions: Sequence[Question], catalog: Catalog) -> list[str]:
    """The specialties that have each of the questions that are given by their id alone."""
    ids = [question.id for question in questions if not question.text]
    return [each.name for each in catalog.specialties.values() if ids and all(map(each.question_named, ids))]


def tells_of_an_adult(history: str) -> bool:
    """Whether the patient's own age is given, and is an adult's. Any word of a child leaves it in doubt."""
    ages = [age(match[0]) or 0 for match in AGE.finditer(history)]
    if _A_CHILD.search(history) or min(ages, default=0) < CHILD_BELOW:
        return False
    for sentence in split(history):
        for match in AGE.finditer(sentence.text):
            before, after = sentence.text[: match.start()], sentence.text[match.end() :]
            if re.fullmatch(r"\d+ ?[MF]", match[0]) and not _OPENING.fullmatch(before):  # "a fever of 102F"
                continue
            if match[0].endswith("old") and not _OF_A_PERSON.match(after):
                continue
            if not _ANOTHER_PERSON.search(" ".join([before, *after.split(",")[0].split()[:3]])):
                return (age(match[0]) or 0) >= ADULT_FROM
    return False
