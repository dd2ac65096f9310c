"""Keeping runs on this machine, whatever tracing variables are set."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, Callbacks
from langchain_core.tracers import LangChainTracer
from langchain_core.tracers.context import tracing_v2_callback_var
from langsmith import tracing_context


@contextmanager
def no_upload() -> Iterator[None]:
    """Switch LangSmith's uploader off for this context. Local callbacks keep working."""
    # These name a tracer that LangChain has removed; all that they still do is raise once uploading is off.
    for name in ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"):
        os.environ.pop(name, None)
    token = tracing_v2_callback_var.set(None)
    try:
        with tracing_context(enabled=False, parent=False):
            yield
    finally:
        tracing_v2_callback_var.reset(token)


def local_handlers(callbacks: Callbacks) -> list[BaseCallbackHandler]:
    """The caller's callbacks, less an uploader inherited from a traced parent run."""
    handlers = callbacks.inheritable_handlers if isinstance(callbacks, BaseCallbackManager) else callbacks or []
    return [handler for handler in handlers if not isinstance(handler, LangChainTracer)]
