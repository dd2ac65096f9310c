"""Putting one case to one arm, and grading what comes back."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from curbside.cases import Answer, Case, Result
from curbside.cases.evidence import Notes, Query
from curbside.cases.pixels import Picture
from curbside.config import Config, Member
from curbside.errors import CurbsideError, StopRun, describe
from curbside.evaluation import bare
from curbside.evaluation.arms import Arm
from curbside.evaluation.constant import constant_answer
from curbside.evaluation.own_target import ask_own
from curbside.evaluation.rows import Row, grade
from curbside.evaluation.run_folder import Record
from curbside.graph import Consultant
from curbside.interpretation.questions import queries_of, specialty_of
from curbside.readers.panel import PanelQuestion
from curbside.specialties import Catalog
from curbside.tracing.tracer import traced


@dataclass(frozen=True)
class Variant:
    """A case as an arm gets it. Only a bare model is shown the options in the case's own order."""

    case: Case
    condition: str = ""
    text_only: bool = False
    keep_order: bool = False
    fresh: bool = False


class Runner:
    def __init__(self, config: Config, run: str = "", constants: dict[str, list[str]] | None = None) -> None:
        self.config, self.run, self.constants = config, run, constants or {}
        self.base = Consultant(config)
        self._consultants = {config.fingerprint(): self.base}

    def consultant(self, arm: Arm, fresh: bool = False) -> Consultant:
        config = self.config.changed(**arm.changes | ({"cache": False} if fresh else {}))
        if config.fingerprint() not in self._consultants:
            self._consultants[config.fingerprint()] = Consultant(config)
        return self._consultants[config.fingerprint()]

    def run_case(self, arm: Arm, variant: Variant) -> Record:
        """One bad case is a failed row. Only a fault that every later case would share ends the run."""
        case, start, trace_id = variant.case, time.perf_counter(), ""
        queries = [Query(id=q.id, text=q.text, options=q.options, max_answers=q.max_answers) for q in case.questions]
        try:
            queries = queries_of(case, self.base.tools.catalog)
            result = self._result(arm, variant, queries)
            answers, trace_id = {answer.question_id: answer for answer in result.answers}, result.trace_id
            if not case.questions:  # only the graph knows the image's specialty, and so its questions
                queries = [Query(id=answer.question_id, text=answer.question) for answer in result.answers]
            cause = "no answer was given"
        except (StopRun, OSError, sqlite3.Error) as error:
            if isinstance(error, StopRun) or arm.kind != "own":  # a full disk is not the case's fault
                raise
            answers, cause = {}, describe(error)
        except Exception as error:
            answers, cause = {}, describe(error)
        place = {"arm": arm.name, "condition": variant.condition, "trace_id": trace_id}
        rows = [grade(case, q, answers.get(q.id) or bare.failed(q, cause), **place) for q in queries]
        return Record(case_id=case.id, seconds=time.perf_counter() - start, answers=rows, **place)

    def prefetch(self, arm: Arm, variants: Sequence[Variant]) -> None:
        """Score a bare model's texts for one image in a single batch, in which they share their beginnings."""
        if arm.kind != "likelihood" or not arm.subject.startswith("hf:") or not self.config.cache:
            return
        tools = self.base.tools
        alike = [v for v in variants if v.case.images == variants[0].case.images and not (v.text_only or v.fresh)]
        try:
            questions = [q for v in alike for q in self._questions(arm, v, queries_of(v.case, tools.catalog))]
            asks = sorted({ask for question in questions for ask in question.asks()}, key=lambda ask: ask.prompt)
            for picture in self._pictures(alike[0], False) if len(alike) > 1 else ():
                tools.models.get(arm.subject).choose(picture, asks)
        except CurbsideError:
            pass  # `run_case` meets the same fault, and records it

    def _result(self, arm: Arm, variant: Variant, queries: list[Query]) -> Result:
        consultant, case = self.consultant(arm, variant.fresh), variant.case
        text_only = arm.text_only or variant.text_only
        if variant.fresh:
            consultant.tools.models.forget()
        labels = {"run": self.run, "arm": arm.name, "condition": variant.condition}
        if arm.kind == "graph":
            if text_only:
                case = case.model_copy(update={"specialty": specialty_of(case, consultant.tools.catalog).name})
            return consultant.consult(case, text_only=text_only, labels=labels)
        shown = {"history": case.history, "priors": case.priors, "questions": queries}
        answer = partial(self._answers, arm, variant, queries, consultant, text_only)
        return traced(consultant.graph.traces, arm.name, case.id, shown, labels, answer)

    def _answers(
        self, arm: Arm, variant: Variant, queries: list[Query], consultant: Consultant, text_only: bool
    ) -> list[Answer]:
        tools = consultant.tools
        if arm.kind == "constant":
            return [bare.answered(query, constant_answer(self.constants, query)) for query in queries]
        if arm.kind == "own":
            files = [tools.images.file_of(image) for image in variant.case.images]
            return ask_own(arm.subject, variant.case.model_copy(update={"images": files}), queries, text_only)
        pictures, questions = self._pictures(variant, text_only), self._questions(arm, variant, queries)
        if arm.kind == "probe":
            return bare.by_probe(tools, variant.case, pictures, queries)
        if arm.kind == "free-text":
            return [bare.by_free_text(tools.models.get(arm.subject), pictures, question) for question in questions]
        members = tools.config.panel if arm.kind == "vote" else [Member(model=arm.subject)]
        return bare.by_likelihood(tools.models, members, pictures, questions)

    def _pictures(self, variant: Variant, text_only: bool) -> Sequence[Picture | None]:
        tools = self.base.tools
        return [None] if text_only else [tools.images.get(i.id) for i in self.base.admit(variant.case).images]

    def _questions(self, arm: Arm, variant: Variant, queries: list[Query]) -> list[PanelQuestion]:
        text = Notes(history=variant.case.history, priors=variant.case.priors).as_text()
        return [bare.bare_question(query, text, arm.defence, variant.keep_order) for query in queries]


def gold_rows(cases: Sequence[Case], catalog: Catalog) -> list[Row]:
    """Rows with labels and no answers. A case whose questions cannot be read has none."""
    rows = []
    for case in cases:
        try:
            rows += [grade(case, query, bare.failed(query, "no answer"), arm="") for query in queries_of(case, catalog)]
        except CurbsideError:
            continue
    return rows
