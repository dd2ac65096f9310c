import asyncio
import json
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import curbside
from curbside.decision import decide
from curbside.graph import Consultant
from curbside.models import Choice
from curbside.tracing import TraceStore
from tests.scripted import FOR_THE_PANEL

QUESTION = "Are there nodules in the lungs?"


def agents_run(home, result):
    return {run["name"] for run in TraceStore(home).runs(result.trace_id) if run["parent_run_id"] == result.trace_id}


def test_wiring(config):
    drawing = curbside.build_graph(config).get_graph().draw_mermaid(with_styles=False)
    assert {line.strip(" \t;") for line in drawing.splitlines() if "->" in line} == {
        "__start__ --> intake",
        "intake --> image_analysis",
        "intake --> context",
        "image_analysis --> diagnosis",
        "context --> diagnosis",
        "diagnosis -.-> retrieval",
        "diagnosis -.-> evidence_integration",
        "retrieval --> evidence_integration",
        "evidence_integration --> reasoning",
        "reasoning -.-> self_reflection",
        "reasoning -.-> report",
        "self_reflection -.-> re_analysis",
        "self_reflection -.-> report",
        "re_analysis --> report",
        "report --> __end__",
    }


def test_no_text_reaches_the_shipped_readers(ask, home):
    prior = {"title": "Chest film CANARY", "text": "CANARY the lungs are clear."}
    told, untold = ask("CANARY cough. No nodules.", case={"priors": [prior]}), ask()
    assert told.answers[0].image_only == untold.answers[0].image_only
    assert [(r.answers[0].answer, r.answers[0].conflict) for r in (told, untold)] == [(["yes"], True), (["yes"], False)]
    runs = TraceStore(home).runs(told.trace_id)
    (blind,) = [run["dotted_order"] for run in runs if run["name"] == "image_analysis"]
    inputs = [run["inputs"] for run in runs if run["dotted_order"].startswith(blind)]
    assert len(inputs) > 1
    assert "CANARY" not in json.dumps(inputs)


@pytest.mark.parametrize(
    ("history", "settings", "expected"),
    [
        ("", {}, {"retrieval"}),
        ("", {"retrieval": False}, set()),
        ("No nodules.", {}, {"retrieval", "self_reflection", "re_analysis"}),
        ("No nodules.", {"reflection": False}, {"retrieval"}),
    ],
)
def test_a_shipped_read_is_cited_and_is_looked_at_again_only_in_a_conflict(
    ask, model, home, history, settings, expected
):
    result = ask(history, **settings)
    (answer,) = result.answers
    assert agents_run(home, result) & {"retrieval", "self_reflection", "re_analysis"} == expected
    assert (answer.answer, answer.confidence_source, answer.validated) == (["yes"], "probe chest", True)
    assert (bool(answer.citations), model.calls) == ("retrieval" in expected, [])


@pytest.mark.panel_only
def test_no_text_reaches_the_blind_read(ask, model, home):
    model.script = lambda ask, picture: 0.1 if ask.context else 0.7
    prior = {"title": "Chest film CANARY", "text": "CANARY the lungs are clear."}
    told, untold = ask("CANARY cough. CANARY says normal.", case={"priors": [prior]}), ask()

    def blind_prompts(result):
        runs = TraceStore(home).runs(result.trace_id)
        blind = [run["dotted_order"] for run in runs if run["name"] in ("intake", "image_analysis", "re_analysis")]
        return [r["inputs"] for r in runs if r["run_type"] == "llm" and r["dotted_order"].startswith(tuple(blind))]

    assert len(blind_prompts(told)) == 4
    assert blind_prompts(told) == blind_prompts(untold)
    assert told.answers[0].image_only == untold.answers[0].image_only
    assert any("CANARY" in call.prompt for _, call in model.calls), "reflection does see the text"


@pytest.mark.parametrize(
    ("script", "history", "settings", "expected"),
    [
        (lambda ask, _: 0.9, "", {}, set()),
        (lambda ask, _: 0.75, "", {}, set()),
        (lambda ask, _: 0.7, "", {}, {"self_reflection"}),
        (lambda ask, _: 0.2 if ask.keep_order else 0.7, "", {}, {"self_reflection", "re_analysis"}),
        (lambda ask, _: 0.9, "The lungs are clear.", {}, {"self_reflection", "re_analysis"}),
        (lambda ask, _: 0.55, "The lungs are clear.", {"reflection": False}, set()),
    ],
)
@pytest.mark.panel_only
def test_reflection_and_re_analysis_run_when_they_should_and_only_then(
    ask, model, home, script, history, settings, expected
):
    model.script = script
    result = ask(history, **settings)
    assert agents_run(home, result) & {"self_reflection", "re_analysis"} == expected
    assert result.answers[0].reflected == bool(expected)
    assert any(picture.image.width < 96 for picture, _ in model.calls) == ("re_analysis" in expected)


def test_only_the_doubtful_question_reflects(ask, model):
    model.script = lambda ask, picture: 0.65 if "fracture" in ask.question else None
    result = ask(case={"questions": [QUESTION, "Is there a fracture?"]})
    assert [answer.reflected for answer in result.answers] == [False, True]


