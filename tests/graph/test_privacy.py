import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

PROGRAM = """
import sys, curbside
from curbside.engine.panel import Prefetcher
from curbside.models import register_backend
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import wait_for_all_tracers
from langgraph.checkpoint.memory import InMemorySaver
from tests.scripted import FOR_THE_PANEL, Scripted
register_backend("scripted", lambda name, config: Scripted(name))
settings = {"panel": ["scripted:a"]}
case = {"images": [sys.argv[1]], "history": "CANARY", "questions": ["Any nodules?", FOR_THE_PANEL]}
curbside.consult(case, settings)
graph = curbside.build_graph(settings)
graph.invoke({"case": case})
RunnableLambda(lambda _: bool(graph.invoke({"case": case})), name="THEIRS").invoke(0)
graph, thread = curbside.build_graph(settings, InMemorySaver()), {"configurable": {"thread_id": "1"}}
graph.invoke({"case": case}, thread, interrupt_before=["report"])
RunnableLambda(lambda _: bool(graph.update_state(thread, {"notes": {"history": "CANARY again"}}))).invoke(0)
graph.invoke(None, thread)
curbside.replay("last", "evidence_integration", config=settings)
config = curbside.load_config(settings)
Prefetcher(config, config.panel[0]).run(curbside.Case(**case))
wait_for_all_tracers()
"""


@pytest.mark.parametrize(
    "variables",
    [
        {"LANGCHAIN_TRACING_V2": "true", "LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING": "true"},
        {"LANGSMITH_TRACING": "true"},
    ],
)
def test_nothing_is_uploaded_whatever_variables_are_set(film, variables):
    received = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_PATCH = do_POST

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        endpoint = {"LANGSMITH_ENDPOINT": url, "LANGCHAIN_ENDPOINT": url, "LANGSMITH_DISABLE_RUN_COMPRESSION": "true"}
        environment = os.environ | variables | endpoint
        subprocess.run(
            [sys.executable, "-c", PROGRAM, film], env=environment, cwd=Path(__file__).parents[2], check=True
        )
        server.shutdown()
    sent = b"".join(received)
    assert b"THEIRS" in sent, "the caller's own tracing still works, so the recorder would have seen ours"
    assert b"CANARY" not in sent
    assert b"image_analysis" not in sent


def test_home_is_private(ask, home):
    ask("A cough.")
    assert not home.stat().st_mode & 0o077
    assert not (home / "traces.sqlite").stat().st_mode & 0o077
