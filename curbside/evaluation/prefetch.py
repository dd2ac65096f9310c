"""Asking one panel member everything that consults will ask it, so that a batch needs one model in memory at a time."""

from curbside.cases import Case
from curbside.cases.evidence import Reflection
from curbside.config import Config, Member
from curbside.graph.intake import admit
from curbside.graph.nodes import Nodes
from curbside.graph.state import State, update
from curbside.tools import Toolkit


class Prefetcher:
    """It runs the agents with this member alone, and with every answer in doubt. The outputs land in the cache."""

    def __init__(self, config: Config, member: Member, hidden_leanings: bool = True) -> None:
        alone = config.changed(panel=[member.model], reasoner="", agents={}, retrieval=False, reflect_below=1.0)
        self.tools = Toolkit(alone.changed(hidden_leanings=hidden_leanings))
        self._reflects = config.reflection and config.mode == "agentic"

    def run(self, case: Case) -> None:
        nodes = Nodes(self.tools)
        values = update(referral=admit(self.tools, case))
        for name in ("intake", "image_analysis", "context", "evidence_integration", "reasoning"):
            values |= getattr(nodes, name)(State.model_validate(values))
        if self._reflects and (doubted := nodes.self_reflection(State.model_validate(values))["reflections"]):
            values |= update(reflections={name: Reflection(unused=["prefetch"]) for name in doubted})
            nodes.re_analysis(State.model_validate(values))
