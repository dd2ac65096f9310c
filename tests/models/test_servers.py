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
from tests.scripted import FOR_THE_PANEL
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


@pytest.mark.parametrize("role", ["reasoner", "panel"])
@pytest.mark.parametrize(
    ("scheme", "status", "error", "cause"),
    [
        ("openai", 429, {"message": "You exceeded your quota.", "code": "insufficient_quota"}, "no credit"),
        ("openai", 402, {"message": "Insufficient balance"}, "no credit"),
        ("openai", 500, {"message": "image input is not supported - hint: provide the mmproj"}, "takes no images"),
        ("openai", 400, {"message": "Something that no rule knows."}, "does not accept"),
        ("gemini", 400, {"message": "User location is not supported.", "status": "FAILED_PRECONDITION"}, "region"),
        ("gemini", 429, {"message": "Quota exceeded for metric: requests, limit: 0. Please retry in 9s."}, "quota"),
    ],
)
def test_a_lasting_fault_is_an_error_and_is_not_tried_again(ask, monkeypatch, role, scheme, status, error, cause):
    waits = []
    monkeypatch.setattr("curbside.models.remote.backend.pause", lambda *wait: waits.append(wait))
    with mock(lambda _: (status, {"error": error}, {})) as server:
        name = f"{scheme}:m@{server.url}"
        result = ask(question=FOR_THE_PANEL, **{role: name if role == "reasoner" else ["scripted:a", name]})
    assert ([cause in error for error in result.errors], waits) == ([True], [])


@pytest.mark.parametrize(
    "said",
    [
        "max_tokens is too large: {}. This model supports at most 4096 completion tokens, whereas you provided more.",
        "max_tokens: {} > 4096, which is the maximum allowed number of output tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
        "max_tokens is too large.",
    ],
)
def test_a_wordy_vote_does_not_lose_a_model_whose_replies_are_limited(said):
    def respond(request):
        asked = request.body["max_completion_tokens"]
        if asked > 4096:
            return refusal(400, said.format(asked))
        return chat("Looking closely at the film, I", "length") if asked < 999 else chat("Yes")

    with mock(respond) as server:
        assert ([vote(server).outcome for _ in range(2)], len(server.seen)) == (["ok", "ok"], 3 + 1)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content", None])
def test_the_first_token_of_a_thought_is_no_vote(field):
    reply = chat("No", logprobs={"No": -1e-9}, **({field: "No mention of a mass."} if field else {}))
    if not field:  # the server hides the thought, and still gives its tokens
        reply["choices"][0]["logprobs"]["content"] += [{"token": t, "logprob": -1} for t in (" mention.", "No", "</s>")]
    with mock(lambda _: reply) as server:
        assert vote(server).probabilities["no"] == 0.8


def test_a_full_stop_and_an_end_token_are_no_thought():
    reply = chat("No.", logprobs={"No": -0.01})
    reply["choices"][0]["logprobs"]["content"] += [{"token": token, "logprob": -1} for token in (".", "<|im_end|>")]
    with mock(lambda _: reply) as server:
        assert vote(server).basis == "logprobs"


def test_gemini_is_asked_again_with_more_room_and_thinks_little_for_a_vote():
    replies = [generated("", "MAX_TOKENS"), refusal(400, "Thinking level is not supported."), generated("Yes")]
    with mock(lambda _: replies.pop(0)) as server:
        assert vote(server, "gemini:gemini-3.8-flash").outcome == "ok"
        replies.append(generated("Three."))
        model_at(server, "gemini:gemini-3.7-flash").write(None, [Request(instruction="?")])
    sent = [request.body["generationConfig"] for request in server.seen]
    assert [config["maxOutputTokens"] for config in sent[:2]] == [48 + 4096, 48 + 2 * 4096]
    assert ["LOW" in json.dumps(config) for config in sent] == [True, True, False, False]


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
        monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", server.url)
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
        (lambda body: "logprobs" in body, (422, {"error": "logprobs are not supported"}, {})),
        (lambda body: "store" in body, (422, {"detail": "Unexpected field: store"}, {})),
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
