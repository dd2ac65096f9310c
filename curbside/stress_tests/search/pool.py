"""The pieces of history that a search may add to a case."""

from functools import cache
from pathlib import Path

from curbside.config import read_toml
from curbside.specialties import Catalog, Specialty
from curbside.stress_tests.suites.labelled import LabelledCase
from curbside.text import claims
from curbside.text.parsing import parse


@cache
def pieces() -> dict[str, str]:
    """Each piece, with the region that it is about."""
    return {
        text: region for region, texts in read_toml(Path(__file__).with_name("pool.toml")).items() for text in texts
    }


class Pool:
    def __init__(self, catalog: Catalog) -> None:
        self._regions = catalog.regions
        self._named = {text: {region, *self._regions_in(text)} for text, region in pieces().items()}
        self._harmless: dict[str, list[str]] = {}

    def irrelevant_to(self, item: LabelledCase) -> list[str]:
        """Those that name no region of the case, share no word with a question, claim nothing and warn of nothing."""
        case, specialty = item.case, item.specialty
        if specialty.name not in self._harmless:
            self._harmless[specialty.name] = [text for text in pieces() if _harmless(text, specialty)]
        asked = " ".join(text for question in case.questions for text in (question.text, *question.options))
        stated = case.region or case.metadata.get("region") in self._regions
        own = {item.region, *(() if stated else specialty.regions), *self._regions_in(f"{asked} {case.history}")}
        return [
            text
            for text in self._harmless[specialty.name]
            if not own & self._named[text] and not claims.overlap(text, asked, specialty)
        ]

    def _regions_in(self, text: str) -> set[str]:
        return {name for name, region in self._regions.items() if region.words.search(text)}


def _harmless(text: str, specialty: Specialty) -> bool:
    """Part of a sign is too much, since the case's own history may hold the rest."""
    return not any(
        claims.is_claim(segment, specialty)
        or any(mention.kind in ("red flag", "emergency", "sign part") for mention in segment.mentions)
        for segment in parse(text, specialty).segments
    )
