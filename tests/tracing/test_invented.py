"""Invented test cases are marked, left out of lists, and never become labels."""

import json
import sqlite3
from pathlib import Path

import pytest

from curbside import InputError
from curbside.graph import Consultant
from curbside.purge import purge
from curbside.stress_tests import conditions
from curbside.stress_tests.one_consult import stress_consult
from curbside.tracing import Filter, TraceStore
from curbside.tracing.invented import WARNING
from curbside.tracing.reviews import Reviews
from curbside.tracing.tracer import traced
from tests.scripted import FOR_THE_PANEL


@pytest.fixture
def pair(ask, config):
    """The ids of a real consult and of one of its test cases. It asks the panel, so that a model is named in it."""
    real = ask("Keeps pigeons.", FOR_THE_PANEL).trace_id
    return real, stress_consult(Consultant(config), real, {}, lambda question: None).answers[0].attempts[-1].trace_id


def test_only_a_case_as_it_was_given_is_real(home):
    store, real = TraceStore(home), ["", conditions.AS_GIVEN, conditions.NO_DISTRACTORS, conditions.REPEAT]
    others = [conditions.ORIGINAL, "1 distractor", "explain", "explain: confirm", "search: worst history", "own: a:b"]
    for condition in real + others:
        traced(store, "agent", "c", {}, {"condition": condition}, list)
    assert {summary.condition for summary in store.recent(only=Filter(invented=False))} == set(real)


def test_a_list_and_an_export_leave_them_out_and_say_so(pair, cli, config):
    real, _ = pair
    _, listed, said = cli("traces", "list", "--search", "pigeons", "--json")
    assert ([trace["trace_id"] for trace in json.loads(listed)], "left out: 5" in said) == ([real], True)
    assert cli("traces", "list", "--invented")[1].count("(invented)") == 5
    assert json.loads(cli("traces", "show", "last", "--json")[1])[0]["id"] == real
    for flags, count in ((["--search", "pigeons"], 1), (["--search", "pigeons", "--invented"], 6), (["--all"], 6)):
        assert len({json.loads(line)["trace_id"] for line in cli("traces", "export", *flags)[1].splitlines()}) == count
    assert purge(config)["traces"] == 6


def test_every_view_and_export_has_the_mark(pair, cli):
    views = [["show"], ["export"], ["export", "--redact"], ["export", "--otlp"], ["diff", pair[0]]]
    for view in views:
        real, invented = (cli("traces", *view, name)[1] for name in pair)
        assert (view, "nvented" in real, "Invented test case" in invented) == (view, False, True)
    assert "Invented test case" in cli("traces", "replay", pair[1], "context")[1]
    assert json.loads(cli("traces", "diff", *pair, "--json")[1])[0]["invented"] == ["right"]


def test_a_follow_up_of_one_is_one_and_neither_can_be_reviewed(pair, cli, home):
    printed = cli("follow-up", pair[1], "Is there a mass?", "--report", "report.html")[1]
    assert "Invented test case" in printed
    assert WARNING in Path("report.html").read_text()
    for name in (pair[1], TraceStore(home).recent(1)[0].trace_id):
        with pytest.raises(InputError, match="invented"):
            Reviews(home).record(name, "q1", ["yes"])


def test_an_older_store_gains_the_marks_and_exports_no_review_of_one(pair, config, home, cli):
    real, invented = pair
    later = Consultant(config).follow_up(invented, "Is there a mass?").trace_id
    Reviews(home).record(real, "q1", ["no"])
    with sqlite3.connect(home / "reviews.sqlite") as reviews:
        reviews.executemany("""INSERT INTO reviews VALUES (?, 'q1', '["yes"]')""", [(invented,), (later,)])
    with sqlite3.connect(home / "traces.sqlite") as traces:
        traces.execute("UPDATE runs SET run = replace(run, ?, 'A warning.')", (WARNING,))
        traces.execute("UPDATE traces SET summary = json_remove(summary, '$.invented', '$.partly_answered')")
        traces.executescript("UPDATE search SET words = ''; DROP TABLE follow_ups; PRAGMA user_version=2")
    assert [found.trace_id for found in TraceStore(home).recent(only=Filter(search="scripted", invented=False))] == [
        real
    ]
    assert "left out: 2" in cli("traces", "labels", "--out", "labels")[1]
    (case,) = map(json.loads, Path("labels/cases.jsonl").read_text().splitlines())
    assert (case["id"], case["questions"][0]["gold"]) == (real, ["no"])
