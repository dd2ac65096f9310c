"""Names, traces and versions of a user's own agents."""

import asyncio
import json
import shutil
import subprocess
import sys

import httpx
import numpy as np
import pytest
from langchain_core.runnables import RunnableLambda

import curbside
from curbside import InputError
from curbside.engine.run_folder import RunFolder, known_runs
from curbside.engine.targets.naming import named_arms
from curbside.tracing import TraceStore
from curbside.tracing.store import Filter
from tests.engine.agents import sound
from tests.servers import chat, mock


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("curbside.stress_tests.report._plots", lambda targets: [])


@pytest.fixture
def stress(config, labelled, tmp_path):
    def run(target, out="run", count=4, **options):
        options = {"suites": "text", "split": "all", "config": config, "out": tmp_path / out} | options
        return curbside.stress(labelled(count), target, **options)

    return run


def test_targets_take_names_and_a_query_is_no_name(config):
    url = "http://127.0.0.1:1/answer?key=a=b"
    arms = named_arms([url, f"new model={url}", "old=my_agent:answer", "ours=graph"], config)
    assert [(arm.name, arm.subject) for arm in arms] == [
        ("http://127.0.0.1:1/answer", url),
        ("new model", url),
        ("old", "my_agent:answer"),
        ("ours", ""),
    ]


@pytest.mark.parametrize(
    "targets", ["=a:b", "old=", "a=x:y,a=x:z", "graph,graph=x:y", "both=single", {}, {"a\n": "x:y"}]
)
def test_a_bad_name_is_refused(config, targets):
    with pytest.raises(InputError):
        named_arms(targets, config)


def test_a_dict_keeps_its_functions_apart(stress):
    run = stress({"yes": lambda case: True, "no": lambda case: False})
    assert {(row.arm, *row.leaning) for row in run.rows} == {("yes", "yes"), ("no", "no")}


@pytest.mark.parametrize("served", [False, True])
def test_the_whole_reply_and_its_steps_are_in_the_trace(stress, config, served):
    steps = [{"name": "look", "input": "film", "steps": [{"name": "zoom", "error": "too small"}], "output": 3}, "done"]
    reply = {"answer": "no", "reasoning": "The lungs are clear.", "cost": {"tokens": 7}, "steps": steps}
    with mock(lambda request: reply) as server:
        run = stress(server.url if served else lambda case: reply)
    traces = TraceStore(config.home)
    root, *inner = traces.runs(run.rows[0].trace_id)
    found = {step["name"]: step for step in inner}
    assert found["reply"]["outputs"] == {"output": reply}
    assert (found["look"]["inputs"], found["look"]["outputs"]) == ({"input": "film"}, {"output": 3})
    assert found["zoom"]["parent_run_id"] == found["look"]["id"]
    assert "too small" in found["zoom"]["error"]
    assert found["step 2"]["outputs"] == {"output": "done"}
    assert root["outputs"]["result"]["answers"][0]["reasons"] == "The lungs are clear."


def test_a_reply_that_is_no_json_is_still_answered(stress):
    loop = {}
    loop["self"] = loop
    for number, extra in enumerate([loop, b"\xff", np.ones(3), float("nan"), object(), "\ud800"]):
        run = stress(lambda case, extra=extra: {"answer": "no", "extra": extra}, out=str(number), count=2)
        assert {row.status for row in run.rows} == {"answered"}


@pytest.mark.parametrize("concurrency", [1, 3])
def test_an_async_agent_keeps_one_loop_and_its_trace(stress, config, concurrency):
    loops, client = set(), httpx.AsyncClient(trust_env=False)

    async def agent(case):
        loops.add(asyncio.get_running_loop())
        await RunnableLambda(len, name="inner").ainvoke("x")
        if case["id"] == "c0":
            sys.exit(0)
        return (await client.get(server.url)).json()

    with mock(lambda request: "no") as server:
        rows = stress(agent, concurrency=concurrency).rows
    assert len(loops) == 1
    assert all(row.failed == (row.case_id == "c0") for row in rows)
    assert "inner" in [step["name"] for step in TraceStore(config.home).runs(rows[-1].trace_id)]


