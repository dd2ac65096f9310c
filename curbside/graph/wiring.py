"""The graph."""

from collections.abc import Callable, Mapping
from typing import Any, get_args, get_type_hints

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime

from curbside.config import ConfigLike
from curbside.graph import nodes
from curbside.graph.pausing import clinician
from curbside.graph.private import PrivateGraph
from curbside.graph.state import Context, Input, Output, State
from curbside.tools import Toolkit

_ONLY_AGENTIC = ("diagnosis", "retrieval", "self_reflection", "re_analysis")


def build_graph(
    config: ConfigLike = None,
    checkpointer: BaseCheckpointSaver | None = None,
    *,
    extra_agents: Mapping[str, nodes.ExtraAgent] | None = None,
    ask_clinician: bool = False,
) -> PrivateGraph:
    """A compiled LangGraph from `{"case": ...}` to `{"result": ...}`.

    Each of `extra_agents` is given the state and the tools once the ledger is open, and returns remarks. With
    `ask_clinician` the graph pauses once for what the history leaves open, which needs a checkpointer.
    """
    tools = Toolkit(config)
    graph = _wire(tools, extra_agents or {}, ask_clinician)
    return PrivateGraph.around(graph.compile(checkpointer, name="consult"), tools)


def untraced_graph(tools: Toolkit) -> CompiledStateGraph[Any, Any]:
    """The same wiring, which stores nothing. Its caller admits the case, gives the context, and stops any upload."""
    return _wire(tools, {}, False).compile(InMemorySaver())


def _wire(tools: Toolkit, extra_agents: Mapping[str, nodes.ExtraAgent], ask_clinician: bool) -> StateGraph:
    graph: Any = StateGraph(State, Context, input_schema=Input, output_schema=Output)
    agentic = tools.config.mode == "agentic"

    def branch(source: str, router: Callable[[State, Toolkit], str]) -> None:
        def route(state: State) -> str:
            runtime = get_runtime(Context)  # `update_state` runs the routers too, and gives them no runtime
            return router(state, runtime.context.tools if runtime else tools)

        route.__name__ = router.__name__
        graph.add_conditional_edges(source, route, list(get_args(get_type_hints(router)["return"])))

    for name, node in {"intake": nodes.intake, **nodes.AGENTS, "report": nodes.report}.items():
        if agentic or name not in _ONLY_AGENTIC:
            graph.add_node(name, node)
    graph.add_edge(START, "intake")
    for name in ("image_analysis", "context"):  # they end in one step, and `context` may later run again alone
        graph.add_edge("intake", name)
        graph.add_edge(name, "diagnosis" if agentic else "evidence_integration")

    if ask_clinician:
        graph.add_node("clinician", clinician)
    for name, agent in extra_agents.items():
        graph.add_node(name, nodes.extra(agent))
        graph.add_edge("evidence_integration", name)
    for name in extra_agents or ["evidence_integration"]:
        graph.add_edge(name, "clinician" if ask_clinician else "reasoning")

    if agentic:
        branch("diagnosis", nodes.after_diagnosis)
        graph.add_edge("retrieval", "evidence_integration")
        branch("reasoning", nodes.after_reasoning)
        branch("self_reflection", nodes.after_reflection)
        graph.add_edge("re_analysis", "report")
    else:  # the agents paper's reasoning layer: image, context, synthesis
        graph.add_edge("reasoning", "report")
    graph.add_edge("report", END)
    return graph
