"""The eight agents: typed functions from evidence to evidence. None of them knows the graph's state."""

from curbside.agents.adapters import integrate, look_again, reason, with_opinions
from curbside.agents.context import read_context, read_notes
from curbside.agents.diagnosis import diagnose, rank_hypotheses
from curbside.agents.evidence_integration import open_ledger
from curbside.agents.image_analysis import identify, read_images
from curbside.agents.re_analysis import check_images, look_closer, second_look
from curbside.agents.reasoning import conclude, synthesise
from curbside.agents.retrieval import retrieve
from curbside.agents.self_reflection import reflect

__all__ = [
    "check_images",
    "conclude",
    "diagnose",
    "identify",
    "integrate",
    "look_again",
    "look_closer",
    "open_ledger",
    "rank_hypotheses",
    "read_context",
    "read_images",
    "read_notes",
    "reason",
    "reflect",
    "retrieve",
    "second_look",
    "synthesise",
    "with_opinions",
]
