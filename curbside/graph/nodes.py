"""Nodes and routers: each takes its agent's evidence from the state, and nothing more."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from curbside import agents
from curbside.agents.retrieval import find_look_alikes, searches
from curbside.cases.evidence import Literature
from curbside.decision import Decision, Ledger, Remark
from curbside.decision.doubts import should_reflect
from curbside.graph.intake import open_study
from curbside.graph.outcome import assemble
from curbside.graph.state import Blind, Context, Json, State, cleared, overwrite, update
from curbside.models.faults import watching
from curbside.tools import Toolkit

Node = Callable[[Any, Runtime[Context]], Json]
ExtraAgent = Callable[[State, Toolkit], Iterable[Remark] | None]


def intake(state: State, runtime: Runtime[Context]) -> Json:
    study, notes, warnings = open_study(runtime.context.tools, state.referral)
    # A reused thread still holds the last patient, so everything but the referral is replaced.
    fresh = update(study=study, notes=notes, warnings=overwrite(warnings), images={}, text={}, asked_clinician=False)
    fresh |= update(errors=overwrite({}))
    return fresh | cleared(state, state.referral.remarks)


def image_analysis(state: Blind, runtime: Runtime[Context]) -> Json:
    return update(images=agents.read_images(runtime.context.tools, state.study))


def context(state: State, runtime: Runtime[Context]) -> Json:
    return update(text=agents.read_notes(runtime.context.tools, state.study, state.notes))


def diagnosis(state: State, runtime: Runtime[Context]) -> Json:
    return update(differential=agents.diagnose(runtime.context.tools, state.study, state.images, state.text))


def retrieval(state: State, runtime: Runtime[Context]) -> Json:
    tools = runtime.context.tools
    literature: dict[str, Literature] = {}
    warnings: list[str] = []
    if tools.config.retrieval:
        literature, warnings = agents.retrieve(tools, state.study, state.differential, state.images)
    alike, missing = find_look_alikes(tools, state.study, state.referral.own_images)
    return update(literature=literature, look_alikes=alike, warnings=warnings + missing)


def evidence_integration(state: State, runtime: Runtime[Context]) -> Json:
    tools, study = runtime.context.tools, state.study
    ledger = agents.open_ledger(tools, study, state.notes, state.images, state.text, state.literature)
    ledger.hypotheses = state.differential.hypotheses
    if tools.config.mode != "agentic":  # the reasoning layer has no diagnosis agent
        specialty = tools.catalog.get(study.specialty)
        ledger.hypotheses = agents.rank_hypotheses(specialty, study, state.images, state.text, tools.config.min_auroc)
    return update(ledger=ledger)


def reasoning(state: State, runtime: Runtime[Context]) -> Json:
    """The one synthesis waits for a second look, if there is to be one."""
    tools = runtime.context.tools
    decision = agents.conclude(tools, state.study, state.ledger)
    if tools.config.mode == "agentic" and decision.disputed:
        return update(decision=decision)
    return _synthesised(tools, state, state.ledger, decision)


def self_reflection(state: State, runtime: Runtime[Context]) -> Json:
    assert state.decision
    tools, decided = runtime.context.tools, (state.decision.answers, state.decision.sources, state.decision.disputed)
    return update(reflections=agents.reflect(tools, state.study, state.images, state.text, *decided))


def re_analysis(state: State, runtime: Runtime[Context]) -> Json:
    assert state.decision
    tools = runtime.context.tools
    ledger = agents.second_look(tools, state.study, state.ledger, state.decision.disputed, state.reflections)
    return _synthesised(tools, state, ledger, agents.conclude(tools, state.study, ledger))


def report(state: State, config: RunnableConfig, runtime: Runtime[Context]) -> Json:
    trace_id = config["configurable"]["curbside_trace_id"]
    return update(result=assemble(state, trace_id, runtime.context.tools.probes.problems))


def extra(agent: ExtraAgent) -> Callable[..., Json]:
    """The node of a user's own agent, which can add remarks and change nothing else."""

    def node(state: State, runtime: Runtime[Context]) -> Json:
        remarks = [Remark.model_validate(remark) for remark in agent(state, runtime.context.tools) or ()]
        return update(ledger={"remarks": remarks})

    return node


def after_diagnosis(state: State, tools: Toolkit) -> Literal["retrieval", "evidence_integration"]:
    if tools.config.look_alikes and state.study.usable:
        return "retrieval"
    readable = state.study.usable or not state.study.images
    if tools.config.retrieval and readable and searches(tools, state.study, state.differential, state.images):
        return "retrieval"
    return "evidence_integration"


def after_reasoning(state: State, tools: Toolkit) -> Literal["self_reflection", "report"]:
    assert state.decision
    doubtful = any(should_reflect(tools.config, answer) for answer in state.decision.answers)
    return "self_reflection" if doubtful or state.decision.disputed else "report"


def after_reflection(state: State, tools: Toolkit) -> Literal["re_analysis", "report"]:
    found = any(reflection.found_something for reflection in state.reflections.values())
    return "re_analysis" if found or (state.decision and state.decision.disputed) else "report"


def _synthesised(tools: Toolkit, state: State, ledger: Ledger, so_far: Decision) -> Json:
    """A synthesis is shown the decision so far, and is then audited by another. With none, that one stands."""
    written = agents.synthesise(tools, state.study, state.notes, state.images, state.text, ledger, so_far=so_far)
    decision = so_far if written is ledger else agents.conclude(tools, state.study, written)
    return update(ledger=written, decision=decision)


def _noting_errors(node: Node) -> Node:
    """The same node, which also says which of its warnings are of a fault in the settings."""

    @wraps(node)
    def watched(state: Any, runtime: Runtime[Context]) -> Json:
        with watching() as faults:
            values = node(state, runtime)
        return values | update(errors=faults.lasting) if faults.lasting else values

    return watched


_NODES: list[Node] = [
    image_analysis,
    context,
    diagnosis,
    retrieval,
    evidence_integration,
    reasoning,
    self_reflection,
    re_analysis,
]
AGENTS = {node.__name__: _noting_errors(node) for node in _NODES}
