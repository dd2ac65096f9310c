"""A compiled graph that keeps patient data on the machine, however it is called."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, StateSnapshot, StateUpdate

from curbside.cases import Case
from curbside.errors import InputError
from curbside.graph.intake import admit
from curbside.graph.pausing import read_again
from curbside.graph.state import Context
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.tracing.privacy import local_handlers, no_upload
from curbside.tracing.tracer import LocalTracer

Supersteps = Sequence[Sequence[StateUpdate]]


class PrivateGraph(CompiledStateGraph[Any, Any]):
    """`invoke`, `batch`, `update_state` and their async forms all run through the four methods here.

    A case is admitted before LangGraph sees it, since the input is checkpointed and traced as given. Its metadata
    goes around the graph, and joins the result on its way out.
    """

    def __init__(self, *, toolkit: Toolkit, traces: TraceStore, **parts: Any) -> None:
        super().__init__(**parts)
        self.toolkit, self.traces = toolkit, traces

    @classmethod
    def around(cls, graph: CompiledStateGraph, toolkit: Toolkit) -> "PrivateGraph":
        return cls(
            toolkit=toolkit,
            traces=TraceStore(toolkit.config.home),
            builder=graph.builder,
            schema_to_mapper=graph.schema_to_mapper,
            context_schema=graph.context_schema,
            nodes=graph.nodes,
            channels=graph.channels,
            input_channels=graph.input_channels,
            output_channels=graph.output_channels,
            stream_channels=graph.stream_channels,
            stream_mode=graph.stream_mode,
            checkpointer=graph.checkpointer,
            name=graph.name,
        )

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        options["context"] = self._context(options.get("context"))
        input, config, metadata = self._prepare(input, config, options["context"].tools)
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
        options["context"] = self._context(options.get("context"))
        input, config, metadata = await asyncio.to_thread(self._prepare, input, config, options["context"].tools)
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

    def bulk_update_state(self, config: RunnableConfig, supersteps: Supersteps) -> RunnableConfig:
        with no_upload():
            return super().bulk_update_state(_local(config), _read_again(self.get_state(config), supersteps))

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Supersteps) -> RunnableConfig:
        with no_upload():
            saved = await self.aget_state(config)
            return await super().abulk_update_state(_local(config), _read_again(saved, supersteps))

    def _context(self, given: Any) -> Context:
        """Any other kind of context is a server's or a parent graph's own."""
        context, built = given if isinstance(given, Context) else Context(tools=self.toolkit), self.toolkit.config
        if (context.tools.config.mode, context.tools.config.home) != (built.mode, built.home):
            raise InputError("A graph keeps the mode and the home that it was built with. Build another.")
        return context

    def _prepare(
        self, input: Any, config: RunnableConfig | None, tools: Toolkit
    ) -> tuple[Any, RunnableConfig, dict[str, Any]]:
        config, metadata = _local(config), {}
        if isinstance(input, Case) or (isinstance(input, Mapping) and "images" in input):
            input = {"case": input}
        if isinstance(input, Mapping):
            if "case" in input:
                admitted = admit(tools, input["case"])
                input, metadata = {"referral": admitted.model_dump(mode="json")}, admitted.metadata
            elif "referral" not in input:
                raise InputError('Give the graph {"case": ...}, with the case as in a case file.')
            referral = input["referral"]
        else:
            input, referral = self._resuming(input, config)
        config["metadata"] = {**config["metadata"], "case_id": referral["case_id"]}  # a purge goes by it
        config["run_id"] = config.get("run_id") or uuid4()
        config["configurable"] = {**config["configurable"], "curbside_trace_id": str(config["run_id"])}
        config["callbacks"] = [*local_handlers(config["callbacks"]), LocalTracer(self.traces)]
        return input, config, metadata

    def _resuming(self, input: Any, config: RunnableConfig) -> tuple[Any, dict[str, Any]]:
        saved = self.get_state(config)
        if "referral" not in saved.values:
            raise InputError("This thread holds no consult to resume.")
        if input is None and not saved.tasks and not saved.values.get("result"):
            # An earlier release's wiring paused it on an edge that is gone, so it starts again from its referral.
            input = {"referral": saved.values["referral"]}
        elif isinstance(input, Command):
            reread = read_again(saved, [input])
            if isinstance(input.resume, str | Mapping) and input.resume and (reread or not saved.interrupts):
                raise InputError("No question awaits this reply. Add it to the history with update_state.")
            if reread:
                config["configurable"] |= self.update_state(config, input.update)["configurable"]
                input = None
        return input, saved.values["referral"]


def _local(config: RunnableConfig | None) -> RunnableConfig:
    config = ensure_config(config)
    config["callbacks"] = local_handlers(config.get("callbacks"))
    return config


def _read_again(saved: StateSnapshot, supersteps: Supersteps) -> Supersteps:
    reread = read_again(saved, [update[0] for updates in supersteps for update in updates if update[1] != "__copy__"])
    return [[reread]] if reread else supersteps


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
