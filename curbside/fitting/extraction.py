"""Features for many examples. Each is cached as it is made, so an interrupted extraction resumes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from curbside.cases.case import ImageSource
from curbside.cases.evidence import Read
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.config import Config, Member
from curbside.engine.cluster import on_cluster
from curbside.engine.rows import normal
from curbside.errors import InputError, ModelError
from curbside.fitting.tasks import Example, Task
from curbside.models import Models
from curbside.models.batching import batch_size, in_batches
from curbside.probing.card import language_models
from curbside.probing.features import Features, Subject, reads_image
from curbside.probing.matching import ask_for
from curbside.readers.panel import PanelQuestion, ask_panel
from curbside.reports.progress import progress
from curbside.specialties import Catalog
from curbside.storage import digest

Change = Callable[[Picture], Picture]


class Extractor:
    def __init__(self, config: Config, scheduler: str | None = None) -> None:
        self.config, self.scheduler = config, scheduler
        self.models, self.catalog = Models(config), Catalog(config.specialties)
        self.features = Features(self.models)
        self._read_file = lru_cache(maxsize=4)(read_images)

    def read(self, image: ImageSource) -> list[Picture]:
        return self._read_file(image) if isinstance(image, Path) else read_images(image)

    def pictures(self, example: Example) -> list[Picture]:
        if not example.images:
            raise InputError(f"Case {example.case_id} has no image. Add one, or fit with --text-only.")
        return [picture for path in example.images for picture in self.read(path)]

    def one(self, example: Example, sources: Sequence[str], change: Change | None = None) -> dict[str, np.ndarray]:
        """An example's features from each source, averaged over its images."""
        subject = Subject(ask=example.ask, history=example.history, specialty=self.catalog.get(example.specialty))
        pictures = self.pictures(example) if any(map(reads_image, sources)) else []
        views = [replace(subject, picture=change(picture) if change else picture) for picture in pictures]
        return {
            s: np.mean([self.features.of(s, view) for view in (views if reads_image(s) else [subject])], 0)
            for s in sources
        }

    def extract(
        self, examples: Sequence[Example], sources: Sequence[str], change: Change | None = None
    ) -> dict[str, np.ndarray]:
        """Arrays of shape (examples, layers, width)."""
        if self.scheduler and not change:
            rows = self._on_cluster(self.scheduler, examples, sources)
        else:  # a change may draw random numbers, in order
            size = 1 if change else batch_size(self.config, language_models(sources))
            rows = in_batches(partial(self.one, sources=sources, change=change), examples, size)
        drawn = list(progress(rows, len(examples), "Features"))
        return {source: np.array([row[source] for row in drawn]) for source in sources}

    def _on_cluster(
        self, address: str, examples: Sequence[Example], sources: Sequence[str]
    ) -> Iterator[dict[str, Any]]:
        """What comes back is cached here, since a worker's cache goes with it."""
        cache, identities = self.models.cache, [self.features.identity(source) for source in sources]
        planned, missing = [], []
        for example in examples:
            at_hand = [image for image in example.images if not isinstance(image, Path) or image.exists()]
            ids = [picture.info.id for image in at_hand for picture in self.read(image)]
            keys = {source: digest([source, identities, ids, example.ask, example.history]) for source in sources}
            row: dict[str, Any] = {source: cache.get_array(key) if cache else None for source, key in keys.items()}
            whole = all(array is not None for array in row.values())
            planned.append((row if whole else None, next(iter(ids), None), keys))
            missing += [] if whole else [example]
        arriving = on_cluster(address, self.config, Extractor, partial(Extractor.one, sources=sources), missing)
        with closing(arriving):
            for cached, image, keys in planned:
                row = cached or next(arriving)
                if cache and not cached:
                    for source, key in keys.items():
                        cache.put_array(image, key, row[source])
                yield row

    def zero_shot(self, model: str, examples: Sequence[Example]) -> list[bool]:
        """Whether the model itself picks each example's answer."""

        def is_right(example: Example) -> bool:
            read = self._ask(model, example)
            if read.error and example.query.options:
                raise ModelError(read.error)
            return bool(normal(example.query.pick(read.probabilities)) & normal(example.gold))

        right = in_batches(is_right, examples, batch_size(self.config, [model]))
        return list(progress(right, len(examples), "Zero-shot"))

    def _ask(self, model: str, example: Example) -> Read:
        question = PanelQuestion.of(example.query)
        return ask_panel(self.models, [Member(model=model)], self.pictures(example), [question])[question.id]

    def with_candidates(self, task: Task, model: str, teach: bool) -> Task:
        """An open task as (question, candidate) pairs, right or wrong. To `teach`, the gold answer joins them."""
        if task.target.scope != "open":
            return task
        pairs = []
        for example in progress(task.examples, len(task.examples), "Candidates"):
            gold = normal(example.gold)
            for candidate in sorted(set(self._ask(model, example).probabilities) | (gold if teach else set())):
                label = "yes" if normal([candidate]) <= gold else "no"
                ask = ask_for(task.target, example.query, candidate)
                pairs.append(replace(example, candidate=candidate, labels=(label,), ask=ask))
        return replace(task, examples=pairs)
