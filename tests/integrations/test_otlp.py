"""Many traces at once, and over OTLP."""

import json
import os
import shutil
import subprocess
import time

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from curbside.tracing import TraceStore
from tests.scripted import FOR_THE_PANEL
from tests.servers import free_port, mock

BOTH = {"questions": ["Are there nodules in the lungs?", FOR_THE_PANEL]}  # a reader answers one, and a model the other


@pytest.fixture
def traces(ask):
    return [ask(f"Zqxword has had {what}.", case=BOTH | {"id": f"zqx-{what}"}).trace_id for what in ("cough", "fever")]


def test_export_takes_the_lists_filters(cli, traces):
    def exported(*options):
        return list(
            dict.fromkeys(json.loads(line)["trace_id"] for line in cli("traces", "export", *options)[1].splitlines())
        )

    assert exported("--all") == exported(*traces) == traces
    assert exported("--search", "fever") == exported("--limit", 1) == exported("--case", "zqx-fever") == traces[1:]
    assert [cli("traces", "export", *options)[0] for options in ([], ["last", "--all"], ["--case", "x"])] == [2, 2, 2]
    output = cli("traces", "export", "last", "--otlp")[1]
    assert json.loads(output)["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"] == traces[1].replace("-", "")
    assert "zqx" not in output.lower()


def test_otlp_keeps_the_tree_and_is_redacted_unless_told(cli, traces, home):
    with mock(lambda _: (200, b"", {"content-type": "application/x-protobuf"})) as server:
        assert cli("traces", "upload", "--all", "--otlp", server.url)[0] == 0
        assert cli("traces", "upload", "last", "--otlp", server.url, "--no-redact")[0] == 0
        server.respond = lambda _: (307, b"", {"location": f"{server.url}/elsewhere"})
        assert cli("traces", "upload", "last", "--otlp", server.url)[0] == 1
    assert {request.path for request in server.seen} == {"/v1/traces"}
    assert ["zqx" in request.raw.lower() for request in server.seen[:3]] == [False, False, True]
    spans = ExportTraceServiceRequest.FromString(server.seen[0].content).resource_spans[0].scope_spans[0].spans
    runs, names = TraceStore(home).runs(traces[0]), {span.span_id: span.name for span in spans}
    own = {run["id"]: run["name"] for run in runs}
    assert [(s.name, names.get(s.parent_span_id)) for s in spans] == [
        (r["name"], own.get(r["parent_run_id"])) for r in runs
    ]
    kinds = {a.value.string_value for span in spans for a in span.attributes if a.key == "openinference.span.kind"}
    assert kinds == {"AGENT", "CHAIN", "TOOL", "LLM", "RETRIEVER"}
    assert "--allow-remote" in cli("traces", "upload", "last", "--otlp", "https://otel.example.invalid")[2]


@pytest.mark.parametrize("flag", ["--redact", "--no-redact"])
def test_a_viewer_gets_documents_and_messages(cli, ask, flag):
    ask("Zqxword has a cough.", case=BOTH)
    output = cli("traces", "export", "last", "--otlp", flag)[1]
    spans = json.loads(output)["resourceSpans"][0]["scopeSpans"][0]["spans"]
    said = {each["key"]: each["value"].get("stringValue") for span in spans for each in span["attributes"]}
    texts = [said[key] for key in ("retrieval.documents.0.document.content", "llm.input_messages.0.message.content")]
    assert [text.startswith("[redacted") for text in texts] == [flag == "--redact"] * 2
    assert said["llm.output_messages.0.message.role"] == "assistant"
    assert ("zqx" in output.lower()) == (flag == "--no-redact")


@pytest.mark.parametrize(
    ("kind", "body", "said"),
    [
        ("text/html", b"<html>Sign in", "a web page"),
        ("application/x-protobuf", ExportTraceServiceResponse(partial_success={"rejected_spans": 3}), "rejected 3"),
    ],
)
def test_a_200_that_took_nothing_is_a_failure(cli, traces, kind, body, said):
    with mock(lambda _: (200, body if "html" in kind else body.SerializeToString(), {"content-type": kind})) as server:
        code, _, errors = cli("traces", "upload", "last", "--otlp", server.url)
    assert (code, said in errors) == (1, True)


def until(server, ask, done):
    for _ in range(600):
        assert server.poll() is None
        try:
            if done(answer := ask()):
                return answer
        except httpx.TransportError:
            pass
        time.sleep(0.5)
    raise TimeoutError


@pytest.mark.skipif(not shutil.which("phoenix"), reason="needs `phoenix` on the path, from arize-phoenix")
def test_a_real_phoenix_shows_the_tree_and_none_of_the_words(cli, traces, home, tmp_path):
    port = free_port()
    settings = {"HOST": "127.0.0.1", "PORT": port, "GRPC_PORT": free_port(), "WORKING_DIR": tmp_path / "phoenix"}
    settings |= {"TELEMETRY_ENABLED": "false", "ALLOW_EXTERNAL_RESOURCES": "false"}
    environment = os.environ | {f"PHOENIX_{name}": str(value) for name, value in settings.items()}
    url, runs = f"http://127.0.0.1:{port}", TraceStore(home).runs(traces[1])
    with subprocess.Popen(["phoenix", "serve"], env=environment) as phoenix, httpx.Client(trust_env=False) as client:
        try:
            until(phoenix, lambda: client.get(f"{url}/healthz"), lambda response: response.is_success)
            assert cli("traces", "upload", "last", "--otlp", url)[0] == 0
            spans = until(
                phoenix,
                lambda: client.get(f"{url}/v1/projects/curbside/spans"),
                lambda response: response.is_success and len(response.json()["data"]) == len(runs),
            )
        finally:
            phoenix.kill()
    ids = [(run["id"], run["parent_run_id"]) for run in runs]
    tree = {tuple(name and name.replace("-", "")[16:] for name in pair) for pair in ids}
    assert {(span["context"]["span_id"], span["parent_id"]) for span in spans.json()["data"]} == tree
    assert "zqx" not in spans.text.lower()
