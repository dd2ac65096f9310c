"""Traces as OpenTelemetry spans with OpenInference's attributes, which Phoenix and Langfuse show."""

import base64
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

import requests
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from openinference.semconv.resource import ResourceAttributes
from openinference.semconv.trace import SpanAttributes
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from curbside import __version__
from curbside.errors import CurbsideError, InputError
from curbside.models.remote.endpoint import check_host, is_loopback
from curbside.tracing.diff import readable
from curbside.tracing.store import Run

_KINDS = {"llm": "LLM", "tool": "TOOL", "retriever": "RETRIEVER"}
_PATH = "/v1/traces"


class Collector:
    """An OTLP/HTTP receiver. Its headers, such as a key, come from `OTEL_EXPORTER_OTLP_HEADERS`."""

    def __init__(self, url: str, allow_remote: bool) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or {"@", "\\"} & set(url):
            raise InputError("Give --otlp as http(s)://host[:port]/path, with any key in OTEL_EXPORTER_OTLP_HEADERS.")
        check_host("The upload", parts.hostname, allow_remote)
        self.url = url.rstrip("/").removesuffix(_PATH) + _PATH
        session = requests.Session()
        session.max_redirects, session.trust_env = 0, not is_loopback(parts.hostname)
        session.hooks["response"].append(self._keep_reply)
        logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)  # one message of ours is enough
        self._exporter = OTLPSpanExporter(self.url, session=session)
        self._reply: Any = None

    def send(self, runs: Sequence[Run], project: str) -> None:
        self._reply = None
        sent = self._exporter.export(spans_of(runs, project)) is SpanExportResult.SUCCESS
        if fault := _fault_in(self._reply) or (not sent and "did not take the trace"):
            raise CurbsideError(f"{self.url} {fault}. Check that it takes OTLP over HTTP, and any key that it needs.")

    def _keep_reply(self, response: Any, **_: Any) -> None:
        self._reply = response


def _fault_in(reply: Any) -> str:
    """The exporter takes any 200 for a success, even a sign-in page."""
    if reply is None:
        return "did not answer"
    if reply.status_code >= 300:
        return f"answered {reply.status_code}"
    kind = reply.headers.get("content-type", "")
    if "html" in kind:
        return "answered with a web page"
    with suppress(DecodeError):
        partly = ExportTraceServiceResponse.FromString(reply.content if "protobuf" in kind else b"").partial_success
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


def _nanoseconds(time: str) -> int:
    moment = datetime.fromisoformat(time)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6) * 1000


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
    return attributes
