"""What the adapters share: scores for a model's own labels become reads of the specialty's findings."""

import threading
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.config import Config, Specialist
from curbside.errors import InputError
from curbside.models.cache import Cache
from curbside.models.hub import locate
from curbside.readers.base import Reader
from curbside.specialties import Catalog, Specialty
from curbside.storage import digest

_lock = threading.Lock()


class Pretrained(Reader):
    """The model is loaded on the first read that the cache cannot answer."""

    # Whether an image has just one label, so that the labels of one finding add up.
    exclusive = False

    def __init__(self, settings: Specialist, config: Config, cache: Cache | None, labels: dict[str, str]) -> None:
        self.name, self.source, self.labels = settings.model, settings.source, labels
        self.settings, self.config, self._cache, self.findings = settings, config, cache, set(labels.values())
        specialties = Catalog(config.specialties).specialties.values()
        known = {name for s in specialties for name, line in s.questions.items() if line.options == ["yes", "no"]}
        if not labels:
            raise InputError(
                f'Reader {self.name}: map its labels to findings, as in labels = {{ Effusion = "effusion" }}.'
            )
        if unknown := sorted(self.findings - known):
            raise InputError(
                f"Reader {self.name}: {unknown[0]!r} is not a finding. Use one of: {', '.join(sorted(known))}."
            )

    def revision(self) -> str:
        """Changes with the weights."""
        return locate(self.source).revision

    @abstractmethod
    def scores(self, picture: Picture) -> np.ndarray:
        """A probability for each of `labels`, in their order."""

    def identity(self) -> str:
        return digest([self.settings.model_dump(), self.revision()])

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        key, cache = digest([self.identity(), picture.info.id]), self._cache
        with _lock:
            scores = cache.array(picture.info.id, key, lambda: self.scores(picture)) if cache else self.scores(picture)
        reads = {}
        for query in queries:
            own = scores[[finding == query.template for finding in self.labels.values()]]
            chance = float(min(1, own.sum()) if self.exclusive else own.max())
            yes, no = query.option("yes") or "yes", query.option("no") or "no"
            reads[query.id] = Read(probabilities={yes: chance, no: 1 - chance})
        return reads
