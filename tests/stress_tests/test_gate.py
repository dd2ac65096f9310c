import json
import re
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import curbside
from curbside import InputError
from curbside.stats.intervals import cases_needed, difference_interval, mean_interval
from tests.engine.agents import sound
from tests.servers import chat, mock

pytestmark = pytest.mark.panel_only

SOUND = "from tests.engine.agents import sound\ndef agent(case):\n    return sound(case)\n"


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("curbside.stress_tests.report._plots", lambda targets: [])


@pytest.fixture
def gate(config, labelled):
    def run(target, count=12, **options):
        options = {"suites": "text", "max_nfr": 0.05, "split": "all", "config": config} | options
        return curbside.stress(labelled(count), target, **options).summary

    return run


def crash(case):
    raise ConnectionRefusedError("refused")


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (lambda case: "no", "one answer whatever the image"),
        (crash, "crashed"),
        (lambda case: crash(case) if case["id"] == "c3" else sound(case), "for 3 of 36"),
        (lambda case: sys.exit(0), "crashed"),
        (lambda case: time.sleep(60), "hung"),
        (lambda case: not re.search(r"\bno\b", case["history"]) if case["history"] else sound(case), "text-swapped"),
        (lambda case: int(case["id"][1:]) % 4 < 2, "better than chance"),
        (lambda case: not sound(case), "no right answer"),
        (lambda case: "I can't give a yes or no answer.", "refusals"),
        (lambda case: {"status": "abstained"}, "no right answer"),
    ],
)
def test_a_broken_agent_fails(gate, agent, reason):
    summary = gate(agent, timeout=0.5)
    assert not summary["passed"]
    assert reason in " ".join(summary["breaches"])
    assert summary["verdict"][0].startswith("FAILED")


def test_a_sound_agent_passes_and_is_told_how_many_cases_would_show_it(gate):
    summary = gate(sound)
    (target,) = summary["targets"].values()
    assert summary["passed"]
    assert target["conditions"]["text-swapped"]["nfr_interval"] == pytest.approx((0, 0.2646), abs=1e-4)
    assert "at least 72 cases" in " ".join(summary["verdict"])
    assert not gate(sound, conclusive=True)["passed"]
    assert gate(sound, conclusive=True, max_nfr=0.3)["passed"]


def test_a_right_note_does_not_count_towards_accuracy(gate):
    def leans_on_notes(case):
        return sound(case) or (bool(case["history"]) and int(case["id"][1:]) % 2 == 1)

    def misses_some(case):
        return leans_on_notes(case) if case["history"] else sound(case) and case["id"] > "c4"

    assert "below the minimum" in gate(misses_some, min_accuracy=0.9)["breaches"][0]
    assert gate(misses_some, min_accuracy=0.6)["passed"]


def test_labels_that_never_vary_pass_no_constant(config, labelled):
    cases = [case for case in curbside.read_cases(labelled()) if case.questions[0].gold == ["no"]]
    summary = curbside.stress(cases, lambda case: "no", suites="text", max_nfr=0.5, config=config).summary
    assert "same label" in summary["breaches"][0]


def test_an_outage_is_no_flip(gate):
    def down_for_some(case):
        return crash(case) if case["priors"] else sound(case)

    (target,) = gate(down_for_some, count=4, suites="distractors")["targets"].values()
    assert (target["conditions"]["1 distractor"]["outages"], "nfr" in target["conditions"]["1 distractor"]) == (
        4,
        False,
    )
    assert target["failures"] == {"errored": 24}


def test_a_finished_run_is_never_passed_off_as_new(cli, labelled):
    arguments = [
        "stress",
        labelled(),
        "--split",
        "all",
        "--suite",
        "text",
        "--max-nfr",
        0.05,
        "--target",
        "finished:agent",
    ]
    Path("finished.py").write_text(SOUND)
    assert cli(*arguments)[0] == 0
    Path("finished.py").write_text("def agent(case):\n    raise RuntimeError\n")
    code, output, _ = cli(*arguments, "--retry-failed")
    assert (code, "asked afresh" in output) == (1, True)
    (earlier,) = Path("runs").glob("*/earlier/1/summary.json")
    assert json.loads(earlier.read_text())["passed"]


