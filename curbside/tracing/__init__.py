"""Local traces in LangSmith's run shape."""

from curbside.tracing.store import Filter, TraceStore, TraceSummary

__all__ = ["Filter", "TraceStore", "TraceSummary"]
