"""Nodes and routers: each takes its agent's evidence from the state, and nothing more."""

from typing import Literal

from langchain_core.runnables import RunnableConfig

from curbside import agents
from curbside.agents.retrieval import find_look_alikes, searches
from curbside.agents.self_reflection import should_reflect
from curbside.cases.evidence import Literature
from curbside.decision import Ledger
from curbside.graph.intake import open_study
from curbside.graph.outcome import assemble
from curbside.graph.state import Blind, Json, State, update
from curbside.tools import Toolkit


class Nodes:
    def __init__(self, tools: Toolkit) -> None:
        self.tools, self.config = tools, tools.config

    def intake(self, state: State) -> Json:
        study, notes, warnings = open_study(self.tools, state.referral)
        # Clearing what later nodes may skip keeps a reused thread from mixing two patients.
        return update(
            study=study, notes=notes, warnings=warnings, differential={}, literature={}, look_alikes=[], reflections={}
        )

    def image_analysis(self, state: Blind) -> Json:
        return update(images=agents.read_images(self.tools, state.study))

    def context(self, state: State) -> Json:
        return update(text=agents.read_notes(self.tools, state.study, state.notes))

    def diagnosis(self, state: State) -> Json:
        return update(differential=agents.diagnose(self.tools, state.study, state.images, state.text))

    def retrieval(self, state: State) -> Json:
        literature: dict[str, Literature] = {}
        warnings: list[str] = []
        if self.config.retrieval:
            literature, warnings = agents.retrieve(self.tools, state.study, state.differential, state.images)
        alike, missing = find_look_alikes(self.tools, state.study, state.referral.own_images)
        return update(literature=literature, look_alikes=alike, warnings=state.warnings + warnings + missing)

    def evidence_integration(self, state: State) -> Json:
        study = state.study
        ledger = agents.open_ledger(self.tools, study, state.notes, state.images, state.text, state.literature)
        ledger.hypotheses = state.differential.hypotheses
        if self.config.mode != "agentic":  # the reasoning layer has no diagnosis agent
            specialty = self.tools.catalog.get(study.specialty)
            ledger.hypotheses = agents.rank_hypotheses(
                specialty, study, state.images, state.text, self.config.min_auroc
            )
        return update(ledger=ledger)

    def reasoning(self, state: State) -> Json:
        """The one synthesis waits for a second look, if there is to be one."""
        decision = agents.conclude(self.tools, state.study, state.ledger)
        if self.config.mode == "agentic" and decision.disputed:
            return update(decision=decision)
        return self._decided(state, state.ledger)

    def self_reflection(self, state: State) -> Json:
        assert state.decision
        decided = state.decision.answers, state.decision.sources, state.decision.disputed
        return update(reflections=agents.reflect(self.tools, state.study, state.images, state.text, *decided))

    def re_analysis(self, state: State) -> Json:
        assert state.decision
        ledger = agents.second_look(self.tools, state.study, state.ledger, state.decision.disputed, state.reflections)
        return self._decided(state, ledger)

    def report(self, state: State, config: RunnableConfig) -> Json:
        return update(result=assemble(state, config["configurable"]["curbside_trace_id"], self.tools.probes.problems))

    def after_diagnosis(self, state: State) -> Literal["retrieval", "evidence_integration"]:
        if self.config.look_alikes and state.study.usable:
            return "retrieval"
        readable = state.study.usable or not state.study.images
        if self.config.retrieval and readable and searches(self.tools, state.study, state.differential, state.images):
            return "retrieval"
        return "evidence_integration"

    def after_reasoning(self, state: State) -> Literal["self_reflection", "report"]:
        assert state.decision
        doubtful = any(should_reflect(self.config, answer) for answer in state.decision.answers)
        return "self_reflection" if doubtful or state.decision.disputed else "report"

    def after_reflection(self, state: State) -> Literal["re_analysis", "report"]:
        found = any(reflection.found_something for reflection in state.reflections.values())
        return "re_analysis" if found or (state.decision and state.decision.disputed) else "report"

    def _decided(self, state: State, ledger: Ledger) -> Json:
        ledger = agents.synthesise(self.tools, state.study, state.notes, state.images, state.text, ledger)
        return update(ledger=ledger, decision=agents.conclude(self.tools, state.study, ledger))
