"""Both real SDKs, against loopback mocks."""

import json
import math
import time

import pytest

from curbside import Config, InputError
from curbside.cases.images import read_image
from curbside.errors import StopRun
from curbside.graph import Consultant
from curbside.models import Ask, Models, Request
from curbside.models.remote.endpoint import endpoint_of
from curbside.readers.writer import Form
from tests.scripted import FOR_THE_PANEL
from tests.servers import chat, generated, mock

KEY = "secret-key-123456"
ASK = Ask(question="Is there a mass?", options=("yes", "no"))


def error(status, message, **headers):
    return status, {"error": {"code": status, "message": message, "status": "X"}}, headers


@pytest.fixture(params=["openai", "gemini"])
def server(request, monkeypatch, film):
    for name in ("OPENAI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, KEY)
    say = chat if request.param == "openai" else generated
    with mock(lambda _: say("Yes.")) as state:
        for name in ("OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            monkeypatch.setenv(name, state.url)
        state.scheme, state.say, state.name = request.param, say, f"{request.param}:m@{state.url}"
        state.model = lambda **remote: Models(Config(panel=[state.name], cache=False, remote=remote)).get(state.name)
        state.choose = lambda **remote: state.model(**remote).choose(read_image(film), [ASK])[0]
        state.play = lambda *replies: setattr(
            state, "respond", lambda _: replies[min(len(state.seen), len(replies)) - 1]
        )
        yield state


def test_request_shape_and_logprobs(server):
    server.play(server.say("Yes", logprobs={"Yes": math.log(0.6), " no": math.log(0.2)}))
    choice = server.choose()
    assert (choice.probabilities["yes"], choice.basis) == (pytest.approx(0.75), "logprobs")
    assert (choice.input_tokens, choice.output_tokens) == (100, 10)
    (sent,) = server.seen
    assert "film" not in sent.raw
    if server.scheme == "openai":
        assert (sent.path, sent.headers["authorization"]) == ("/chat/completions", f"Bearer {KEY}")
        assert (sent.body["store"], sent.body["logprobs"]) == (False, True)
        assert sent.body["messages"][0]["content"][0]["image_url"]["url"].startswith("data:image/jpeg;base64,")
    else:
        assert (sent.path.split("/", 2)[2], sent.headers["x-goog-api-key"]) == ("models/m:generateContent", KEY)
        assert "image/jpeg" in sent.raw
        assert sent.body["generationConfig"]["responseLogprobs"]


def test_refused_logprobs_fall_back_to_the_text_and_are_not_asked_again(server):
    server.play(error(400, "Logprobs is not enabled"), server.say("No, there is none."))
    assert [server.choose().probabilities["no"] for _ in range(2)] == [0.8, 0.8]
    assert ["logprobs" in request.raw.lower() for request in server.seen] == [True, False, False]


def test_each_fault_has_its_own_outcome(server):
    openai = server.scheme == "openai"
    plays = [
        ("blocked", chat(finish="content_filter") if openai else {"promptFeedback": {"blockReason": "SAFETY"}}),
        ("blocked", server.say("Yes", "content_filter" if openai else "SAFETY")),
        ("truncated", server.say("Yes, alth", "length" if openai else "MAX_TOKENS")),
        ("refused", server.say("I'm sorry, I cannot give medical advice. No image is safe to judge.")),
        ("refused", chat(refusal="No.") if openai else generated("I can't help with that.")),
        ("unparsed", server.say("A nodule is normal.")),
        ("errored", {"error": {"message": "overloaded"}}),
        ("errored", (200, b"<html>", {})),
        ("errored", error(404, "no such model")),
    ]
    for outcome, reply in plays:
        server.play(reply)
        choice = server.choose()
        assert (choice.outcome, choice.probabilities) == (outcome, {}), reply
    assert len(server.seen) == len(plays) + 1  # a reply that is cut short is asked for again, with more room


def test_retries_honour_retry_after_and_are_bounded(server):
    server.play(error(429, "slow down", **{"Retry-After": "0.7"}), server.say("Yes"))
    assert server.choose().outcome == "ok"
    assert server.seen[1].at - server.seen[0].at >= 0.7
    server.play(error(503, "busy", **{"Retry-After": "0"}))
    assert server.choose(retries=2).outcome == "errored"
    assert len(server.seen) == 2 + 3


@pytest.mark.parametrize(
    ("said", "seconds"),
    [
        ("Please try again in 12.5s. Visit", 12.5),
        ("Please try again in 1m30s.", 90),
        ("Please try again in 20ms.", 0.02),
        ("Please retry after 7 seconds.", 7),
        ("'retryDelay': '17s'", 17),
        ("Please try again in a while.", 0.5),
    ],
)
def test_a_wait_that_is_asked_for_in_words_is_kept(server, monkeypatch, said, seconds):
    waits = []
    monkeypatch.setattr("curbside.models.remote.backend.pause", lambda seconds, _: waits.append(seconds))
    server.play(error(429, said), server.say("Yes"))
    assert (server.choose().outcome, waits) == (("ok", [seconds]) if seconds <= 60 else ("errored", []))


def test_a_401_fails_at_once_and_no_key_is_kept(server, film, home, config):
    server.play(error(401, f"bad key {KEY}"))
    consultant = Consultant(config.changed(panel=["scripted:a", server.name], remote={"concurrency": 1}))
    result = consultant.consult({"images": [film], "questions": [FOR_THE_PANEL]})
    assert (result.answers[0].answer, len(server.seen)) == (["yes"], 1)
    assert "401" in result.warnings[0]
    assert not any(KEY.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_an_echoed_key_is_scrubbed(server):
    server.play(error(400, f"odd header {KEY}"))
    assert KEY not in server.choose().error


def test_timeout(server):
    server.respond = lambda _: time.sleep(0.6) or server.say("Yes")
    assert "did not answer" in server.choose(timeout=0.1, retries=0).error


def test_redirects_are_not_followed(server):
    with mock(lambda _: server.say("Yes")) as elsewhere:
        server.play((307, {}, {"location": elsewhere.url}))
        assert (server.choose().outcome, elsewhere.seen) == ("errored", [])


def test_concurrency_is_bounded(server):
    server.respond = lambda _: time.sleep(0.15) or server.say("Yes")
    server.model(concurrency=2).choose(None, [Ask(question=f"{n}?", options=("yes", "no")) for n in range(6)])
    assert server.busiest == 2


def test_the_token_cap_stops_before_it_is_passed(server):
    cap = 7000 + len(server.scheme) + (server.scheme == "openai")
    model = server.model(token_cap=cap, concurrency=1)
    with pytest.raises(StopRun, match="token_cap"):
        model.choose(None, [Ask(question=f"{n}?", options=("yes", "no")) for n in range(80)])
    assert 0 < 110 * len(server.seen) <= cap


def test_structured_output_and_its_fall_back(server):
    class Size(Form):
        mm: int

    server.play(
        server.say('{"mm": 1}'),
        error(400, "response_format json_schema is unsupported"),
        server.say('```json\n{"mm": 2}\n```'),
        server.say("Two."),
    )
    filled = [server.model().fill(None, Request(instruction="Size?"), Size) for _ in range(3)]
    assert [(form and form.mm, reply.outcome) for form, reply in filled] == [(1, "ok"), (2, "ok"), (None, "unparsed")]
    first = server.seen[0].body
    schema = (
        first["response_format"]["json_schema"]["schema"]
        if server.scheme == "openai"
        else first["generationConfig"]["responseJsonSchema"]
    )
    assert (schema["required"], schema["additionalProperties"]) == (["mm"], False)


def test_a_reasoning_model_gets_no_temperature_and_room_to_think():
    replies = [error(400, "Unsupported value: 'temperature'"), chat("", "length"), chat("No")]
    with mock(lambda _: replies.pop(0)) as server:
        name = f"openai:o@{server.url}"
        assert Models(Config(panel=[name])).get(name).choose(None, [ASK])[0].probabilities["no"] == 0.8
    assert "temperature" not in server.seen[2].body
    assert server.seen[2].body["max_completion_tokens"] > 4000


def test_a_history_that_is_too_long_is_cut_with_a_warning(server):
    server.respond = lambda r: error(400, "maximum context length exceeded") if len(r.raw) > 3000 else server.say("Yes")
    (choice,) = server.model().choose(None, [ASK.model_copy(update={"context": "cough " * 1000})])
    assert "too long" in choice.warnings[0]
    assert "Is there a mass?" in server.seen[-1].raw


@pytest.mark.parametrize("name", ["openai:m", "gemini:m", "openai:m@http://localhost.example.invalid/v1"])
def test_another_host_is_refused_before_any_request(name, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(InputError, match="--allow-remote"):
        Models(Config(panel=[name]))
    with pytest.raises(InputError, match="--allow-remote"):
        Models(Config(agents={"context": name}))


def test_a_url_may_not_hold_a_key():
    with pytest.raises(InputError) as refusal:
        endpoint_of(f"openai:m@http://user:{KEY}@localhost/v1", Config())
    assert KEY not in str(refusal.value)


def test_doctor_names_hosts_and_no_key(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    (tmp_path / "paper.toml").write_text('profile = "paper"')
    code, output, _ = cli("doctor", "--json", "--config", "paper.toml")
    found = json.loads(output)
    assert (code, KEY in output) == (0, False)
    assert [(h["host"], h["patient data"]) for h in found["hosts"]] == [
        ("generativelanguage.googleapis.com", "refused without --allow-remote")
    ]
    assert len(found["models"]) >= 9
