"""Asking one panel member everything that consults will ask it, so that a batch needs one model in memory at a time."""

from langchain_core.runnables import RunnableConfig

from curbside.cases import Case
from curbside.cases.evidence import Reflection
from curbside.config import Config, Member
from curbside.graph.intake import admit
from curbside.graph.state import Context, update
from curbside.graph.wiring import untraced_graph
from curbside.tools import Toolkit
from curbside.tracing.privacy import no_upload


class Prefetcher:
    """It runs the graph with this member alone, and with every answer in doubt. The outputs land in the cache."""

    def __init__(self, config: Config, member: Member, hidden_leanings: bool = True) -> None:
        alone = config.changed(panel=[member.model], reasoner="", agents={}, retrieval=False, reflect_below=1.0)
        self.tools = Toolkit(alone.changed(hidden_leanings=hidden_leanings, look_alikes=0))

    def run(self, case: Case) -> None:
        graph, context = untraced_graph(self.tools), Context(tools=self.tools)
        thread: RunnableConfig = {"configurable": {"thread_id": "prefetch"}}
        with no_upload():
            start = update(referral=admit(self.tools, case))
            graph.invoke(start, thread, context=context, interrupt_before=["re_analysis", "report"])
            # The whole panel may want a closer look where this member does not.
            if doubted := graph.get_state(thread).values["reflections"]:
                moved = {name: Reflection(unused=["prefetch"]) for name in doubted}
                graph.update_state(thread, update(reflections=moved), "self_reflection")
                graph.invoke(None, thread, context=context, interrupt_before=["report"])
