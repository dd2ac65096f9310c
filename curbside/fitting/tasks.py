"""A data set's questions, sorted into what one probe can learn."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

from curbside.agents.context import probe_text, read_context
from curbside.cases.case import YES_NO, ImageSource
from curbside.cases.evidence import Notes, Query
from curbside.datasets import Dataset
from curbside.datasets.dataset import group_of
from curbside.engine.rows import Row
from curbside.errors import InputError
from curbside.models import Ask
from curbside.probing.card import Target
from curbside.probing.matching import ask_for, labels_for
from curbside.specialties import Catalog
from curbside.text.questions.queries import queries_of, specialty_of

FEWEST = 10
_OWN_PROBE = 0.05


@dataclass(frozen=True)
class Example:
    """One labelled question. `ask` and `candidate` are set once its target is known."""

    case_id: str
    group: str
    images: tuple[ImageSource, ...]
    history: str
    specialty: str
    query: Query
    gold: tuple[str, ...]
    labels: tuple[str, ...] = ()
    ask: Ask | None = None
    candidate: str = ""


@dataclass(frozen=True)
class Task:
    name: str
    target: Target
    examples: list[Example]

    @property
    def groups(self) -> np.ndarray:
        return np.array([example.group for example in self.examples])

    @property
    def label_counts(self) -> Counter[str]:
        return Counter(label for example in self.examples for label in example.labels)

    @property
    def heads(self) -> np.ndarray:
        """Class indices, of shape (heads, examples)."""
        if self.target.multi:
            return np.array([[label in e.labels for e in self.examples] for label in self.target.labels], int)
        return np.array([[self.target.labels.index(example.labels[0]) for example in self.examples]])


def examples_of(dataset: Dataset, catalog: Catalog, text_only: bool = False) -> list[Example]:
    """The history is cleaned as a consult cleans it: no pasted reports and, beside an image, no claims about it."""
    examples = []
    for case in (case for case in dataset.cases if case.questions):
        specialty, queries = specialty_of(case, catalog).name, queries_of(case, catalog)
        text = read_context(catalog, specialty, case.region, queries, Notes(history=case.history))
        history = text.history if text_only else probe_text(text)
        for question, query in zip(case.questions, queries, strict=True):
            if gold := tuple(query.option(label) or label for label in question.gold):
                examples.append(Example(case.id, group_of(case), tuple(case.images), history, specialty, query, gold))
    return examples


def tasks_in(dataset: Dataset, catalog: Catalog, text_only: bool = False) -> list[Task]:
    """A probe for each question that is asked throughout, and one for each form of the remaining questions."""
    examples = examples_of(dataset, catalog, text_only)
    cases = len({example.case_id for example in examples})
    asked = Counter(_wording(example.query) for example in examples)
    groups = defaultdict(list)
    for example in examples:
        query = example.query
        if query.options and asked[_wording(query)] >= max(FEWEST, _OWN_PROBE * cases):
            groups["question", _wording(query)].append(example)
        elif not query.multi and len(query.real_options) <= len(ascii_uppercase):
            scope = "yes-no" if query.yes_no else "choice" if query.options else "open"
            groups[scope, str(len(query.real_options))].append(example)
    tasks = [_task(scope, group, catalog) for (scope, _), group in groups.items() if len(group) >= FEWEST]
    names = [task.name for task in tasks]
    tasks = [replace(t, name=f"{t.name}-{n}") if names.count(t.name) > 1 else t for n, t in enumerate(tasks, 1)]
    tasks = [task for task in tasks if len(task.target.labels) > 1 and len(set(task.groups)) >= 5]
    if not tasks:
        raise InputError(
            f"{dataset.name}: a probe needs {FEWEST} labelled answers to one question, of two kinds, from "
            "five patients or images."
        )
    return tasks


def for_target(name: str, target: Target, examples: Sequence[Example], catalog: Catalog) -> Task:
    """The examples that a probe of this target would take, under its labels."""
    taken = []
    for example in examples:
        labels = labels_for(target, example.query, catalog.get(example.specialty))
        if target.scope == "open" and labels is not None:
            taken.append(example)
        elif labels and all(answer in labels for answer in example.gold):
            taken.append(
                replace(example, labels=tuple(labels[g] for g in example.gold), ask=ask_for(target, example.query))
            )
    return Task(name, target, taken)


def _wording(query: Query) -> str:
    return repr((query.text.casefold(), sorted(query.options), query.multi))


def _task(scope: str, examples: list[Example], catalog: Catalog) -> Task:
    query, specialties = examples[0].query, {example.specialty for example in examples}
    # With no stated specialty the default is only a guess, and the image gate decides instead.
    specialty = (
        specialties.pop() if len(specialties) == 1 and (query.template or any(e.history for e in examples)) else None
    )
    if scope == "question":
        labels = sorted(query.options if query.multi else {answer for example in examples for answer in example.gold})
        target = Target(
            scope="question",
            labels=labels,
            unseen=[option.casefold() for option in query.options if option not in labels],
            question=query.text,
            specialty=specialty,
            template=query.template,
            multi=query.multi,
        )
        name = query.template or (query.id if not re.fullmatch(r"q\d+", query.id) else query.text)
        return for_target(slug(name), target, examples, catalog)
    labels = list(ascii_uppercase[: len(query.real_options)]) if scope == "choice" else sorted(YES_NO)
    target = Target.model_validate({"scope": scope, "labels": labels, "specialty": specialty})
    return for_target(f"choice-of-{len(labels)}" if scope == "choice" else scope, target, examples, catalog)


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.casefold()).strip("-")[:40]


def rows_from(task: Task, probabilities: np.ndarray) -> list[Row]:
    """Rows in the probe's own labels, from probabilities of shape (examples, labels)."""
    rows = []
    for example, values in zip(task.examples, probabilities, strict=True):
        query = example.query.model_copy(update={"options": task.target.labels})
        said = dict(zip(task.target.labels, map(float, values), strict=True))
        rows.append(
            Row(
                case_id=example.case_id,
                arm="probe",
                group=example.group,
                question_id=query.id + example.candidate,
                options=query.options,
                max_answers=query.max_answers,
                gold=list(example.labels),
                status="answered",
                leaning=query.pick(said),
                probabilities=said,
                confidence=query.confidence(said),
            )
        )
    return rows
