"""A real OpenAI-compatible server, which ignores `response_format` and `logprobs`."""

import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

import curbside
from curbside.cases.demo import demo_case
from curbside.models.hub import locate
from curbside.tracing import TraceStore
from curbside.tracing.diff import readable
from tests.servers import free_port

pytestmark = pytest.mark.real


@pytest.fixture
def served(tmp_path):
    """The model with tiling off, which makes a request about fifteen times quicker."""
    folder, port = tmp_path / "smol", free_port()
    folder.mkdir()
    for file in locate("HuggingFaceTB/SmolVLM-256M-Instruct").folder.glob("*.*"):
        if file.name == "preprocessor_config.json":
            (folder / file.name).write_text(
                file.read_text().replace('"do_image_splitting": true', '"do_image_splitting": false')
            )
        else:
            (folder / file.name).symlink_to(file)
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server,
    ):
        try:
            for _ in range(600):
                assert server.poll() is None, (tmp_path / "log").read_text()
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False)
                    break
                except httpx.ConnectError:
                    time.sleep(0.3)
            yield f"openai:{folder}@http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_consult_and_a_stress_run_through_transformers_serve(served, home):
    case = demo_case()
    case.region, case.questions[0].gold = "neck", ["yes"]  # the region with the shortest image form
    config = {"panel": [served], "retrieval": False, "reflection": False, "remote": {"concurrency": 1}}
    config["probes"] = {"shipped": False}
    result = curbside.consult(case, config)
    (answer,) = result.answers
    run = next(run for run in TraceStore(home).runs(result.trace_id) if run["run_type"] == "llm")
    reply = readable(run["outputs"])["replies"][0]
    exchange = reply["exchanges"][-1]
    assert exchange["received"]["choices"][0]["message"]["content"].strip() == reply["text"] != ""
    assert exchange["sent"]["messages"][0]["content"][1]["text"] == run["inputs"]["prompts"][0]
    assert run["inputs"]["image"] == result.images[0].id
    assert answer.votes[0].outcome == "ok"
    assert "written reply" in answer.confidence_source

    case.history, case.priors = "", []
    run = curbside.stress([case], served, suites="text", config=config)
    assert {row.condition for row in run.rows if row.leaning} == {"original", "text-swapped", "image-only"}


@pytest.mark.panel_only
def test_a_real_small_reasoner_is_asked_and_no_malformed_reply_becomes_an_answer(served, ask, home, monkeypatch):
    monkeypatch.setattr("curbside.readers.writer._TOKENS", 32)  # so small a model only rambles on
    monkeypatch.setattr("curbside.models.remote.backend.THINKING_TOKENS", 8)
    case = {"region": "chest", "history": "Cough for three weeks. The lungs are clear."}
    settings = {"reflect_below": 1.0, "tool_budget": 0, "remote": {"concurrency": 1, "timeout": 600}}
    alone, result = ask(case=case, **settings), ask(case=case, reasoner=served, **settings)
    runs = {run["id"]: run for run in TraceStore(home).runs(result.trace_id)}
    calls = [run for run in runs.values() if run["name"] == served]
    assert {runs[run["parent_run_id"]]["name"] for run in calls} == {"image_analysis", "context", "reasoning"}
    assert all(readable(run["outputs"])["replies"][0]["exchanges"][-1]["status"] == 200 for run in calls)
    assert (result.answers[0].answer, result.answers[0].leaning) == (alone.answers[0].answer, alone.answers[0].leaning)
    assert any("did not write" in warning for warning in result.warnings)
