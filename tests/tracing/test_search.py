import pytest

from curbside.tracing import Filter, TraceStore
from curbside.tracing.diff import readable
from tests.scripted import FOR_THE_PANEL
from tests.servers import chat, mock


@pytest.mark.parametrize("search", ["müller", "MULLER ", "wheeze enlarged", '"night wheeze"', "knee", "heart?"])
def test_a_trace_is_found_by_any_of_its_words(ask, home, search):
    ask("A cough.")
    case = {"questions": ["Is there a mass?", "Is the heart enlarged?"], "priors": ["Knee film: normal."]}
    wanted = ask("Sent by Dr Müller for a night\nwheeze.", case=case).trace_id
    (found,) = TraceStore(home).recent(only=Filter(search=search))
    assert (found.trace_id, found.history) == (wanted, "Sent by Dr Müller for a night wheeze.")
    assert sum(TraceStore(home).counts(Filter(search=f"{search} absent")).values()) == 0


def test_a_model_run_holds_what_was_sent_and_what_came_back(ask, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    with mock(lambda request: (500, {"error": "down, secret-key"}, {})) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        settings = {"panel": [f"openai:m@{server.url}"], "remote": {"retries": 0}, "reflection": False}
        failed = ask(question=FOR_THE_PANEL, **settings).trace_id
        server.respond = lambda request: chat("Yes, I think so.")
        answered = ask(question=FOR_THE_PANEL, **settings).trace_id
    store = TraceStore(home)
    bad, good = (
        next(r for r in store.runs(t) if r["run_type"] == "llm" and "fracture" in r["inputs"]["prompts"][0])
        for t in (failed, answered)
    )
    (refusal,), (reply, *_) = readable(bad["outputs"])["replies"][0]["exchanges"], readable(good["outputs"])["replies"]
    assert (bad["status"], refusal["status"], "down, [key]" in refusal["received"]) == ("error", 500, True)
    assert (store.summary(failed).question, store.summary(failed).failed_calls > 0) == (FOR_THE_PANEL, True)
    assert (good["status"], reply["text"]) == ("success", "Yes, I think so.")
    assert reply["exchanges"][0]["sent"]["messages"][0]["content"][1]["text"] == good["inputs"]["prompts"][0]
    assert b"Answer yes or no" not in b"".join(file.read_bytes() for file in home.glob("cache.sqlite*"))


@pytest.mark.parametrize(
    ("search", "field", "words"),
    [
        ("nodules", "History", "nodules"),
        ("pigeons.", "History", "pigeons"),
        ("(strasse)", "History", "Straße"),
        ("“keeps pigeons”", "History", "Keeps\npigeons"),
    ],
)
def test_a_search_shows_its_match_and_passes_over_the_words_of_every_result(ask, home, search, field, words):
    other = ask("A cough.", case={"questions": [], "specialty": "radiology", "region": "chest"})
    assert any("nodules" in answer.question for answer in other.answers)
    wanted = ask("Keeps\npigeons in the Straße, and had nodules once", "Is the heart enlarged?").trace_id
    (found,) = TraceStore(home).recent(only=Filter(search=search))
    (match,) = TraceStore(home).matches(found, search)
    assert (found.trace_id, match.field, match.words.split()) == (wanted, field, words.split())


def test_a_model_is_found_and_so_is_a_result_if_no_case_has_the_words(ask, cli):
    ask(case={"questions": ["What dose should I give?", FOR_THE_PANEL]})
    assert "Model: «scripted»:a" in cli("traces", "list", "--search", "SCRIPTED")[1]
    assert "Answer: «cannot tell»" in cli("traces", "list", "--search", 'dose "cannot tell"')[1]
