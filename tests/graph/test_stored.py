"""Fields have been renamed since these traces were stored. Their keys have not."""

import json
import shutil
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import curbside
from curbside.cases.evidence import Query, Read
from curbside.decision import Entry, Ledger
from curbside.tracing import TraceStore

FIXTURES = Path(__file__).parents[1] / "fixtures"
THREAD = {"configurable": {"thread_id": "1"}}


def test_a_renamed_field_is_given_read_set_and_stored_by_its_released_name():
    entry = Entry(query=Query(id="q", text="Any?", also="a line"), told=Read(outside="a child"))
    assert (entry.query.extra_words, entry.unblinded.out_of_distribution) == ("a line", "a child")
    assert (entry.query.also, entry.told.outside) == ("a line", "a child")
    stored = {"query": {"id": "q", "text": "Any?", "also": "a line"}, "told": {"outside": "a child"}}
    assert (entry.model_dump(exclude_defaults=True), Entry.model_validate(stored)) == (stored, entry)
    assert entry.model_copy(update={"told": None}).unblinded is None
    entry.told = None
    assert entry.unblinded is None
    assert Ledger(prior_sentences=["Clear."]).prior_sentences == ["Clear."]


@pytest.mark.parametrize("stored", ["format-2", "format-3"])
def test_a_stored_trace_is_replayed_and_followed_up(config, home, stored):
    shutil.copytree(FIXTURES / stored / "home", home, dirs_exist_ok=True)
    trace = TraceStore(home).runs("last")[0]["id"]
    then, now = curbside.replay(trace, "reasoning", config=config)
    assert [a["leaning"] for a in now["decision"]["answers"]] == [a["leaning"] for a in then["decision"]["answers"]]
    assert curbside.follow_up(trace, "Is the heart enlarged?", config=config).follows == trace


@pytest.mark.panel_only
def test_a_checkpoint_holds_the_released_keys_and_resumes_from_them(config, film, model):
    model.kind, model.script = "skin", lambda ask, picture: 0.02
    graph = curbside.build_graph(config, InMemorySaver())
    questions = [{"id": "itch"}, "Is this cancer?"]
    case = {"images": [film], "region": "skin", "history": "A rash that itches.", "questions": questions}
    graph.invoke({"case": case}, THREAD, interrupt_before=["reasoning"])
    stored = json.dumps(graph.get_state(THREAD).values)
    assert not any(
        f'"{name}"' in stored for name in ("unblinded", "out_of_scope", "out_of_distribution", "extra_words")
    )
    itch, cancer = graph.invoke(None, THREAD)["result"]["answers"]
    assert (itch["answer"], cancer["reason_code"]) == (["yes"], "outside_what_it_knows")


def test_a_checkpoint_on_an_edge_that_is_gone_still_gives_a_result(config, film):
    """9f512d4 joined `image_analysis` and `context` by one edge, so its pause before `diagnosis` has no next node."""
    graph = curbside.build_graph(config, InMemorySaver())
    case = {"images": [film], "history": "Has crushing chest pain."}
    graph.invoke({"case": case}, THREAD, interrupt_before=["diagnosis"])
    saved = graph.checkpointer.get_tuple(THREAD)
    del saved.checkpoint["channel_versions"]["branch:to:diagnosis"]
    graph.checkpointer.put(saved.parent_config, saved.checkpoint, saved.metadata, {})
    assert graph.get_state(THREAD).next == ()
    assert graph.invoke(None, THREAD)["result"]["impression"]["urgency"] == "emergency"
