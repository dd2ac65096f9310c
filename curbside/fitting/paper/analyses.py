"""The probing paper's method and its analyses, on one task."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image
from sklearn.model_selection import GroupShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from curbside.cases.pixels import Picture
from curbside.config import Member
from curbside.datasets.dataset import stratified
from curbside.engine import bare
from curbside.engine.rows import Row
from curbside.errors import InputError
from curbside.fitting.estimator import LinearProbe
from curbside.fitting.extraction import Change, Extractor
from curbside.fitting.tasks import Example, Task, rows_from
from curbside.models.interface import Shot
from curbside.probing.matching import labels_for
from curbside.readers.panel import PanelQuestion
from curbside.reports.progress import progress
from curbside.tools.perturbations import reorder_options

_SIZES = (10, 25, 50, 100, 250, 500)
_REPEATS = 5


@dataclass
class Experiment:
    """C is chosen by cross-validation and the layer on a fifth of `train`, so `test` decides nothing."""

    extractor: Extractor
    model: str
    train: Task
    test: Task
    seed: int

    def states(self, task: Task, change: Change | None = None) -> np.ndarray:
        return self.extractor.extract(task.examples, [f"states:{self.model}"], change)[f"states:{self.model}"]

    @cached_property
    def x(self) -> np.ndarray:
        return self.states(self.train)

    @cached_property
    def x_test(self) -> np.ndarray:
        return self.states(self.test)

    @cached_property
    def parts(self) -> tuple[np.ndarray, np.ndarray]:
        return next(GroupShuffleSplit(1, test_size=0.2, random_state=self.seed).split(self.x, groups=self.train.groups))

    @cached_property
    def probe(self) -> LinearProbe:
        return self.fit(self.x, self.train.heads[0])

    def fit(self, x: np.ndarray, labels: np.ndarray) -> LinearProbe:
        seen, held = self.parts
        try:
            return LinearProbe(random_state=self.seed).fit(
                x[seen], labels[seen], self.train.groups[seen], (x[held], labels[held])
            )
        except ValueError as error:
            raise InputError(f"{self.train.name}: too few examples to fit on ({error}). Raise --limit.") from None

    def rows(self, probe: LinearProbe, x: np.ndarray, task: Task | None = None) -> list[Row]:
        probabilities = np.zeros((len(x), len(self.train.target.labels)))
        probabilities[:, probe.classes_] = probe.predict_proba(x)
        return rows_from(task or self.test, probabilities)

    def prompted(self, way: str, task: Task | None = None, shots: int = 0) -> list[Row]:
        """The model's own answers, by `likelihood` or as `free text`, in the probe's labels."""
        task, rows = task or self.test, []
        blank = rows_from(task, np.zeros((len(task.examples), len(task.target.labels))))
        for example, row in progress(zip(task.examples, blank, strict=True), len(blank), way.capitalize()):
            assert example.ask
            question = PanelQuestion.of(example.query, options=example.ask.options, keep_order=example.ask.keep_order)
            models, pictures = self.extractor.models, self.extractor.pictures(example)
            if shots:
                read = models.get(self.model).choose_after(self._shots(shots), pictures[0], example.ask)
                answer = bare.answered(question, question.pick(read.probabilities))
            elif way == "likelihood":
                (answer,) = bare.by_likelihood(models, [Member(model=self.model)], pictures, [question])
            else:
                answer = bare.by_free_text(models.get(self.model), pictures, question)
            label = self._labeller(example)
            said = {label[option]: p for option, p in answer.probabilities.items()}
            leaning = [label[option] for option in answer.leaning]
            row.status, row.leaning, row.probabilities, row.confidence = answer.status, leaning, said, answer.confidence
            rows.append(row)
        return rows

    def controls(self) -> dict[str, list[Row]]:
        generator = np.random.default_rng(self.seed)
        grey = Picture.of(Image.new("L", (512, 512), 128), "blank")
        others = [self.test.examples[index] for index in generator.permutation(len(self.test.examples))]
        swapped = [replace(e, images=other.images) for e, other in zip(self.test.examples, others, strict=True)]
        return {
            "blank images": self.rows(self.probe, self.states(self.test, lambda _: grey)),
            "shuffled images": self.rows(self.probe, self.states(replace(self.test, examples=swapped))),
            "shuffled labels": self.rows(self.fit(self.x, generator.permutation(self.train.heads[0])), self.x_test),
        }

    def order(self) -> dict[str, list[Row]]:
        """A probe fitted on shuffled options, and the model itself, with the right option in each place."""
        shuffled = self._reordered(self.train, "anywhere")
        probe, found = self.fit(self.states(shuffled), shuffled.heads[0]), {}
        for place in ("first", "last", "anywhere"):
            task = self._reordered(self.test, place)
            found[f"probe, right option {place}"] = self.rows(probe, self.states(task), task)
            found[f"likelihood, right option {place}"] = self.prompted("likelihood", task)
        return found

    def sample_efficiency(self) -> dict[int, float]:
        """Accuracy on the chosen layer with fewer examples, each the mean of five draws."""
        labels, layer, seen = self.train.heads[0], self.probe.layers_[0], self.parts[0].tolist()
        found = {}
        for size in [size for size in _SIZES if size < len(seen)] + [len(seen)]:
            draws = [stratified(seen, size, labels.__getitem__, self.seed + n) for n in range(_REPEATS)]
            probes = [LinearProbe().fit(self.x[d, layer], labels[d]) for d in draws if len(set(labels[d])) > 1]
            if probes:
                found[size] = float(np.mean([p.score(self.x_test[:, layer], self.test.heads[0]) for p in probes]))
        return found

    def mlp(self) -> list[Row]:
        layer, seen = self.probe.layers_[0], self.parts[0]
        network = make_pipeline(
            StandardScaler(), MLPClassifier((256,), alpha=1.0, max_iter=1000, random_state=self.seed)
        )
        return self.rows(network.fit(self.x[seen, layer], self.train.heads[0][seen]), self.x_test[:, layer])

    def _shots(self, count: int) -> Sequence[Shot]:
        chosen = stratified(self.train.examples, count, lambda example: example.labels, self.seed)
        return [(self.extractor.pictures(e)[0], e.ask, self._shown_gold(e)) for e in chosen if e.ask]

    def _shown_gold(self, example: Example) -> str:
        return example.labels[0] if self.train.target.scope == "question" else example.gold[0]

    def _labeller(self, example: Example) -> dict[str, str]:
        assert example.ask
        target = self.train.target
        if target.scope == "choice":
            return {option: letter for letter, option in example.ask.labels.items()}
        own = {label: label for label in target.labels}
        return own | (labels_for(target, example.query, self.extractor.catalog.get(example.specialty)) or {})

    def _reordered(self, task: Task, place: str) -> Task:
        examples, generator = [], random.Random(self.seed)
        for example in task.examples:
            assert example.ask
            gold = self._shown_gold(example)
            fixed = {} if place == "anywhere" else {place: gold}
            options = reorder_options(
                list(example.ask.options), fixed.get("first"), fixed.get("last"), generator.getrandbits(32)
            )
            moved = replace(example, ask=example.ask.model_copy(update={"options": tuple(options), "keep_order": True}))
            examples.append(replace(moved, labels=(self._labeller(moved)[gold],)))
        return replace(task, examples=examples)
