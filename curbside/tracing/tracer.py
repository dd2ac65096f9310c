"""A LangChain callback that writes every run as it starts and as it ends, so that a crash leaves a partial trace."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID, uuid4

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tracers import BaseTracer, Run
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from curbside.cases.results import Answer, Result
from curbside.tracing.privacy import no_upload
from curbside.tracing.store import RUN_FORMAT_VERSION, TraceStore
from curbside.tracing.summaries import summary_of


class LocalTracer(BaseTracer):
    run_inline = False  # in an async run it writes from a thread, and not on the event loop
    raise_error = True  # a consult whose trace cannot be written, as on a full disk, stops and says so

    def __init__(self, store: TraceStore) -> None:
        super().__init__()
        self.store = store
        self._models: set[str] = set()
        self._failed: set[str] = set()

    def _persist_run(self, run: Run) -> None:
        """The create and update hooks have written everything by the time the root ends."""

    def _on_run_create(self, run: Run) -> None:
        self._on_run_update(run)

    def _on_run_update(self, run: Run) -> None:
        record = _record(run)
        if record["run_type"] == "llm":
            self._models.add(run.name)
            if run.error:
                self._failed.add(record["id"])
        summary = summary_of(record) if run.id == run.trace_id else None
        if summary:
            summary.models, summary.failed_calls = sorted(self._models), len(self._failed)
        self.store.save(record, summary)


def _record(run: Run) -> dict[str, Any]:
    extra = dict(run.extra or {})
    extra["metadata"] = {**extra.get("metadata", {}), "format_version": RUN_FORMAT_VERSION}
    record = {
        "id": run.id,
        "trace_id": run.trace_id,
        "parent_run_id": run.parent_run_id,
        "dotted_order": run.dotted_order,
        "name": run.name,
        "run_type": "llm" if run.run_type == "chat_model" else run.run_type,
        "start_time": run.start_time,
        "end_time": run.end_time,
        "status": "error" if run.error else "success" if run.end_time else "pending",
        "inputs": extra.pop("inputs", _inputs(run)),  # a batch of prompts is one model run
        "outputs": run.outputs,
        "error": run.error,
        "tags": run.tags,
        "extra": extra,
        "session_name": "curbside",
    }
    return to_jsonable_python(record, fallback=repr)


def _inputs(run: Run) -> Any:
    """A node's typed state is stored as the plain keys that it was made from."""
    state = (run.inputs or {}).get("input")
    if isinstance(state, BaseModel) and len(run.inputs) == 1:
        return {name: value for name, value in state if name in state.model_fields_set}
    return run.inputs


def traced(
    store: TraceStore,
    name: str,
    case_id: str,
    inputs: Any,
    labels: Mapping[str, str],
    work: Callable[[], list[Answer]],
    trace_id: str = "",
) -> Result:
    """Answers that come from outside the graph, as a result with a trace of its own."""
    run_id = UUID(trace_id) if trace_id else uuid4()

    def run(_: Any) -> dict[str, Any]:
        return {"result": Result(case_id=case_id, trace_id=str(run_id), answers=work())}

    metadata = {**labels, "case_id": case_id}
    config = RunnableConfig(run_id=run_id, run_name=name, metadata=metadata, callbacks=[LocalTracer(store)])
    with no_upload():
        return RunnableLambda(run).invoke(inputs, config)["result"]