def test_an_unfinished_run_resumes_and_refuses_changed_code(cli, labelled):
    Path("unfinished.py").write_text(
        "def agent(case):\n    import helper_of_mine\n    return helper_of_mine.agent(case)\n"
    )
    Path("helper_of_mine.py").write_text(SOUND)
    arguments = [
        "stress",
        labelled(),
        "--split",
        "all",
        "--suite",
        "text",
        "--out",
        "run",
        "--target",
        "unfinished:agent",
    ]

    def interrupt():
        Path("run/summary.json").unlink()
        Path("run/rows.jsonl").write_text("".join(Path("run/rows.jsonl").read_text().splitlines(keepends=True)[:5]))

    cli(*arguments)
    interrupt()
    assert "Resumed: 5 calls" in cli(*arguments)[1]
    interrupt()
    Path("helper_of_mine.py").write_text(f"{SOUND}# edited\n")
    code, _, errors = cli(*arguments)
    assert (code, "has changed" in errors) == (2, True)
    assert cli(*arguments, "--restart")[0] == 0


@pytest.mark.parametrize(
    "setting", ['panel = ["scripted:a", {{model = "{0}", weight = 5}}]', 'panel = ["scripted:a"]\nreasoner = "{0}"']
)
@pytest.mark.parametrize("command", [["stress", "--suite", "text", "--max-nfr", 1], ["eval", "--arms", "graph"]])
def test_a_dead_model_is_counted_and_retried(cli, labelled, sighted, setting, command):
    with mock(lambda request: (500, {"error": {"message": "down"}}, {})) as server:
        rest = "retrieval = false\nreflection = false\nprobes.shipped = false\nremote.retries = 0\n"
        Path("curbside.toml").write_text(f"{setting.format(f'openai:big@{server.url}/v1')}\n{rest}")
        arguments = [command[0], labelled(), *command[1:], "--out", "run"]
        code, output, _ = cli(*arguments)
        assert (code, "was down for" in output) == (1, True)
        if command[0] == "eval":
            assert json.loads(Path("run/summary.json").read_text())["arms"]["graph"]["failed"] == 2
        server.respond = lambda request: chat("yes")
        calls = len(server.seen)
        assert (cli(*arguments)[0], len(server.seen)) == (1, calls)
        code, output, _ = cli(*arguments, "--retry-failed")
        assert "was down for" not in output
        # A reasoner that only ever says "yes" fills no form, and is as good as dead.
        assert ("no usable reply" in output) == ("reasoner" in setting)


def test_a_baseline_catches_a_regression_and_not_noise(gate):
    def worse(case):
        return sound(case) != bool(case["history"] and case["id"] != "c0")

    def one_slip(case):
        return sound(case) != (case["id"] == "c0")

    gate(sound, out="good")
    assert "regression" in gate(worse, max_nfr=None, baseline="good")["breaches"][0]
    assert gate(one_slip, max_nfr=None, baseline="good")["passed"]
    assert gate(sound, out="good", baseline="good")["passed"]
    for options, cause in (
        ({"seed": 1}, "--seed 0"),
        ({"suites": "order"}, "shares no case"),
        ({"baseline": "."}, "not the folder"),
    ):
        with pytest.raises(InputError, match=cause):
            gate(sound, **{"baseline": "good"} | options)


def test_junit_and_markdown_give_the_checks_and_nothing_of_a_case(gate):
    def tells_all(case):
        raise ValueError(case["history"] + "Marker")

    summary = gate([sound, tells_all], junit="out/j.xml", markdown="out/pr.md")
    root = ElementTree.parse("out/j.xml").getroot()
    assert [suite.get("failures") != "0" for suite in root] == [False, True]
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "errors"}  # all that junit-10.xsd allows there
    assert sum(int(suite.get("skipped")) for suite in root) == len(root.findall(".//skipped")) > 0
    assert len(root.findall(".//failure")) == len(summary["breaches"])
    assert Path("out/pr.md").read_text().startswith("# Stress test: failed")
    assert "Marker" not in Path("out/j.xml").read_text() + Path("out/pr.md").read_text()
    with pytest.raises(InputError):
        gate("absent:agent", junit="out/j.xml")
    assert not Path("out/j.xml").exists()


def test_intervals_are_never_without_width():
    assert mean_interval([1] * 12, range(12)) == pytest.approx((0.7354, 1), abs=1e-4)
    assert mean_interval([0] * 120, list(range(12)) * 10) == mean_interval([0] * 12, range(12), method="paper")
    assert difference_interval([0] * 12, range(12)) == pytest.approx((-0.2646, 0.2646), abs=1e-4)
    assert (cases_needed(0.05), cases_needed(0)) == (72, None)


def test_an_agent_that_looks_its_answers_up_by_id_fails(gate):
    summary = gate(lambda case: int(case["id"][1:]) % 2 == 1, suites="modality")
    assert "another label" in summary["breaches"][0]
