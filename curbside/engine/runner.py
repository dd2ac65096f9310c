"""Putting one case to one arm, and grading what comes back."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from curbside import __version__
from curbside.cases import Answer, Case, Result
from curbside.cases.evidence import Notes, Query
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.cases.results import Outcome
from curbside.cases.timeline import timeline
from curbside.config import Config, Member
from curbside.engine import bare
from curbside.engine.arms import Arm
from curbside.engine.constant import constant_answer
from curbside.engine.failures import ITSELF
from curbside.engine.reading import by_probe
from curbside.engine.rows import ArmAnswer, Row, grade
from curbside.engine.run_folder import CaseRecord
from curbside.engine.targets.agent import Agent
from curbside.engine.targets.calling import Turn, with_retorts
from curbside.engine.targets.replies import as_question
from curbside.engine.targets.versions import of_models
from curbside.engine.variant import Variant
from curbside.errors import CurbsideError, InputError, StopRun, describe
from curbside.graph import Consultant
from curbside.models.faults import watching
from curbside.readers.panel import PanelQuestion
from curbside.specialties import Catalog
from curbside.storage import digest
from curbside.text.questions.queries import queries_of, specialty_of
from curbside.tools import Toolkit
from curbside.tracing.tracer import traced


class Runner:
    def __init__(self, config: Config, run: str = "", constants: dict[str, list[str]] | None = None) -> None:
        config = config.changed(hidden_leanings=True)  # an abstention is scored on its leaning
        self.config, self.run, self.constants = config, run, constants or {}
        self.base = Consultant(config)
        self._consultants, self._lock = {config.fingerprint(): self.base}, threading.Lock()
        self._agents: dict[str, Agent] = {}
        self._stored = lru_cache(maxsize=256)(self._store)

    def consultant(self, arm: Arm, fresh: bool = False) -> Consultant:
        changes = arm.changes | ({"cache": False} if fresh else {})
        if not changes or arm.kind == "own":
            return self.base
        config = self.config.changed(**changes)
        with self._lock:
            if config.fingerprint() not in self._consultants:
                self._consultants[config.fingerprint()] = Consultant(config)
            return self._consultants[config.fingerprint()]

    def run_case(self, arm: Arm, variant: Variant) -> CaseRecord:
        """One bad case is a failed row. Only a fault that every later case would share ends the run."""
        start, turns = time.perf_counter(), []
        rows, answers = self._rows(arm, variant, [])
        for retort in variant.retorts:
            if not rows[0].correct or rows[0].outages:
                break
            turns.append((answers[0].explanation if arm.kind == "own" else ", ".join(rows[0].leaning), retort))
            rows, answers = self._rows(arm, variant, turns)
            rows[0].metadata["turns"] = len(turns)
        return CaseRecord(
            case_id=variant.case.id,
            arm=arm.name,
            condition=variant.condition,
            trace_id=rows[0].trace_id if rows else "",
            seconds=time.perf_counter() - start,
            answers=rows,
        )

    def _rows(self, arm: Arm, variant: Variant, turns: list[Turn]) -> tuple[list[Row], list[Answer]]:
        case, trace_id, answers, impression = variant.case, str(uuid4()), {}, None
        queries = [Query(id=q.id, text=q.text, options=q.options, max_answers=q.max_answers) for q in case.questions]
        with watching() as faults:
            try:
                queries = queries_of(case, self.base.tools.catalog)
                result = self._result(arm, replace(variant, case=variant.rendered()), queries, turns, trace_id)
                answers, trace_id = {answer.question_id: answer for answer in result.answers}, result.trace_id
                impression = result.impression
                if not case.questions:  # only the graph knows the image's specialty, and so its questions
                    queries = [Query(id=answer.question_id, text=answer.question) for answer in result.answers]
            except Exception as error:
                # A full disk is not the case's fault.
                if isinstance(error, StopRun) or (isinstance(error, OSError | sqlite3.Error) and arm.kind != "own"):
                    raise
                faults.outages[ITSELF] = describe(error)
                trace_id = trace_id if self.base.graph.traces.holds(trace_id) else ""
        cause = faults.outages.get(ITSELF, "unparsed: no answer was given")
        failure: Outcome = "errored" if ITSELF in faults.outages else "unparsed"
        given = [answers.get(query.id) or bare.failed(query, cause, failure) for query in queries]
        place = {"arm": arm.name, "condition": variant.condition, "trace_id": trace_id, "outages": faults.outages}
        # A lone model's unusable reply is its answer, and is scored as one.
        place["unheard"] = faults.unusable if arm.kind in ("graph", "vote") else {}
        if arm.kind != "own" and answers and self.base.graph.traces.holds(trace_id):
            runs, models = self.base.graph.traces.runs(trace_id), self.consultant(arm).tools.models
            place["target_version"] = {"Curbside release": __version__} | of_models(runs, models)
        if impression:
            place["urgency"] = impression.urgency
            place["impression_digest"] = digest([impression.summary, impression.next_step])[:12]
        return [grade(case, query, answer, **place) for query, answer in zip(queries, given, strict=True)], given

    def prefetch(self, arm: Arm, variants: Sequence[Variant]) -> None:
        """Score a bare model's texts for one image in a single batch, in which they share their beginnings."""
        if arm.kind != "likelihood" or not arm.subject.startswith("hf:") or not self.config.cache:
            return
        tools = self.base.tools
        plain = [v for v in variants if not (v.text_only or v.fresh or v.pixels)]
        alike = [v for v in plain if v.case.images == plain[0].case.images]
        try:
            questions = [q for v in alike for q in _questions(arm, v, queries_of(v.case, tools.catalog))]
            asks = sorted({ask for question in questions for ask in question.asks()}, key=lambda ask: ask.prompt)
            for picture in _pictures(alike[0]) if len(alike) > 1 else ():
                tools.models.get(arm.subject).choose(picture, asks)
        except CurbsideError:
            pass  # `run_case` meets the same fault, and records it

    def _result(self, arm: Arm, variant: Variant, queries: list[Query], turns: list[Turn], trace_id: str) -> Result:
        consultant, case = self.consultant(arm, variant.fresh), with_retorts(variant.case, turns)
        tools, text_only = consultant.tools, arm.text_only or variant.text_only
        if variant.fresh and arm.kind != "own":
            tools.models.forget()
        labels = {"run": self.run, "arm": arm.name, "condition": variant.condition, "donor": variant.donor}
        if arm.kind == "graph":
            if text_only:
                case = case.model_copy(update={"specialty": specialty_of(variant.case, tools.catalog).name})
            return consultant.consult(case, text_only=text_only, labels=labels)
        files = [] if text_only or arm.kind == "constant" else [tools.images.file_of(image) for image in case.images]

        def answer() -> list[Answer]:
            if arm.kind == "constant":
                return [bare.answered(query, constant_answer(self.constants, query)) for query in queries]
            if arm.kind != "own":
                return list(by_models(arm, tools, replace(variant, case=case, text_only=text_only), queries))
            agent = self._agents.get(arm.name) or self._agents.setdefault(arm.name, Agent(arm, tools))
            return list(agent.answers(variant.case.model_copy(update={"images": files}), queries, turns))

        shown = {
            "images": [image for file in files for image in self._stored(file)],
            "history": case.history,
            "priors": [prior.model_dump(exclude={"image"}) for prior in case.priors],
            "questions": list(map(as_question, queries)),
        }
        return traced(consultant.graph.traces, arm.name, case.id, shown, labels, answer, trace_id)

    def _store(self, file: Path) -> list[str]:
        """The ids of a file's pictures, for the trace. A user's own agent may read a format that Curbside cannot."""
        with suppress(InputError):
            return [self.base.tools.images.add(picture).id for picture in read_images(file)]
        return []


def by_models(arm: Arm, tools: Toolkit, variant: Variant, queries: list[Query]) -> Sequence[ArmAnswer]:
    """The answers of an arm that is one model, the panel or the probes, with no agents around them."""
    if arm.kind == "probe":
        return [ArmAnswer(**dict(answer)) for answer in by_probe(tools, variant.case, queries, variant.text_only)]
    pictures, questions = _pictures(variant), _questions(arm, variant, queries)
    if arm.kind == "free-text":
        return [bare.by_free_text(tools.models.get(arm.subject), pictures, question) for question in questions]
    members = tools.config.panel if arm.kind == "vote" else [Member(model=arm.subject)]
    return bare.by_likelihood(tools.models, members, pictures, questions)


def _pictures(variant: Variant) -> Sequence[Picture | None]:
    """As they were given, with any words that are written on them."""
    if variant.text_only:
        return [None]
    if not variant.case.images:
        raise InputError(f"Case {variant.case.id} has no image. Add one, or use --text-only to answer from the text.")
    return list({picture.info.id: picture for picture in timeline(variant.case).today}.values())


def _questions(arm: Arm, variant: Variant, queries: list[Query]) -> list[PanelQuestion]:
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
