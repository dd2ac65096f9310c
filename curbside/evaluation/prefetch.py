"""Asking one panel member everything that consults will ask it, so that a batch needs one model in memory at a time."""

from typing import Any

from curbside.cases import Case
from curbside.cases.evidence import Reflection
from curbside.config import Config, Member
from curbside.graph.intake import admit
from curbside.graph.nodes import Nodes
from curbside.graph.state import update
from curbside.tools import Toolkit


class Prefetcher:
    """It runs the agents with this member alone, and with every answer in doubt. The outputs land in the cache."""

    def __init__(self, config: Config, member: Member) -> None:
        alone = config.changed(panel=[member.model], reasoner="", agents={}, retrieval=False, reflect_below=1.0)
        self.tools = Toolkit(alone)
        self._reflects = config.reflection and config.mode == "agentic"

    def run(self, case: Case) -> None:
        nodes = Nodes(self.tools)
        state: Any = update(referral=admit(self.tools, case))
        for node in (nodes.intake, nodes.image_analysis, nodes.context, nodes.evidence_integration, nodes.reasoning):
            state |= node(state)
        if self._reflects:
            doubted = nodes.self_reflection(state)["reflections"]
            state |= update(reflections={name: Reflection(unused=["prefetcher"]) for name in doubted})
            if doubted:
                nodes.re_analysis(state)
