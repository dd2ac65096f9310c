"""The graph that `langgraph.json` names. LangGraph's server brings its own checkpointer."""

from curbside.graph.wiring import build_graph

graph = build_graph()
