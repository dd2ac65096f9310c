"""Traces as OpenTelemetry spans with OpenInference's attributes, which Phoenix and Langfuse show."""

import base64
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from openinference.semconv.resource import ResourceAttributes
from openinference.semconv.trace import DocumentAttributes, MessageAttributes, SpanAttributes
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from curbside import __version__
from curbside.errors import CurbsideError
from curbside.integrations.session import ServerSession
from curbside.tracing.runs import Run, readable, time_of

_KINDS = {"llm": "LLM", "tool": "TOOL", "retriever": "RETRIEVER"}
_PATH = "/v1/traces"


class Collector:
    """An OTLP/HTTP receiver. Its headers, such as a key, come from `OTEL_EXPORTER_OTLP_HEADERS`."""

    def __init__(self, url: str, allow_remote: bool) -> None:
        usage = "Give --otlp as http(s)://host[:port]/path, with any key in OTEL_EXPORTER_OTLP_HEADERS."
        self._session = ServerSession(url, allow_remote, "The upload", usage)
        self.url = url.rstrip("/").removesuffix(_PATH) + _PATH
        logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)  # one message of ours is enough
        self._exporter = OTLPSpanExporter(self.url, session=self._session)

    def send(self, runs: Sequence[Run], project: str) -> None:
        sent = self._exporter.export(spans_of(runs, project)) is SpanExportResult.SUCCESS
        if fault := self._session.last_fault() or self._rejection() or (not sent and "did not take the trace"):
            raise CurbsideError(f"{self.url} {fault}. Check that it takes OTLP over HTTP, and any key that it needs.")

    def _rejection(self) -> str:
        reply = self._session.last_reply
        if reply is not None and "protobuf" in reply.headers.get("content-type", ""):
            with suppress(DecodeError):
                partly = ExportTraceServiceResponse.FromString(reply.content).partial_success
                if partly.rejected_spans:
                    return f"rejected {partly.rejected_spans} spans ({partly.error_message[:200]})"
        return ""


def as_json(runs: Sequence[Run], project: str) -> str:
    """One trace in OTLP's JSON encoding, which differs from protobuf's own in writing ids as hexadecimal."""
    request = MessageToDict(encode_spans(spans_of(runs, project)), use_integers_for_enums=True)
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64decode(span[key]).hex()
    return json.dumps(request)


def spans_of(runs: Sequence[Run], project: str) -> list[ReadableSpan]:
    resource = Resource({"service.name": "curbside", ResourceAttributes.PROJECT_NAME: project})
    scope = InstrumentationScope("curbside", __version__)
    return [
        ReadableSpan(
            name=run["name"],
            context=_context(run["trace_id"], run["id"]),
            parent=_context(run["trace_id"], run["parent_run_id"]) if run["parent_run_id"] else None,
            resource=resource,
            attributes=_attributes(run),
            status=_status(run),
            start_time=_nanoseconds(run["start_time"]),
            end_time=_nanoseconds(run["end_time"] or run["start_time"]),
            instrumentation_scope=scope,
        )
        for run in runs
    ]


def _context(trace: str, run: str) -> SpanContext:
    """A run's id may start with its time, so a span takes the random end of it."""
    return SpanContext(UUID(trace).int, UUID(run).int % 2**64, False, TraceFlags(TraceFlags.SAMPLED))


def _status(run: Run) -> Status:
    if run["error"] or not run["end_time"]:
        return Status(StatusCode.ERROR, run["error"] or "unfinished")
    return Status(StatusCode.OK)


def _nanoseconds(stamp: str) -> int:
    return round(time_of(stamp).timestamp() * 1e6) * 1000


def _attributes(run: Run) -> dict[str, Any]:
    outputs, kind = readable(run["outputs"]), _KINDS.get(run["run_type"], "CHAIN" if run["parent_run_id"] else "AGENT")
    attributes: dict[str, Any] = {
        SpanAttributes.OPENINFERENCE_SPAN_KIND: kind,
        SpanAttributes.INPUT_VALUE: json.dumps(run["inputs"], ensure_ascii=False),
        SpanAttributes.INPUT_MIME_TYPE: "application/json",
        SpanAttributes.OUTPUT_VALUE: json.dumps(outputs, ensure_ascii=False),
        SpanAttributes.OUTPUT_MIME_TYPE: "application/json",
        SpanAttributes.METADATA: json.dumps(run["extra"]["metadata"]),
    }
    if kind == "TOOL":
        attributes[SpanAttributes.TOOL_NAME] = run["name"]
    if kind == "LLM":
        usage = ((outputs or {}).get("llm_output") or {}).get("token_usage") or {}
        attributes[SpanAttributes.LLM_MODEL_NAME] = run["name"]
        attributes[SpanAttributes.LLM_TOKEN_COUNT_PROMPT] = usage.get("prompt_tokens", 0)
        attributes[SpanAttributes.LLM_TOKEN_COUNT_COMPLETION] = usage.get("completion_tokens", 0)
        attributes |= _messages(SpanAttributes.LLM_INPUT_MESSAGES, "user", (run["inputs"] or {}).get("prompts", []))
        attributes |= _messages(SpanAttributes.LLM_OUTPUT_MESSAGES, "assistant", (outputs or {}).get("replies", []))
    if kind == "RETRIEVER":
        attributes |= _documents((outputs or {}).get("documents", []))
    return attributes


def _messages(key: str, role: str, contents: Sequence[Any]) -> dict[str, str]:
    """A model run is a batch, so each of its prompts or replies is a message."""
    attributes = {}
    for number, content in enumerate(contents):
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        attributes[f"{key}.{number}.{MessageAttributes.MESSAGE_ROLE}"] = role
        attributes[f"{key}.{number}.{MessageAttributes.MESSAGE_CONTENT}"] = text
    return attributes


def _documents(documents: Sequence[Any]) -> dict[str, str]:
    attributes = {}
    for number, document in enumerate(documents):
        if isinstance(document, dict):  # a user's own retriever may return anything
            key = f"{SpanAttributes.RETRIEVAL_DOCUMENTS}.{number}"
            attributes[f"{key}.{DocumentAttributes.DOCUMENT_CONTENT}"] = str(document.get("page_content", ""))
            attributes[f"{key}.{DocumentAttributes.DOCUMENT_METADATA}"] = json.dumps(document.get("metadata", {}))
    return attributes