def test_an_async_agent_that_hangs_does_not_hold_up_the_rest(stress):
    async def agent(case):
        await asyncio.sleep(60 if (case["id"], case["history"]) == ("c0", "") else 0)
        return "no"

    assert sum(row.failed for row in stress(agent, timeout=2).rows) == 1


def test_what_an_agent_prints_stays_out_of_the_json(labelled, tmp_path):
    code = "import os\nprint('loading')\ndef answer(case):\n print('thinking')\n os.write(1, b'raw')\n return 'no'\n"
    (tmp_path / "noisy.py").write_text(code)
    command = ["eval", str(labelled(2)), "--split", "all", "--arms", "mine=noisy.py:answer", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", "from curbside.cli.app import main; main()", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert list(json.loads(done.stdout)["arms"]) == ["mine"]
    assert all(word in done.stderr for word in ("loading", "thinking", "raw"))


@pytest.mark.parametrize("deleted", [False, True])
def test_a_fresh_start_does_not_show_the_earlier_flips(stress, config, deleted):
    fixed = []

    def agent(case):
        return sound(case) if fixed or not case["history"] else "no" not in case["history"].casefold().split()

    def flips(name):
        return TraceStore(config.home).recent(-1, Filter(run=name, flipped=True))

    folder = RunFolder(stress(agent).folder)
    first = folder.id
    fixed.append(True)
    if deleted:
        shutil.rmtree(folder.path)
    stress(agent)
    assert flips(first)
    assert not flips(folder.id)
    assert set(known_runs(config.home)) == ({folder.id} if deleted else {first, folder.id})


def test_the_traces_of_reused_rows_go_with_the_new_id(stress, config):
    stress({"mine": sound, "ours": "vote"})
    run = stress({"mine": sound, "ours": "vote"})
    listed = TraceStore(config.home).recent(-1, Filter(run=RunFolder(run.folder).id))
    assert {trace.trace_id for trace in listed} == {row.trace_id for row in run.rows}


def test_a_version_that_changes_across_a_resume_fails_the_gate(stress):
    state = {"version": "1", "down": "c3"}

    def agent(case):
        return {"error": "down"} if case["id"] == state["down"] else {"answer": sound(case), **state}

    stress(agent, max_nfr=0.1)
    state.update(version="2", down="")
    run = stress(agent, max_nfr=0.1, retry_failed=True)
    assert not run.summary["passed"]
    assert run.summary["verdict"][0].startswith("FAILED")
    assert "its version was 1 and 2" in " ".join(run.summary["breaches"])
    assert stress(agent, max_nfr=0.1, restart=True).summary["passed"]


def test_the_baseline_tells_of_a_change_or_that_none_can_be_seen(stress):
    def agent(case):
        return sound(case)

    assert "cannot be seen" in " ".join(stress(agent, max_nfr=0.1).summary["notes"])
    agent.version = "1"
    first = stress(agent, "first")
    agent.version = "2"
    second = stress(agent, "second", baseline=first)
    assert "its version from 1 to 2" in (second.folder / "summary.md").read_text()
    assert "cannot be seen" not in " ".join(second.summary["notes"])
    assert second.summary["warnings"] == []


@pytest.mark.parametrize("form", ["openai:m@{}/v1", "{}/answer"])
def test_a_server_is_known_by_what_it_reports(stress, form):
    said = {"model": "m-01", "system_fingerprint": "fp_a"}
    with mock(lambda request: chat("no") | said) as server:
        first = stress(form.format(server.url), "first")
        said.update(model="m-02", system_fingerprint="fp_b")
        notes = " ".join(stress(form.format(server.url), "second", baseline=first).summary["notes"])
    assert "from m-01 to m-02" in notes
    assert "from fp_a to fp_b" in notes


def test_the_baseline_warns_of_another_reader(stress):
    first = RunFolder(stress(sound, "first").folder)
    parsed = stress(sound, "parsed", baseline=first.path, parser=lambda reply: reply)
    assert "were read by the rules" in parsed.summary["warnings"][0]
    first.note(versions=first.about()["versions"] | {"reply_reader": "0ld"})
    second = stress(sound, "second", baseline=first.path)
    assert "version 0ld of the reader" in (second.folder / "summary.md").read_text()
