"""What the adapters share: scores for a model's own labels become reads of the specialty's findings."""

import threading
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.config import Specialist
from curbside.errors import InputError
from curbside.models import Models
from curbside.readers.base import Reader
from curbside.specialties import Catalog, Specialty
from curbside.storage import digest

_lock = threading.Lock()


class Pretrained(Reader):
    """The model is loaded on the first read that the cache cannot answer."""

    def __init__(self, settings: Specialist, models: Models, labels: dict[str, str]) -> None:
        self.name, self.source, self.labels = settings.model, settings.model.partition(":")[2], labels
        self.settings, self.models, self.findings = settings, models, set(labels.values())
        specialties = Catalog(models.config.specialties).specialties.values()
        known = {
            name for s in specialties for name, template in s.questions.items() if template.options == ["yes", "no"]
        }
        if not labels:
            raise InputError(
                f'Reader {self.name}: map its labels to findings, as in labels = {{ Effusion = "effusion" }}.'
            )
        if unknown := sorted(self.findings - known):
            raise InputError(
                f"Reader {self.name}: {unknown[0]!r} is not a finding. Use one of: {', '.join(sorted(known))}."
            )

    @abstractmethod
    def revision(self) -> str:
        """Changes with the weights."""

    @abstractmethod
    def scores(self, picture: Picture) -> np.ndarray:
        """A probability for each of `labels`, in their order."""

    def identity(self) -> str:
        return digest([self.settings.model_dump(), self.revision()])

    @property
    def exclusive(self) -> bool:
        """Whether an image has just one label, so that the labels of one finding add up."""
        return False

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        key, cache = digest([self.identity(), picture.info.id]), self.models.cache
        with _lock:
            scores = cache.array(picture.info.id, key, lambda: self.scores(picture)) if cache else self.scores(picture)
        reads = {}
        for query in queries:
            own = [
                score for score, finding in zip(scores, self.labels.values(), strict=True) if finding == query.template
            ]
            yes = float(min(1, sum(own)) if self.exclusive else max(own))
            reads[query.id] = Read(
                probabilities={query.option("yes") or "yes": yes, query.option("no") or "no": 1 - yes}
            )
        return reads
