"""A reviewer's verdicts on consults, and their export as labelled cases."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from curbside.cases import Case, Question
from curbside.cases.evidence import Notes, Study
from curbside.cases.image_store import ImageStore
from curbside.errors import InputError
from curbside.specialties import Catalog
from curbside.storage import Database
from curbside.tracing.invented import is_invented
from curbside.tracing.labels import Settled, valid_labels
from curbside.tracing.runs import Run
from curbside.tracing.store import TraceStore

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS reviews (trace_id TEXT, question_id TEXT, answer TEXT, PRIMARY KEY (trace_id, question_id))
"""


@dataclass(frozen=True)
class Review:
    trace_id: str
    question_id: str
    question: str
    answer: list[str]


def _subject(state: dict[str, Any]) -> object:
    """Consults are of one case if they have the same images or, with none, the same history."""
    return frozenset(image["id"] for image in state["study"]["images"]) or state["notes"]["history"]


def last_state(runs: Sequence[Run]) -> dict[str, Any] | None:
    """An own agent may have a step of the same name as the graph's last."""
    return next((run["inputs"] for run in runs if run["name"] == "report" and "study" in run["inputs"]), None)


def _finished(runs: Sequence[Run]) -> dict[str, Any]:
    if not (state := last_state(runs)):
        raise InputError("This trace is not of a finished consult.")
    return state


def case_of(runs: Sequence[Run], images: ImageStore) -> Case:
    """The case of a finished consult, with its pixels as they were decoded."""
    state = _finished(runs)
    study, notes = Study.model_validate(state["study"]), Notes.model_validate(state["notes"])
    return Case(
        id=state["referral"]["case_id"],
        specialty=study.specialty,
        region=study.region,
        images=[images.path(name) for name in dict.fromkeys(i.given or i.original or i.id for i in study.images)],
        history=notes.history,
        priors=notes.priors,
        questions=[
            Question(**query.model_dump(include={"id", "text", "options", "max_answers", "evidence"}))
            for query in study.queries
        ],
    )


class Reviews:
    def __init__(self, home: Path) -> None:
        self._db = Database(home / "reviews.sqlite", _SCHEMA, FORMAT_VERSION)
        self._traces, self._images = TraceStore(home), ImageStore(home)
        self._catalog = Catalog()

    def record(self, trace: str, question_id: str, answer: Sequence[str]) -> list[str]:
        """Store the right answer, in place of any earlier verdict. With no answer, that verdict is withdrawn."""
        runs = self._traces.runs(trace)
        if is_invented(runs[0]) and any(map(str.strip, answer)):
            raise InputError("This is an invented test case, so it cannot become a label. Review the real consult.")
        question = next((q for q in case_of(runs, self._images).questions if q.id == question_id), None)
        if not question:
            raise InputError(f"This consult has no question {question_id!r}.")
        if not any(map(str.strip, answer)):
            self.withdraw(trace, question_id)
            return []
        answer = valid_labels(question, answer)
        self._db.query(
            "INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)", (runs[0]["id"], question_id, json.dumps(answer))
        )
        return answer

    def withdraw(self, trace: str, question_id: str) -> None:
        self._db.query(
            "DELETE FROM reviews WHERE trace_id = ? AND question_id = ?", (self._traces.resolve(trace), question_id)
        )

    def of(self, trace_id: str) -> dict[str, list[str]]:
        rows = self._db.query("SELECT question_id, answer FROM reviews WHERE trace_id = ?", (trace_id,))
        return {row[0]: json.loads(row[1]) for row in rows}

    def invented(self) -> int:
        """How many reviews of test cases an earlier release stored. They are never exported."""
        return sum(self._traces.summary(row[0]).invented for row in self._db.query("SELECT trace_id FROM reviews"))

    def export(self) -> Iterator[tuple[str, bytes]]:
        """The name and content of each file of a data set that `probe fit` reads: images, and `cases.jsonl`."""
        lines = []
        written: set[Path] = set()
        for trace_id, gold in self._standing().items():
            case = case_of(self._traces.runs(trace_id), self._images)
            images = [image for image in case.images if isinstance(image, Path)]  # a trace's images are all files
            yield from ((f"images/{image.name}", image.read_bytes()) for image in set(images) - written)
            written.update(images)
            labelled = {
                "id": trace_id,
                "patient_id": None if case.id == "case" else case.id,
                "images": [Path("images") / image.name for image in images],
                "questions": [q.model_copy(update={"gold": gold[q.id]}) for q in case.questions if q.id in gold],
            }
            lines.append(case.model_copy(update=labelled).model_dump_json(exclude_defaults=True) + "\n")
        if not lines:
            but = ", except in invented test cases" if self.invented() else ""
            raise InputError(f"No answer has been reviewed{but}. Accept or correct some in `curbside serve` first.")
        yield "cases.jsonl", "".join(lines).encode()

    def standing(self, trace_id: str) -> dict[str, Review]:
        """By question, the review that is exported: this consult's own, or one on the same images that replaces it."""
        state = _finished(self._traces.runs(trace_id))
        study = Study.model_validate(state["study"])
        among = self._traces.using(study.images[0].id) if study.images else None
        if not (case := self._settle(among).get(_subject(state))):
            return {}
        settled, reviews = case
        own, found = self.of(trace_id), {}
        for query in study.queries:
            if (place := settled.overruled_by(query, own.get(query.id, []))) is not None:
                found[query.id] = reviews[place]
        return found

    def _standing(self) -> dict[str, dict[str, list[str]]]:
        """By trace and question, the labels that are exported. The latest reviewed come last."""
        standing: dict[str, dict[str, list[str]]] = {}
        for _, reviews in self._settle().values():
            for review in reviews:
                standing.setdefault(review.trace_id, {})[review.question_id] = review.answer
        return dict(reversed(standing.items()))

    def _settle(self, among: Collection[str] | None = None) -> dict[object, tuple[Settled, list[Review]]]:
        """By case, the reviews of these traces, or of all, that are valid and that no later one overrules."""
        cases: dict[object, tuple[Settled, list[Review]]] = {}
        runs_of = lru_cache(maxsize=8)(self._traces.runs)
        for trace_id, question_id, stored in self._db.query("SELECT * FROM reviews ORDER BY rowid DESC"):
            if (among is not None and trace_id not in among) or is_invented(runs_of(trace_id)[0]):
                continue
            state = _finished(runs_of(trace_id))
            study = Study.model_validate(state["study"])
            query = next(query for query in study.queries if query.id == question_id)
            try:
                labels = valid_labels(query, json.loads(stored))
            except InputError:  # an earlier release stored it
                continue
            settled, reviews = cases.setdefault(_subject(state), (Settled(self._catalog, study.specialty), []))
            if settled.accepts(query, labels):
                reviews.append(Review(trace_id, question_id, query.text, labels))
        return cases

    def delete(self, trace_ids: Sequence[str]) -> None:
        with self._db.transaction() as connection:
            connection.executemany("DELETE FROM reviews WHERE trace_id = ?", [(name,) for name in trace_ids])
        self._db.flush()
