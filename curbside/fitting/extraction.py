"""Features for many examples. Each is cached as it is made, so an interrupted extraction resumes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from curbside.cases.case import ImageSource
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.config import Config, Member
from curbside.engine.rows import normal
from curbside.errors import InputError, ModelError
from curbside.fitting.tasks import Example, Task
from curbside.models import Models
from curbside.models.batching import batch_size, in_batches
from curbside.probing.features import Features, Subject, reads_image
from curbside.probing.matching import ask_for
from curbside.readers.panel import PanelQuestion, ask_panel
from curbside.reports.progress import progress
from curbside.specialties import Catalog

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
        pictures = (
            [change(p) if change else p for p in self.pictures(example)] if any(map(reads_image, sources)) else []
        )
        views = [replace(subject, picture=picture) for picture in pictures]
        return {
            s: np.mean([self.features.of(s, view) for view in (views if reads_image(s) else [subject])], 0)
            for s in sources
        }

    def extract(
        self, examples: Sequence[Example], sources: Sequence[str], change: Change | None = None
    ) -> dict[str, np.ndarray]:
        """Arrays of shape (examples, layers, width)."""
        models = [name.partition(":")[2] for name in sources if name.startswith(("states:", "vision:"))]
        size = 1 if change else batch_size(self.config, models)  # a change may draw random numbers, in order
        rows: Iterator[dict[str, np.ndarray]] = in_batches(lambda each: self.one(each, sources, change), examples, size)
        if self.scheduler and not change:
            from curbside.fitting.cluster import extract_on_cluster

            rows = extract_on_cluster(self.scheduler, self, examples, sources)
        drawn = list(progress(rows, len(examples), "Features"))
        return {source: np.array([row[source] for row in drawn]) for source in sources}

    def zero_shot(self, model: str, examples: Sequence[Example]) -> list[bool]:
        """Whether the model itself picks each example's answer."""

        def is_right(example: Example) -> bool:
            question = PanelQuestion.of(example.query)
            read = ask_panel(self.models, [Member(model=model)], self.pictures(example), [question])[question.id]
            if read.error and question.options:
                raise ModelError(read.error)
            return bool(normal(question.pick(read.probabilities)) & normal(example.gold))

        right = in_batches(is_right, examples, batch_size(self.config, [model]))
        return list(progress(right, len(examples), "Zero-shot"))

    def with_candidates(self, task: Task, model: str, teach: bool) -> Task:
        """An open task as (question, candidate) pairs, right or wrong. To `teach`, the gold answer joins them."""
        if task.target.scope != "open":
            return task
        pairs = []
        for example in progress(task.examples, len(task.examples), "Candidates"):
            question = PanelQuestion.of(example.query)
            read = ask_panel(self.models, [Member(model=model)], self.pictures(example), [question])[question.id]
            for candidate in sorted(set(read.probabilities) | (normal(example.gold) if teach else set())):
                label = "yes" if normal([candidate]) <= normal(example.gold) else "no"
                pairs.append(
                    replace(
                        example,
                        candidate=candidate,
                        labels=(label,),
                        ask=ask_for(task.target, example.query, candidate),
                    )
                )
        return replace(task, examples=pairs)
