"""Nodes and routers: each takes its agent's evidence from the state, and nothing more."""

from typing import Literal

from langchain_core.runnables import RunnableConfig

from curbside import agents
from curbside.agents.context import probe_history
from curbside.agents.retrieval import wants_literature
from curbside.agents.self_reflection import should_reflect
from curbside.agents.written.context import read_history
from curbside.agents.written.diagnosis import propose
from curbside.agents.written.image_analysis import describe_images
from curbside.agents.written.reasoning import opine
from curbside.agents.written.self_reflection import criticise
from curbside.cases.evidence import Integrated, Query, Study
from curbside.cases.results import Answer
from curbside.graph.outcome import assemble
from curbside.graph.state import Blind, Json, Referral, State, View, update
from curbside.interpretation.questions import default_queries, to_query
from curbside.tools import Toolkit


class Nodes:
    def __init__(self, tools: Toolkit) -> None:
        self.tools, self.config = tools, tools.config

    def intake(self, state: State) -> Json:
        referral = Referral.model_validate(state["referral"])
        identity = agents.identify(self.tools, referral.images, referral.specialty, referral.region)
        specialty = self.tools.catalog.get(identity.specialty)
        queries = [to_query(question, specialty) for question in referral.questions]
        study = Study(
            **vars(identity), images=referral.images, queries=queries or default_queries(specialty, identity.region)
        )
        # Clearing what later nodes may skip keeps a reused thread from mixing two patients.
        return update(
            study=study, notes=referral.notes, differential={}, literature={}, search_warnings=[], reflections={}
        )

    def image_analysis(self, state: Blind) -> Json:
        study = Study.model_validate(state["study"])
        images = agents.read_images(self.tools, study)
        return update(images=describe_images(self.tools, study.specialty, study.usable, study.queries, images))

    def context(self, state: State) -> Json:
        view = View.model_validate(state)
        study = view.study
        text = agents.read_context(self.tools.catalog, study.specialty, study.region, study.queries, view.notes)
        return update(text=probe_history(self.tools, study, read_history(self.tools, study, text)))

    def diagnosis(self, state: State) -> Json:
        view = View.model_validate(state)
        specialty = self.tools.catalog.get(view.study.specialty)
        ranked = agents.rank_hypotheses(specialty, view.study, view.images, view.text)
        return update(differential=propose(self.tools, view.study, view.images, view.text, ranked))

    def retrieval(self, state: State) -> Json:
        view = View.model_validate(state)
        literature, warnings = agents.retrieve(self.tools, view.study, view.differential)
        return update(literature=literature, search_warnings=warnings)

    def evidence_integration(self, state: State) -> Json:
        view = View.model_validate(state)
        return update(
            integrated=agents.integrate(self.tools, view.study, view.notes, view.images, view.text, view.literature)
        )

    def reasoning(self, state: State) -> Json:
        view = View.model_validate(state)
        weighed = opine(self.tools, view.brief, view.integrated)
        return update(answers=[self._reason(view, q, weighed[q.id]) for q in view.study.queries], integrated=weighed)

    def self_reflection(self, state: State) -> Json:
        view = View.model_validate(state)
        reflections = agents.reflect(self.tools, view.study, view.images, view.text, view.answers)
        return update(reflections=criticise(self.tools, view.brief, view.answers, reflections))

    def re_analysis(self, state: State) -> Json:
        view = View.model_validate(state)
        revised = agents.look_again(self.tools, view.study, view.images, view.integrated, view.reflections)
        revised = opine(self.tools, view.brief, revised, "re_analysis")
        answers = [
            self._reason(view, query, revised[query.id]) if query.id in revised else answer
            for query, answer in zip(view.study.queries, view.answers, strict=True)
        ]
        return update(answers=answers, integrated=view.integrated | revised)

    def report(self, state: State, config: RunnableConfig) -> Json:
        return update(
            result=assemble(
                View.model_validate(state), config["configurable"]["curbside_trace_id"], self.tools.probes.problems
            )
        )

    def after_diagnosis(self, state: State) -> Literal["retrieval", "evidence_integration"]:
        study = Study.model_validate(state["study"])
        specialty = self.tools.catalog.get(study.specialty)
        readable = study.usable or not study.images
        asked = state["differential"]["searches"] or any(wants_literature(query, specialty) for query in study.queries)
        wanted = self.config.retrieval and readable and asked
        return "retrieval" if wanted else "evidence_integration"

    def after_reasoning(self, state: State) -> Literal["self_reflection", "report"]:
        doubtful = any(should_reflect(self.config, Answer.model_validate(answer)) for answer in state["answers"])
        return "self_reflection" if doubtful else "report"

    def after_reflection(self, state: State) -> Literal["re_analysis", "report"]:
        found = any(reflection.found_something for reflection in View.model_validate(state).reflections.values())
        return "re_analysis" if found else "report"

    def _reason(self, view: View, query: Query, evidence: Integrated) -> Answer:
        specialty = self.tools.catalog.get(view.study.specialty)
        blind, literature = view.images.reads.get(query.id), view.literature.get(query.id)
        return agents.reason(self.config, specialty, view.study, query, blind, view.text, evidence, literature)
