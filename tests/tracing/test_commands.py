import json

import pytest
from langsmith.utils import get_env_var

from curbside.tracing import TraceStore
from tests.scripted import FOR_THE_PANEL
from tests.servers import mock

SECRET = "Zebediah"


def stored(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_diff_marks_where_two_consults_part(ask, cli):
    first, second = (ask(history).trace_id for history in ("Cough.", "Cough. The lungs are clear."))
    steps = json.loads(cli("traces", "diff", first, second, "--json")[1])
    assert [step["path"] for step in steps if step["first"]] == [["context"]]
    assert {"path": ["self_reflection"], "first": False, "only_in": "right", "changes": []} in steps
    assert "do not differ" in cli("traces", "diff", first, ask("Cough.").trace_id)[1]


def test_redaction_keeps_the_shape_and_no_text(ask, cli):
    case = {"id": SECRET, "priors": [{"title": SECRET, "text": SECRET, "date": "2020-02-02"}]}
    result = ask(
        f"{SECRET} is 61 years old and has clear lungs.", {"text": f"Is {SECRET} ill?", "options": [SECRET, "b"]}, case
    )
    whole, redacted = (cli("traces", "export", "last", *flags)[1] for flags in ([], ["--redact"]))
    assert len(whole.splitlines()) == len(redacted.splitlines())
    for private in (SECRET, "2020-02-02", result.images[0].id, '"61"'):
        assert (private in whole, private in redacted) == (True, False)
    assert (
        json.loads(redacted.splitlines()[0])["outputs"]["result"]["answers"][0]["confidence"]
        == result.answers[0].confidence
    )


def test_purge_leaves_no_byte_of_a_case_and_keeps_the_others(ask, cli, home, make_film, model):
    def die(*_):
        raise KeyboardInterrupt

    kept = ask()
    case = {"id": "gone", "images": [make_film("other.png", 1)]}
    image = ask(f"{SECRET} says the lungs are clear.", case=case).images[0].id
    model.script = die
    with pytest.raises(KeyboardInterrupt):
        ask(SECRET, FOR_THE_PANEL, case)
    assert "image_analysis" in cli("traces", "show", "last")[1]
    assert json.loads(cli("traces", "purge", "--older-than", "1d", "--json")[1])["traces"] == 0
    assert json.loads(cli("traces", "purge", "--case", "gone", "--json")[1]) == {
        "traces": 2,
        "checkpoints": 1,
        "images": 4,  # the film, and the three changes of its pixels that were read in the conflict
    }
    assert SECRET.encode() not in stored(home)
    assert image.encode() not in stored(home)
    assert [trace.trace_id for trace in TraceStore(home).recent()] == [kept.trace_id]
    assert [file.stem for file in (home / "images").iterdir()] == [kept.images[0].id]
    assert cli("traces", "purge")[0] == 2
    cli("traces", "purge", "--older-than", "0")
    assert not list((home / "images").iterdir())


def test_upload_happens_only_on_its_command(ask, cli, monkeypatch, home):
    with mock(lambda request: {}) as server:
        for name, value in {"ENDPOINT": server.url, "API_KEY": "k", "TRACING": "true"}.items():
            monkeypatch.setenv(f"LANGSMITH_{name}", value)
        trace = ask(SECRET).trace_id
        assert not server.seen
        assert cli("traces", "upload", trace, "--redact", "--project", "p")[0] == 0
    posted = [request.body for request in server.seen if request.path == "/runs"]
    assert [run["id"] for run in posted] == [run["id"] for run in TraceStore(home).runs(trace)]
    assert {run["session_name"] for run in posted} == {"p"}
    assert SECRET not in json.dumps(posted)


@pytest.fixture
def langsmith(ask, monkeypatch):
    ask()
    with mock(lambda request: {}) as server:
        monkeypatch.setenv("LANGSMITH_ENDPOINT", server.url)
        monkeypatch.setenv("LANGSMITH_API_KEY", "k")
        get_env_var.cache_clear()
        yield server
    get_env_var.cache_clear()


def test_an_upload_is_never_sampled(cli, langsmith, monkeypatch, home):
    monkeypatch.setenv("LANGSMITH_TRACING_SAMPLING_RATE", "0")
    count = len(TraceStore(home).runs("last"))
    assert f"Sent {count} runs" in cli("traces", "upload", "last")[1]
    assert [request.path for request in langsmith.seen] == ["/runs"] * count


@pytest.mark.parametrize(
    ("status", "kind", "said"), [(200, "text/html", "a web page"), (401, "text/plain", "401"), (409, "text/plain", "")]
)
def test_an_upload_succeeds_only_if_langsmith_has_the_runs(cli, langsmith, status, kind, said):
    langsmith.respond = lambda request: (status, b"Sign in", {"content-type": kind})
    code, output, errors = cli("traces", "upload", "last")
    assert (code, "Sent" in output, said in errors) == (int(bool(said)), not said, True)


def test_variables_that_langsmith_refuses_are_named(cli, langsmith, monkeypatch):
    monkeypatch.setenv("LANGSMITH_RUNS_ENDPOINTS", json.dumps({langsmith.url: "k"}))
    code, _, errors = cli("traces", "upload", "last")
    assert (code, "LANGSMITH_RUNS_ENDPOINTS" in errors, langsmith.seen) == (2, True, [])
