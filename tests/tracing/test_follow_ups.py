import sqlite3

from curbside.graph import Consultant
from curbside.stress_tests.one_consult import stress_consult
from curbside.tracing import TraceStore
from curbside.tracing.follow_ups import related


def linked(home, result):
    return [(other.summary.trace_id, other.graver) for other in related(TraceStore(home), result.trace_id)]


def test_a_chain_outlasts_an_upgrade_and_a_purge_and_has_no_stress_test(ask, config, home):
    consultant, first = Consultant(config), ask()
    middle = consultant.follow_up(first, "Is there a mass?")
    last = consultant.follow_up(middle, "He now has crushing chest pain. Is the heart enlarged?")
    stress_consult(consultant, first.trace_id, {}, lambda question: None)
    unrelated = ask()
    expected = [[(last.trace_id, True)], [], []]
    assert [linked(home, result) for result in (first, last, unrelated)] == expected
    sqlite3.connect(home / "traces.sqlite").executescript("DROP TABLE follow_ups; PRAGMA user_version=2")
    assert [linked(home, result) for result in (first, last, unrelated)] == expected
    TraceStore(home).delete([middle.trace_id])
    assert [linked(home, result) for result in (first, last, unrelated)] == expected
    TraceStore(home).delete([last.trace_id])
    assert linked(home, first) == []
