"""The eight agents: typed functions from evidence to evidence. None of them knows the graph's state."""

from curbside.agents.context import read_context
from curbside.agents.diagnosis import rank_hypotheses
from curbside.agents.evidence_integration import integrate
from curbside.agents.image_analysis import identify, read_images
from curbside.agents.re_analysis import look_again
from curbside.agents.reasoning import reason
from curbside.agents.retrieval import retrieve
from curbside.agents.self_reflection import reflect

__all__ = [
    "identify",
    "integrate",
    "look_again",
    "rank_hypotheses",
    "read_context",
    "read_images",
    "reason",
    "reflect",
    "retrieve",
]
