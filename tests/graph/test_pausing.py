import asyncio
import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command

import curbside
from curbside import InputError
from curbside.graph import Consultant
from curbside.purge import purge
from curbside.tracing import TraceStore

THREAD = {"configurable": {"thread_id": "1"}}
PAIN = "Now has crushing chest pain."
NODES = "intake image_analysis context diagnosis evidence_integration reasoning self_reflection re_analysis".split()


@pytest.fixture
def case(film):
    prior = {"title": "Chest film", "text": "An old rib fracture."}
    questions = ["Are there nodules in the lungs?"]
    return {"id": "p1", "images": [film], "history": "The lungs are clear.", "priors": [prior], "questions": questions}


@pytest.fixture
def build(config):
    def built(settings=None, **options):
        saver = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
        return curbside.build_graph(config.changed(**settings or {}), saver, **options)

    return built


def blind_reads(home):
    store = TraceStore(home)
    runs = [run for trace in store.recent(-1) for run in store.runs(trace.trace_id)]
    return [run["inputs"] for run in runs if run["name"] == "image_analysis"]


@pytest.mark.parametrize(
    ("paused", "named"),
    [*((node, None) for node in [*NODES, "report", "never"]), ("context", "reasoning"), ("report", "report")],
)
def test_a_history_added_to_a_paused_consult_is_read(build, case, home, paused, named):
    graph = build()
    graph.invoke({"case": case}, THREAD, interrupt_before=[paused])
    graph.update_state(THREAD, {"notes": {"history": f"{case['history']} {PAIN}"}}, named)
    result = graph.invoke(None, THREAD)["result"]
    assert (result["impression"]["urgency"], len(result["priors"])) == ("emergency", 1)
    assert result["answers"][0]["image_only"]["leaning"] == ["yes"]
    (read,) = blind_reads(home)
    assert "crushing" not in json.dumps(read)


@pytest.mark.parametrize("way", ["command", "referral", "whole state", "async"])
@pytest.mark.parametrize("mode", ["agentic", "reasoning-layer"])
def test_every_way_of_adding_it(build, case, way, mode):
    graph, start, notes = build({"mode": mode}), None, {"notes": {"history": PAIN}}
    graph.invoke({"case": case}, THREAD, interrupt_before=["report"])
    values = graph.get_state(THREAD).values
    if way == "command":
        start = Command(update=notes)
    elif way == "async":
        asyncio.run(graph.aupdate_state(THREAD, notes))
    else:
        graph.update_state(THREAD, {"referral": values["referral"] | notes} if way == "referral" else values | notes)
    result = asyncio.run(graph.ainvoke(start, THREAD))["result"]
    assert result["impression"]["urgency"] == "emergency"
    more = curbside.follow_up(result["trace_id"], "Any effusion?", config=graph.toolkit.config)
    assert more.impression.urgency == "emergency"


def test_text_that_would_be_lost_is_refused(build, case):
    graph = build()
    with pytest.raises(InputError, match="no consult"):
        graph.invoke(Command(resume=PAIN), THREAD)
    graph.invoke({"case": case}, THREAD, interrupt_before=["report"])
    for values in ({"history": PAIN}, {"notes": PAIN}, {"notes": {"histroy": PAIN}}, {"notes": {"history": 1}}):
        with pytest.raises(InputError, match="history"):
            graph.update_state(THREAD, values)
    with pytest.raises(InputError, match="No question"):
        graph.invoke(Command(resume=PAIN), THREAD)
    assert graph.invoke(None, THREAD)["result"]["history"] == case["history"]


def test_an_update_on_a_reused_thread_takes_nothing_from_the_last_patient(build, case, film):
    graph = build()
    graph.invoke({"case": case}, THREAD)
    graph.invoke({"case": {"images": [film]}}, THREAD, interrupt_before=["intake"])
    graph.update_state(THREAD, {"notes": {"history": PAIN}})
    assert not graph.invoke(None, THREAD, interrupt_before=["report"])["result"]
    assert "rib fracture" not in json.dumps(graph.invoke(None, THREAD)["result"])


def test_the_clinician_is_asked_once_and_the_reply_is_read(build, case, home, config):
    graph = build(ask_clinician=True)
    paused = graph.invoke({"case": case}, THREAD)
    assert paused["__interrupt__"][0].value["questions"] and "result" not in paused
    assert "sentences" in graph.invoke(Command(resume="Yes."), THREAD)["__interrupt__"][0].value["error"]
    result = graph.invoke(Command(resume=PAIN), THREAD)["result"]
    assert (result["impression"]["urgency"], result["history"]) == ("emergency", f"{case['history']}\n{PAIN}")
    assert len(blind_reads(home)) == 1
    assert purge(config, "p1")["traces"] == 3


@pytest.mark.parametrize("reply", ["", "She feels well."])
def test_any_reply_ends_the_pause(build, case, reply):
    graph = build(ask_clinician=True)
    graph.invoke({"case": case}, THREAD)
    assert graph.invoke(Command(resume=reply), THREAD)["result"]["history"] == f"{case['history']}\n{reply}".strip()


def test_an_emergency_does_not_wait(build, case):
    output = build(ask_clinician=True).invoke({"case": case | {"history": PAIN}}, THREAD)
    assert output["result"]["impression"]["urgency"] == "emergency"


@pytest.mark.parametrize(("answer", "flags"), [("He is coughing up blood.", 1), ("He is not coughing up blood.", 0)])
def test_a_consultant_asks_through_a_function(config, case, answer, flags):
    consultant = Consultant(config, ask_clinician=lambda questions: answer)
    result = consultant.consult(case)
    assert len(result.red_flags + result.emergency_signs) == flags
    assert not result.warnings


def test_control_characters_in_an_added_history_hide_no_sign(build, case):
    graph = build()
    graph.invoke({"case": case}, THREAD, interrupt_before=["report"])
    graph.update_state(THREAD, {"notes": {"history": "Now has crushing \x1b[1mchest pain\x1b[0m."}})
    result = graph.invoke(None, THREAD)["result"]
    assert (result["history"], result["impression"]["urgency"]) == (PAIN, "emergency")
