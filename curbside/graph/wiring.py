"""The graph."""

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph

from curbside.config import ConfigLike
from curbside.graph.nodes import Nodes
from curbside.graph.private import PrivateGraph
from curbside.graph.state import Input, Output, State
from curbside.tools import Toolkit

_NODES = (
    "intake",
    "image_analysis",
    "context",
    "diagnosis",
    "retrieval",
    "evidence_integration",
    "reasoning",
    "self_reflection",
    "re_analysis",
    "report",
)
_ONLY_AGENTIC = ("diagnosis", "retrieval", "self_reflection", "re_analysis")


def build_graph(config: ConfigLike = None, checkpointer: BaseCheckpointSaver | None = None) -> PrivateGraph:
    """A compiled LangGraph from `{"case": ...}` to `{"result": ...}`."""
    tools = Toolkit(config)
    nodes = Nodes(tools)
    graph = StateGraph(State, input_schema=Input, output_schema=Output)
    agentic = tools.config.mode == "agentic"
    for name in _NODES:
        if agentic or name not in _ONLY_AGENTIC:
            graph.add_node(name, getattr(nodes, name))

    graph.add_edge(START, "intake")
    graph.add_edge("intake", "image_analysis")
    graph.add_edge("intake", "context")
    graph.add_edge("evidence_integration", "reasoning")
    graph.add_edge("report", END)
    if agentic:
        graph.add_edge(["image_analysis", "context"], "diagnosis")
        graph.add_conditional_edges("diagnosis", nodes.after_diagnosis)
        graph.add_edge("retrieval", "evidence_integration")
        graph.add_conditional_edges("reasoning", nodes.after_reasoning)
        graph.add_conditional_edges("self_reflection", nodes.after_reflection)
        graph.add_edge("re_analysis", "report")
    else:  # the agents paper's reasoning layer: image, context, synthesis
        graph.add_edge(["image_analysis", "context"], "evidence_integration")
        graph.add_edge("reasoning", "report")
    return PrivateGraph.around(graph.compile(checkpointer, name="consult"), tools)
