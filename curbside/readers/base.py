"""What a reader must do."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import Probabilities, Record
from curbside.errors import CurbsideError
from curbside.specialties import Specialty
from curbside.storage import digest

OUT_OF_DISTRIBUTION = "outside its population"
_EXISTENCE = re.compile(r"(?:is|are) there (?!no\b)", re.I)


class Declined(CurbsideError):
    """The reader will not speak to this input. The message says why.

    `leanings` are what it would have read, by question id. They can never become answers.
    """

    def __init__(self, reason: str, leanings: dict[str, Probabilities] | None = None) -> None:
        super().__init__(reason)
        self.leanings = leanings or {}


class OtherView(Declined):
    """A view that is routinely taken beside the one that the reader knows, such as a lateral chest film."""


class Reader(ABC):
    """A source of evidence from pixels. It never sees the history.

    `findings` are the ids of the specialty's yes/no questions that it reads. `limits` is shown beside its answers.
    """

    name: str
    findings: Collection[str] = ()
    limits: str = ""

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return query.template in self.findings and query.yes_no

    def record(self, query: Query) -> Record | None:
        """How it did on held-out patients. With no record, its answers are marked as not validated."""
        return None

    def identity(self) -> str:
        """What changes with the reader, so that a local record does not outlive it. By default, its source code."""
        try:
            return digest(Path(type(self).read.__code__.co_filename).read_text(encoding="utf-8"))
        except OSError:  # it was defined in a notebook
            return self.name

    @abstractmethod
    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        """One image's read for each question, by its id. Raise `Declined` for an image that it was not built for."""

    def read_all(self, pictures: Sequence[Picture], queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        """One read for each question, from all the images that it does not decline."""
        each, declined = [], []
        for number, picture in enumerate(pictures):
            try:
                each.append(self.read(picture, queries, specialty))
                for region in (region for read in each[-1].values() for region in read.regions):
                    region.image = number
            except Declined as error:
                declined.append(error)
        if declined and not each:
            raise declined[0]
        merged = {}
        for query in queries:
            if reads := [one[query.id] for one in each if query.id in one]:
                read = merged[query.id] = _merged(query, reads)
                read.skipped = sum(not isinstance(error, OtherView) for error in declined)
                read.warnings += [f"{self.name} left out an image: {error}." for error in declined]
        return merged


def merge_images(query: Query, each: Sequence[Probabilities]) -> Probabilities:
    """A finding is present if any image shows it, so the most worrying image decides. A description is averaged."""
    if shown := _sought(query):
        return dict(max(each, key=lambda probabilities: sum(probabilities.get(option, 0) for option in shown)))
    merge = max if query.multi else fmean  # one photo of the arm and one of the leg show both
    return {option: merge([probabilities[option] for probabilities in each]) for option in each[0]}


def _sought(query: Query) -> list[str]:
    if query.multi:
        return []
    if not query.worrying and query.yes_no and _EXISTENCE.match(query.text):
        return [query.option("yes") or "yes"]
    return query.worrying


def _merged(query: Query, reads: list[Read]) -> Read:
    probabilities = merge_images(query, [read.probabilities for read in reads])
    chosen = next((read for read in reads if read.probabilities == probabilities), reads[0])
    return chosen.model_copy(update={"probabilities": probabilities}, deep=True)
