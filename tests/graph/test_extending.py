import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

import curbside
from curbside import InputError
from curbside.decision import Remark
from curbside.graph import Consultant, Context
from curbside.graph.state import add_to_ledger
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from tests.scripted import FOR_THE_PANEL
from tests.servers import chat, mock

THREAD = {"configurable": {"thread_id": "1"}}


def remarking(name, urgency):
    def agent(state, tools):
        return (
            [Remark(agent=name, text="takes warfarin", urgency=urgency)] if "arfarin" in state.notes.history else None
        )

    return agent


AGENTS = {"drugs": remarking("drugs", "emergency"), "notes_only": remarking("notes_only", "routine")}


@pytest.mark.parametrize("mode", ["agentic", "reasoning-layer"])
def test_extra_agents_add_to_the_ledger_of_their_own_patient(config, film, mode):
    graph = curbside.build_graph(config.changed(mode=mode), InMemorySaver(), extra_agents=AGENTS)
    first = graph.invoke({"case": {"images": [film], "history": "On warfarin."}}, THREAD)["result"]["impression"]
    assert (first["urgency"], first["summary"].count("takes warfarin")) == ("emergency", 2)
    second = graph.invoke({"case": {"images": [film]}}, THREAD)
    assert second["result"]["impression"]["urgency"] != "emergency"
    assert "arfarin" not in json.dumps(graph.get_state(THREAD).values)


def test_a_raised_urgency_outlives_the_agent_in_a_follow_up(config, film):
    first = Consultant(config, extra_agents=AGENTS).consult({"images": [film], "history": "On warfarin."})
    assert curbside.follow_up(first, "Any effusion?", config=config).impression.urgency == "emergency"


def test_the_reducer_carries_any_field():
    old = {"entries": {"a": 1}, "remarks": ["x"], "kept": 1, "replaced": 1}
    merged = add_to_ledger(old, {"entries": {"b": 2}, "remarks": ["x", "y"], "replaced": 2})
    assert merged == {"entries": {"a": 1, "b": 2}, "remarks": ["x", "y"], "kept": 1, "replaced": 2}


def test_one_graph_runs_with_other_settings_as_its_context(config, film, model):
    model.script = lambda ask, picture: 0.7
    graph, case = (
        curbside.build_graph(config).with_config(tags=["mine"]),
        {"images": [film], "questions": [FOR_THE_PANEL]},
    )
    assert isinstance(graph, CompiledStateGraph) and graph.get_context_jsonschema()
    plain = Context(tools=Toolkit(config.changed(reflection=False)))
    results = [graph.invoke({"case": case}, context=context)["result"] for context in (None, plain)]
    assert [result["answers"][0]["reflected"] for result in results] == [True, False]
    with pytest.raises(InputError, match="Build another"):
        graph.invoke({"case": case}, context=Context(tools=Toolkit(config.changed(mode="reasoning-layer"))))


def test_a_replay_sends_the_edited_prompt_and_leaves_the_trace(ask, config, home):
    with mock(lambda request: chat("{}")) as server:
        reasoner = f"openai:r@{server.url}"
        result = ask("CANARY cough.", reasoner=reasoner)
        stored = TraceStore(home).runs(result.trace_id)
        server.seen.clear()
        curbside.replay(result.trace_id, "image_analysis", "Be terse.", config.changed(reasoner=reasoner))
    assert server.seen and all("Be terse." in seen.raw and "CANARY" not in seen.raw for seen in server.seen)
    assert (TraceStore(home).runs("last"), len(TraceStore(home).recent())) == (stored, 1)


def test_replay_on_the_command_line(cli, film, model):
    cli("consult", film, "--question", "Is there a mass?", "--question", FOR_THE_PANEL)
    assert cli("traces", "replay", "last", "reasoning")[:2] == (0, "Nothing changed.\n")
    model.script, model.revision = lambda ask, picture: 0.25, "2"
    assert "+++ after" in cli("traces", "replay", "last", "image_analysis")[1]
    assert "Set a reasoner" in cli("traces", "replay", "last", "context", "--prompt", "Be terse.")[2]
    assert "It has: " in cli("traces", "replay", "last", "nobody")[2]
