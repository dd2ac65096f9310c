"""State, routing and wiring. This is the only package that imports LangGraph."""

from curbside.graph.consultant import Consultant, consult, follow_up
from curbside.graph.reopening import replay
from curbside.graph.state import Context, State
from curbside.graph.wiring import build_graph

__all__ = ["Consultant", "Context", "State", "build_graph", "consult", "follow_up", "replay"]
