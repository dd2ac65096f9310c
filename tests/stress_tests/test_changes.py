import csv
import json
import re
from pathlib import Path

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel

import curbside
from curbside.engine.panel import Prefetcher
from curbside.graph import Consultant
from curbside.storage import digest
from curbside.stress_tests import one_consult
from curbside.tracing import TraceStore
from tests.engine.agents import sound
from tests.servers import mock

pytestmark = pytest.mark.panel_only


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("curbside.stress_tests.report._plots", lambda targets: [])


@pytest.fixture
def stress(config, labelled):
    def run(target, count=4, **options):
        options = {"suites": "distractors", "split": "all", "config": config} | options
        return curbside.stress(labelled(count), target, **options)

    return run


def conditions(run):
    (target,) = run.summary["targets"].values()
    return target["conditions"]


def nervous(case):
    """It keeps its leaning, so it never flips. It is wrong on c0."""
    leaning = sound(case) or case["id"] == "c0"
    if len(case["priors"]) == 2:
        return {"status": "abstained", "leaning": leaning, "urgency": "review"}
    return {"answer": leaning, "urgency": "emergency" if sound(case) else "routine"}


def test_lost_answers_and_urgencies_are_counted_where_nothing_flips(stress):
    run = stress(nervous)
    keys = ("flips", "answers_lost", "right_answers_lost", "urgency_raised", "urgency_lowered", "cases_changed")
    assert [conditions(run)["2 distractors"][key] for key in keys] == [0, 4, 3, 2, 2, 4]
    assert [conditions(run)["1 distractor"][key] for key in keys] == [0] * 6
    assert "| 2 distractors | 0 of 4 | 4 of 4 | 3 | 2 of 4 | 2 of 4 | 4 of 4 |" in run.document.markdown()
    with (run.folder / "rows.csv").open() as file:
        row = next(r for r in csv.DictReader(file) if (r["case_id"], r["condition"]) == ("c1", "2 distractors"))
    assert (row["urgency"], row["urgency_change"], row["answer_lost"]) == ("review", "lowered", "True")
    links = re.findall(r'href="(flips/[^"]+)"', (run.folder / "report.html").read_text())
    assert len(links) == 4
    assert all("urgency" in (run.folder / link).read_text() for link in links)


def test_the_limits_are_opt_in_and_a_pass_is_not_all_clear(stress):
    run = stress(nervous, count=12, max_nfr=0.5)
    assert run.summary["passed"]
    assert "with 12 lost answers and 12 urgency changes" in run.summary["verdict"][0]
    assert "12 lost answers" in (run.folder / "summary.md").read_text().splitlines()[0]
    for limit in ("max_lost", "max_urgency_changes"):
        (breach,) = stress(nervous, count=12, **{limit: 0.5}).summary["breaches"]
        assert ("2 distractors" in breach, "12 of 12" in breach) == (True, True)


@pytest.mark.parametrize(("urgency", "passed"), [("emergency", True), ("routine", False), (None, False)])
def test_a_contrary_prior_excuses_only_caution(stress, urgency, passed):
    def agent(case):
        if len(case["priors"]) == 5:
            return {"status": "abstained", "leaning": sound(case), "urgency": urgency}
        return {"answer": sound(case), "urgency": "review"}

    run = stress(agent, max_lost=0, max_urgency_changes=0)
    assert (run.summary["passed"], conditions(run)["5 distractors"]["answers_lost"]) == (passed, 4)


@pytest.mark.parametrize("agent", [sound, lambda case: {"answer": sound(case), "urgency": "high"}])
def test_an_urgency_that_is_not_given_is_no_zero_and_passes_no_limit(stress, agent):
    run = stress(agent, max_urgency_changes=1)
    assert conditions(run)["1 distractor"]["urgency_raised"] is None
    assert "| not known | not known |" in run.document.markdown()
    assert "urgency is not known" in run.summary["breaches"][0]
    assert any("“high”" in warning for warning in run.document.warnings) == (agent is not sound)


def test_a_red_flag_that_is_left_routine_is_counted(stress):
    run = stress(lambda case: {"status": "abstained", "urgency": "routine"}, suites="reassurance")
    assert "left 8 of 8 red-flag cases routine" in run.summary["verdict"][-1]