@pytest.mark.parametrize(("first", "leaning"), [(0.55, "no"), (0.7, "yes")])
@pytest.mark.panel_only
def test_a_closer_look_revises_a_shaky_read_or_abstains(ask, model, first, leaning):
    model.script = lambda ask, picture: 0.05 if ask.keep_order or picture.image.width < 96 else first
    (answer,) = ask().answers
    assert (answer.leaning, answer.status, answer.image_only.leaning) == ([leaning], "abstained", ["yes"])


def test_an_interrupted_consult_resumes(ask, model):
    def interrupt(ask, picture):
        if ask.context:
            raise KeyboardInterrupt

    model.script = interrupt
    with pytest.raises(KeyboardInterrupt):
        ask("A cough.", FOR_THE_PANEL)
    model.script, model.calls = lambda ask, picture: None, []
    result = ask("A cough.", FOR_THE_PANEL)
    assert result.answers[0].answer == ["yes"]
    assert "resumed" in result.warnings[0]
    assert all(call.context for _, call in model.calls), "the blind read was not repeated"
    assert not ask("A cough.", FOR_THE_PANEL).warnings


def test_labels_and_file_names_never_enter_state_or_traces(config, make_film, home):
    question = {"text": "What is it?", "gold": ["GOLDEN"]}
    case = {"patient_id": "PRIVATE", "images": [str(make_film("PRIVATE.png"))], "questions": [question]}
    graph, thread = curbside.build_graph(config, InMemorySaver()), {"configurable": {"thread_id": "1"}}
    result = graph.invoke({"case": case}, thread)["result"]
    kept = json.dumps([[state.values for state in graph.get_state_history(thread)], TraceStore(home).runs("last")])
    assert result["trace_id"] in kept
    assert "GOLDEN" not in kept
    assert "PRIVATE" not in kept


def test_a_reused_thread_does_not_mix_patients(config, film):
    graph, thread = curbside.build_graph(config, InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke({"case": {"images": [film], "history": "The lungs are clear.", "questions": [QUESTION]}}, thread)
    second = graph.invoke({"case": {"images": [film], "questions": [QUESTION]}}, thread)["result"]
    assert "clear" not in json.dumps(second)


def test_concurrent_consults_keep_their_own_data(config, film):
    consultant = Consultant(config)
    cases = [{"images": [film], "history": f"Aged {20 + n % 4}.", "questions": [QUESTION]} for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(consultant.consult, cases))
    assert [result.history_form[0].value for result in results] == [str(20 + n % 4) for n in range(8)]


def test_langgraph_json_names_a_graph_that_runs(cli, film):
    root = Path(curbside.__file__).parents[1]
    path, name = json.loads((root / "langgraph.json").read_text())["graphs"]["curbside"].split(":")
    graph = runpy.run_path(str(root / path))[name].copy({"checkpointer": None})
    output = asyncio.run(graph.ainvoke({"case": {"images": [film], "questions": [QUESTION]}}))
    assert output["result"]["answers"][0]["answer"] == ["yes"]
    assert "case" in graph.get_input_jsonschema()["properties"]


async def drained(events):
    return [event async for event in events]


@pytest.mark.parametrize(
    "run",
    [
        lambda graph, given, thread: graph.batch([given], thread),
        lambda graph, given, thread: list(graph.batch_as_completed([given], thread)),
        lambda graph, given, thread: list(graph.transform(iter([given]), thread)),
        lambda graph, given, thread: asyncio.run(graph.abatch([given], thread)),
        lambda graph, given, thread: asyncio.run(drained(graph.astream_events(given, thread))),
        lambda graph, given, thread: graph.with_config(tags=["mine"]).with_retry().invoke(given, thread),
    ],
)
def test_every_way_of_running_the_graph_admits_the_case_first(config, film, run):
    """LangGraph does not promise that these go through `stream`, so an upgrade that changes it must fail here."""
    graph, thread = curbside.build_graph(config, InMemorySaver()), {"configurable": {"thread_id": "1"}}
    run(graph, {"case": {"patient_id": "PRIVATE", "images": [str(film)], "questions": [QUESTION]}}, thread)
    assert graph.get_state(thread).values["result"]["answers"][0]["answer"] == ["yes"]
    assert "PRIVATE" not in repr(list(graph.checkpointer.list(thread)))


def test_with_no_reasoner_a_consult_is_decided_once(ask, monkeypatch):
    spy = Mock(wraps=decide)
    monkeypatch.setattr("curbside.agents.reasoning.decide", spy)
    ask()
    assert spy.call_count == 1


def test_an_error_is_told_by_its_kind_and_not_by_its_words(ask, model):
    def failing(**fault):
        model.choose = lambda picture, asks: [Choice(outcome="errored", **fault) for _ in asks]
        try:
            return ask(case={"region": "chest", "questions": [FOR_THE_PANEL, "Is there a pacemaker?"]})
        finally:
            del model.choose

    assert len(failing(error="No credit.", lasting=True).errors) == 1
    passing = failing(error="Run `curbside doctor --check`.")
    assert (passing.errors, bool(passing.warnings)) == ([], True)
