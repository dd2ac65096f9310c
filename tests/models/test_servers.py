"""The ways in which real servers differ, replayed on loopback mocks."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from google.oauth2.credentials import Credentials

from curbside import Config, InputError
from curbside.models import Ask, Models, Request
from curbside.models.remote.endpoint import endpoint_of
from curbside.readers.writer import Form, Writer
from tests.servers import chat, generated, mock

ASK = Ask(question="Is there a mass?", options=("yes", "no"))
TOOL = {"name": "look", "description": "Looks.", "parameters": {"type": "object", "properties": {}}}


class Size(Form):
    mm: int


def refusal(status, message):
    return status, {"error": {"code": status, "message": message, "status": "X"}}, {}


def model_at(server, name="openai:m", cache=False, **remote):
    name = f"{name}@{server.url}"
    return Models(Config(panel=[name], cache=cache, remote=remote)).get(name)


def vote(server, name="openai:m", **options):
    return model_at(server, name, **options).choose(None, [ASK])[0]


@pytest.mark.parametrize("status", [403, 404])
def test_a_reasoner_that_is_not_found_or_not_authorised_is_an_error(cli, film, status):
    with mock(lambda _: refusal(status, "This model is no longer available.")) as server:
        code, output, errors = cli("consult", film, "--reasoner", f"gemini:old@{server.url}", "--json")
    result = json.loads(output)
    assert (code, len(result["errors"]), "doctor --check" in errors) == (1, 1, True)
    assert result["answers"]


def test_gemini_3_gets_no_temperature_and_an_alias_the_beta_api():
    with mock(lambda _: generated("Yes") | {"modelVersion": "snapshot-7"}) as server:
        for name in ("gemini-2.0-x", "gemini-3.8-flash", "gemini-flash-latest"):
            assert vote(server, f"gemini:{name}").snapshot == "snapshot-7"
    assert ["temperature" in request.raw for request in server.seen] == [True, False, False]
    assert server.seen[2].path.startswith("/v1beta/")


def test_vertex_is_set_up_as_its_sdk_is(monkeypatch):
    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("a-token"), "ward"))
    variables = {"GENAI_USE_VERTEXAI": "True", "CLOUD_PROJECT": "ward", "CLOUD_LOCATION": "europe-west4"}
    for name, value in variables.items():
        monkeypatch.setenv(f"GOOGLE_{name}", value)
    with pytest.raises(InputError, match=r"europe-west4-aiplatform\.googleapis\.com.*--allow-remote"):
        Models(Config(reasoner="gemini:m"))
    with mock(lambda _: generated("Yes")) as server:
        assert vote(server, "gemini:m").outcome == "ok"
    assert "/projects/ward/locations/europe-west4/publishers/google/models/m:" in server.seen[0].path
    assert server.seen[0].headers["authorization"] == "Bearer a-token"


def test_azure_is_set_up_as_its_sdk_is(monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        endpoint_of("azure:mine", Config())
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    with mock(lambda _: chat("Yes")) as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
        for version in ("", "2024-10-21"):
            monkeypatch.setenv("OPENAI_API_VERSION", version)
            assert Models(Config(cache=False)).get("azure:mine").choose(None, [ASK])[0].outcome == "ok"
    current, dated = server.seen
    assert (current.path, current.body["top_logprobs"]) == ("/openai/v1/chat/completions", 5)
    assert dated.path == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert dated.headers["api-key"] == "azure-key"


@pytest.mark.parametrize(
    ("refuses", "reply"),
    [
        (lambda body: "logprobs" in body, refusal(403, "You are not allowed to request logprobs from this model")),
        (lambda body: body["top_logprobs"] > 5, refusal(400, "top_logprobs must be less than or equal to 5")),
        (
            lambda body: body["max_completion_tokens"] < 999,
            refusal(400, "max_tokens or model output limit was reached"),
        ),
        (lambda body: "max_tokens" in body, refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens'")),
        (lambda body: body["max_tokens"] < 999, chat("Looking closely at the film, the answer is", "length")),
        (lambda body: body["max_tokens"] < 999, chat("<think>No, perhaps", "length")),
    ],
)
def test_a_request_is_changed_until_it_suits(refuses, reply):
    with mock(lambda request: reply if refuses(request.body) else chat("Yes")) as server:
        assert (vote(server).probabilities["yes"], len(server.seen)) == (0.8, 2)


@pytest.mark.parametrize("finish", ["eos_token", "eos", "", None])
def test_other_names_for_a_finished_reply(finish):
    with mock(lambda _: chat("No.", finish)) as server:
        assert vote(server).probabilities["no"] == 0.8


def test_a_failure_is_never_cached():
    replies = [chat("Hmm."), chat("Yes."), chat("Three."), chat('{"mm": 3}')]
    with mock(lambda _: replies.pop(0)) as server:
        model = model_at(server, cache=True)
        assert [model.choose(None, [ASK])[0].outcome for _ in range(3)] == ["unparsed", "ok", "ok"]
        assert [bool(model.fill(None, Request(instruction="?"), Size)[0]) for _ in range(3)] == [False, True, True]


def test_a_form_inside_a_thought_is_no_form():
    with mock(lambda _: chat('<think>{"mm": 9}</think> I am unsure.')) as server:
        assert model_at(server).fill(None, Request(instruction="?"), Size)[0] is None


def test_tools_are_kept_if_reasoning_can_be_turned_off_and_the_schema_if_they_cannot():
    request = Request(instruction="?", tools=[TOOL], may_call=True)
    needs_none = refusal(400, "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.")
    with mock(lambda r: chat('{"mm": 1}') if r.body.get("reasoning_effort") == "none" else needs_none) as server:
        assert model_at(server).fill(None, request, Size)[0].mm == 1
    assert "tools" in server.seen[-1].body
    with mock(lambda r: refusal(400, "no tools here") if "tools" in r.body else chat('{"mm": 1}')) as server:
        assert "takes no tools" in model_at(server).fill(None, request, Size)[1].warnings[0]
    assert "response_format" in server.seen[-1].body


def test_the_cap_and_the_history_are_cut_to_fit_a_small_context():
    def respond(request):
        prompt, cap = len(request.raw) // 4, request.body["max_completion_tokens"]
        said = f"This model's maximum context length is 4096 tokens and your request has {prompt} input tokens."
        return (
            refusal(400, f"'max_completion_tokens' is too large. {said}") if prompt + cap > 4096 else chat('{"mm": 1}')
        )

    with mock(respond) as server:
        writer = Writer("context", model_at(server))
        short, long = (writer.fill(Size, "?", {"history": "cough " * n, "questions": ["Mass?"]}) for n in (9, 9000))
    assert (short.form.mm, short.warnings, long.form.mm) == (1, [], 1)
    assert "too long" in long.warnings[0]
    assert "Mass?" in server.seen[-1].raw


def test_ollama_is_capped_and_a_dropped_prompt_is_warned_of():
    with mock(lambda _: chat("Yes") | {"system_fingerprint": "fp_ollama"}) as server:
        (choice,) = model_at(server).choose(None, [ASK.model_copy(update={"context": "cough " * 4000})])
        assert not vote(server).warnings
    assert (server.seen[0].body["max_tokens"], "OLLAMA_CONTEXT_LENGTH" in choice.warnings[0]) == (48, True)


def test_a_server_that_reuses_an_id_and_ignores_tool_choice_stops_at_the_budget():
    from langchain_core.tools import tool

    looked = []

    @tool
    def look() -> str:
        """Looks."""
        looked.append(1)
        return f"look {len(looked)}"

    calls = [{"id": "0", "type": "function", "function": {"name": "look", "arguments": "{}"}}]
    with mock(
        lambda r: chat(None, "tool_calls", tool_calls=calls) if "tools" in r.body else chat('{"mm": 1}')
    ) as server:
        assert Writer("reasoning", model_at(server), 2).fill(Size, "?", {}, tools=[look]).form.mm == 1
    assert [m["content"] for m in server.seen[-1].body["messages"] if m["role"] == "tool"] == ["look 1", "look 2"]


@pytest.fixture
def trickling():
    """A server that sends a byte now and then, and never finishes."""
    asked, stop = threading.Event(), threading.Event()

    def serve(listener):
        with listener.accept()[0] as connection:
            asked.set()
            connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 99999\r\n\r\n")
            while not stop.wait(0.05) and connection.fileno() > 0:
                try:
                    connection.sendall(b" ")
                except OSError:
                    return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        asked.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield asked
        stop.set()


def test_the_deadline_is_for_the_whole_reply(trickling):
    assert "no whole reply" in vote(trickling, timeout=0.5, retries=0).error


def test_ctrl_c_ends_a_consult_that_waits_for_a_server(trickling, film):
    settings = f'panel = ["openai:m@{trickling.url}"]\nprobes.shipped = false\nremote.timeout = 3600'
    Path("curbside.toml").write_text(settings)
    command = [sys.executable, "-m", "curbside", "consult", film, "--region", "chest"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            assert trickling.wait(120)
            time.sleep(0.2)
            os.kill(process.pid, signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_doctor_says_what_works_and_fails_on_a_retired_model(cli):
    colours = ["red", "blue"]

    def respond(request):
        if not request.body:
            return {"object": "list", "data": [{"id": "m", "max_model_len": 8192}]}
        if request.body["model"] == "old":
            return refusal(404, "no such model")
        if "image_url" in request.raw:
            return chat(colours.pop(0))
        return chat('{"total": 5}') if "response_format" in request.body else chat("Yes", logprobs={"Yes": -0.1})

    with mock(respond) as server:
        Path("curbside.toml").write_text(f'panel = ["openai:m@{server.url}"]\nreasoner = "openai:old@{server.url}"')
        code, output, errors = cli("doctor", "--check", "--json")
    sound, retired = json.loads(output)["checks"]
    assert [sound[name] for name in ("images", "logprobs", "schemas", "tools")] == ["yes", "yes", "yes", "no"]
    assert (sound["context"], sound["problem"], code) == ("8,192 tokens", "", 1)
    assert "may be retired" in retired["problem"] in errors