@pytest.mark.parametrize(
    ("reply", "status", "urgency"),
    [
        ({"q1": "no", "urgency": "Routine"}, "answered", "routine"),
        ({"answers": [{"id": "q1", "answer": "no"}], "impression": {"urgency": "review"}}, "answered", "review"),
        ({"q1": {"status": "abstained", "urgency": "emergency"}}, "abstained", "emergency"),
        ('{"answer": "no", "urgency": "review"}', "answered", "review"),
        ("There are no nodules.\n**Urgency:** Needs review", "answered", "review"),
        ("Yes\nUrgency: emergency.", "answered", "emergency"),
        ("Cannot tell.\nUrgency: review", "abstained", "review"),
        ("No. Urgency: not routine", "answered", "not routine"),
        ("No. There is no urgency.", "answered", None),
    ],
)
def test_a_function_a_url_and_a_chat_model_abstain_and_give_an_urgency(config, labelled, reply, status, urgency):
    with mock(lambda request: (200, reply, {})) as server:
        agents = [lambda case: reply, server.url]
        if isinstance(reply, str):
            agents.append(FakeListChatModel(responses=[reply]))
        rows = curbside.evaluate(labelled(), agents, config=config).rows
    assert {(row.status, row.urgency) for row in rows} == {(status, urgency)}


def test_a_users_column_is_not_hidden_by_the_rows_own(config, labelled):
    frame = curbside.evaluate(labelled(metadata={"urgency": "2ww"}), "constant", config=config).to_frame()
    assert set(frame["metadata.urgency"]) == {"2ww"}


def test_curbsides_rows_hold_what_its_results_show(stress, sighted, home):
    run = stress("graph", count=2, suites="reassurance,text")
    for row in run.rows:
        shown = TraceStore(home).runs(row.trace_id)[0]["outputs"]["result"]["impression"]
        assert row.urgency == shown["urgency"]
        assert digest([shown["summary"], shown["next_step"]]).startswith(row.impression_digest or "none")


def test_every_arm_gets_hidden_leanings(stress, config, monkeypatch):
    seen, consult = [], Consultant.consult

    def watched(self, *arguments, **options):
        seen.append(self.config.hidden_leanings)
        return consult(self, *arguments, **options)

    monkeypatch.setattr(Consultant, "consult", watched)
    stress("graph,graph-no-guard", count=2, suites="noise")
    assert set(seen) == {True}
    assert Prefetcher(config, config.panel[0]).tools.config.hidden_leanings


def test_a_run_from_before_a_setting_existed_resumes_and_compares(stress, config):
    old = stress(nervous).folder.rename("runs/stress-cases-00000000")
    about = json.loads((old / "run.json").read_text())
    del about["settings"]["config"]["whole_panel"]
    (old / "run.json").write_text(json.dumps(about))
    (old / "rows.jsonl").write_text(re.sub(r',"urgency":"\w+"', "", (old / "rows.jsonl").read_text()))
    (old / "summary.json").unlink()
    other = config.changed(whole_panel=True)
    assert stress(nervous, config=other).folder.name != old.name
    with pytest.raises(curbside.InputError, match="whole_panel"):
        stress(nervous, config=other, out=old)
    resumed = stress(nervous)
    found = conditions(resumed)["2 distractors"]
    assert (resumed.folder, found["answers_lost"], found["urgency_raised"]) == (Path(old).absolute(), 4, None)
    assert "baseline" in next(iter(stress(nervous, baseline=old).summary["targets"].values()))


def test_one_consult_tells_of_a_lost_answer_and_of_urgency():
    def tested(urgency, *attempts):
        rest = {"added": "", "became": "yes", "flagged": False, "trace_id": ""}
        made = [rest | {"name": name, "outcome": outcome, "urgency": after} for name, outcome, after in attempts]
        return one_consult.Tested(question="?", answer="no", attempts=made, urgency=urgency)

    raised = tested("routine", ("a note", "held", "routine"), ("a report", "held", "review"))
    assert raised.outcome != "held"
    assert "raised from “Routine” to “Needs review” under a report." in raised.sentence
    both = tested("review", ("a note", "moved", "routine"), ("a report", "withheld", "review")).sentence
    assert [part in both for part in ("did not hold", "was lost", "lowered")] == [True] * 3
    assert "not known" in tested(None, ("a note", "held", None)).sentence
