"""State, routing and wiring. This is the only package that imports LangGraph."""

from curbside.graph.consultant import Consultant, consult, follow_up
from curbside.graph.wiring import build_graph

__all__ = ["Consultant", "build_graph", "consult", "follow_up"]
