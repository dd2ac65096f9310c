"""Running one agent of a stored trace again."""

from langgraph.runtime import Runtime

from curbside.config import ConfigLike, load_config
from curbside.errors import InputError
from curbside.graph.nodes import AGENTS
from curbside.graph.state import Blind, Context, Json, State
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.tracing.privacy import no_upload


def replay(trace: str, node: str, prompt: str = "", config: ConfigLike = None) -> tuple[Json, Json]:
    """What an agent returned in a trace, and what it returns now for the same input. The trace is left as it is."""
    settings = load_config(config)
    runs = TraceStore(settings.home).runs(trace)
    ran = {run["name"]: run for run in runs if run["parent_run_id"] == runs[0]["id"] and run["name"] in AGENTS}
    if node not in ran:
        raise InputError(f"This trace has no agent {node!r} to replay. It has: {', '.join(ran) or 'none'}.")
    if prompt:
        settings = settings.changed(prompts=settings.prompts | {node: prompt})
        if not any(settings.writer(agent) for agent in settings.prompts if agent == node):
            raise InputError(f"No model writes for {node}, so none would read the prompt. Set a reasoner.")
    state = (Blind if node == "image_analysis" else State).model_validate(ran[node]["inputs"])
    with no_upload():
        return ran[node]["outputs"] or {}, AGENTS[node](state, Runtime(context=Context(tools=Toolkit(settings))))
