"""A compiled graph that keeps patient data on the machine, however it is called."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config
from langgraph.graph.state import CompiledStateGraph

from curbside.cases import Case
from curbside.errors import InputError
from curbside.graph.intake import admit
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.tracing.privacy import local_handlers, no_upload
from curbside.tracing.tracer import LocalTracer


class PrivateGraph(CompiledStateGraph):
    """`invoke`, `batch` and their async forms all run through the two methods here.

    A case is admitted before LangGraph sees it, since the input is checkpointed and traced as given. Its metadata
    goes around the graph, and joins the result on its way out.
    """

    toolkit: Toolkit
    traces: TraceStore

    @classmethod
    def around(cls, graph: CompiledStateGraph, toolkit: Toolkit) -> "PrivateGraph":
        private = cls.__new__(cls)
        vars(private).update(vars(graph), toolkit=toolkit, traces=TraceStore(toolkit.config.home))
        return private

    def copy(self, update: dict[str, Any] | None = None) -> "PrivateGraph":
        copied = super().copy(update)
        copied.toolkit, copied.traces = self.toolkit, self.traces
        return copied

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        input, config, metadata = self._prepare(input, config)
        steps: Any = super().stream(input, config, **options)
        try:
            while True:
                with no_upload():  # around each step, so that it does not leak into the caller's own code
                    step = next(steps, _DONE)
                if step is _DONE:
                    return
                yield _handed_back(step, metadata) if metadata else step
        finally:
            steps.close()

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        input, config, metadata = await asyncio.to_thread(self._prepare, input, config)
        steps: Any = super().astream(input, config, **options)
        try:
            while True:
                with no_upload():
                    step = await anext(steps, _DONE)
                if step is _DONE:
                    return
                yield _handed_back(step, metadata) if metadata else step
        finally:
            await steps.aclose()

    def _prepare(self, input: Any, config: RunnableConfig | None) -> tuple[Any, RunnableConfig, dict[str, Any]]:
        config, metadata = ensure_config(config), {}
        if isinstance(input, Case) or (isinstance(input, Mapping) and "images" in input):
            input = {"case": input}
        if isinstance(input, Mapping):
            if "case" in input:
                admitted = admit(self.toolkit, input["case"])
                input, metadata = {"referral": admitted.model_dump(mode="json")}, admitted.metadata
            elif "referral" not in input:
                raise InputError('Give the graph {"case": ...}, with the case as in a case file.')
            config["metadata"] = {**config["metadata"], "case_id": input["referral"]["case_id"]}
        config["run_id"] = config.get("run_id") or uuid4()
        config["configurable"] = {**config["configurable"], "curbside_trace_id": str(config["run_id"])}
        config["callbacks"] = [*local_handlers(config.get("callbacks")), LocalTracer(self.traces)]
        return input, config, metadata


def _handed_back(step: Any, metadata: dict[str, Any]) -> Any:
    """A copy of a step of any stream mode, whose result has the metadata. The trace holds the step itself."""
    if type(step) is tuple:
        return tuple(_handed_back(part, metadata) for part in step)
    if not isinstance(step, dict):
        return step
    if isinstance(result := step.get("result"), dict) and "case_id" in result:
        return step | {"result": result | {"metadata": dict(metadata)}}
    return step | {key: _handed_back(step[key], metadata) for key in ("report", "data") if key in step}


_DONE = object()
