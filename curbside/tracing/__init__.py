"""Local traces in LangSmith's run shape."""

from curbside.tracing.store import TraceStore, TraceSummary

__all__ = ["TraceStore", "TraceSummary"]
