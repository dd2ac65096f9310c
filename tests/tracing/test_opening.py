"""A trace opens with its questions, answers and reasons."""

import json

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel

import curbside
from curbside.cases import Answer
from curbside.reports.outline import computed, outline, tokens
from curbside.reports.traces import trace_report
from curbside.tracing import Filter, TraceStore
from curbside.tracing.diff import readable
from curbside.tracing.tracer import traced

REPLY = '{"answer": "yes"} I am fairly sure of it.'


def gullible(case):
    steps = [{"name": "look up", "input": "old reports", "output": f"{len(case['priors'])} found"}, {"name": "report"}]
    reasons = {"reasoning": "An old <b>report</b> worried me.", "ward": "7B", "steps": steps}
    return {"answer": "yes" if case["priors"] else "no"} | reasons


def test_the_reason_comes_before_the_runs_in_the_terminal_and_the_report(ask, cli, home):
    result = ask(question="What dose should I give?")
    answer = result.answers[0]
    assert answer.status == "abstained"
    reason = answer.reason[1:30]
    assert sum(reason in line for line in outline(TraceStore(home).runs("last")).answers[0].reasons) == 1
    for text, runs in (
        (cli("traces", "show", "last")[1], "intake"),
        (trace_report(TraceStore(home).runs("last")), "Every run"),
    ):
        assert text.index("What dose should I give?") < text.index(reason) < text.index(runs)


def test_a_saved_flip_shows_both_images_and_an_own_agents_whole_reply(labelled, config, cli):
    run = curbside.stress(labelled(2), gullible, suites="distractors", config=config)
    page = next((run.folder / "flips").glob("*.html"))
    top = page.read_text().partition('<details class="step')[0]
    assert top.count('<img src="data:image/jpeg') == 2
    assert "An old &lt;b&gt;report&lt;/b&gt; worried me." in top
    assert all(text in top for text in ("ward: 7B", "reply &gt; look up", "input: old reports\noutput: 0 found"))
    assert "look up" not in cli("traces", "export", "--all", "--redact")[1]
    shown = cli("traces", "diff", *page.stem.split("-"))[1]
    assert shown.index("An old <b>report</b> worried me.") < shown.index("Second") < shown.index("Invented test case")


def test_a_chat_model_may_follow_its_json_with_a_sentence(labelled, config, cli):
    model = FakeListChatModel(responses=[REPLY, '{"answer": "no"} Or so I think.', REPLY])
    run = curbside.stress(labelled(2), model, suites="distractors", config=config)
    pages = [page.read_text() for page in (run.folder / "flips").glob("*.html")]
    assert any("ai: {&#34;answer&#34;: &#34;yes&#34;} I am fairly sure of it." in page for page in pages)
    for arguments in (["show"], ["export", "--redact"], ["export", "--otlp"]):
        assert cli("traces", *arguments, "last")[0] == 0


@pytest.mark.parametrize("outputs", [{"generations": ["a"]}, {"generations": [[{"message": "a"}]]}, {"output": 3}])
def test_another_agents_model_run_may_have_any_shape(outputs):
    usage = {"prompt_tokens": 2, "completion_tokens": 3, "total_tokens": 5, "details": {}, "audio": None}
    run = {"run_type": "llm", "outputs": outputs | {"llm_output": {"token_usage": usage}}}
    assert (readable(outputs), tokens(run), computed(run)) == (outputs, 5, "")


def test_one_answer_of_three_is_partly_answered_wherever_it_stands(home, cli):
    store = TraceStore(home)
    for name, statuses in (("some", ["abstained", "answered", "abstained"]), ("none", ["abstained"])):
        answers = [Answer(question_id=str(n), status=status) for n, status in enumerate(statuses)]
        traced(store, "agent", name, {}, {}, answers.copy)
    assert store.counts() == {"partly answered": 1, "abstained": 1}
    assert len(store.recent(only=Filter(status="abstained"))) == 2
    assert "partly answered" in cli("traces", "list", "--case", "some")[1]
    (found,) = json.loads(cli("traces", "list", "--status", "partly answered", "--json")[1])
    assert (found["case_id"], found["status"], found["partly_answered"]) == ("some", "abstained", True)
