import json
from pathlib import Path

import pytest

import curbside
from curbside import InputError
from curbside.engine.panel import prefetch
from curbside.evaluation.configurations import compare_configurations
from curbside.tracing import TraceStore

pytestmark = pytest.mark.panel_only


def test_a_run_is_a_folder(cli, labelled, sighted, home):
    sighted.reply = lambda request, picture: "Yes."
    arms = "constant,text-only,single,vote,graph,graph-no-guard,reasoning-layer"
    code, output, _ = cli(
        "eval",
        labelled(),
        "--split",
        "train",
        "--arms",
        arms,
        "--sweep",
        "abstain_below=0.95",
        "--by",
        "site",
        "--out",
        "run",
        "--json",
    )
    scores = json.loads(output)["arms"]
    assert code == 0
    assert [scores[arm]["accuracy"] for arm in ("constant", "free-text:a", "likelihood:a", "graph")] == [0.5, 0.5, 1, 1]
    assert (scores["graph[abstain_below=0.95]"]["accuracy"], scores["graph[abstain_below=0.95]"]["coverage"]) == (1, 0)
    assert set(scores["graph"]["by"]["site"]) == {"a", "b"}
    assert {"run.json", "rows.jsonl", "rows.csv", "summary.json", "report.html"} <= {
        p.name for p in Path("run").iterdir()
    }
    lines = [json.loads(line) for line in Path("run/rows.jsonl").read_text().splitlines()]
    assert len(lines) == 6 * len(scores)
    assert all(TraceStore(home).holds(line["trace_id"]) for line in lines)


def test_a_killed_run_resumes_and_refuses_other_settings(config, labelled, sighted):
    data, options = labelled(), {"split": "all", "out": "run", "arms": "vote"}
    whole = curbside.evaluate(data, config=config, **options)
    file = whole.folder / "rows.jsonl"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[:5]) + lines[5][:40])
    sighted.calls.clear()
    resumed = curbside.evaluate(data, config=config, **options)
    assert len(sighted.calls) == 3
    assert [(r.key, r.leaning) for r in resumed.rows] == [(r.key, r.leaning) for r in whole.rows]
    assert len(file.read_text().splitlines()) == 8
    with pytest.raises(InputError, match=r"config\.cap"):
        curbside.evaluate(data, config=config.changed(cap=1), **options)


def test_a_bad_case_counts_as_wrong_and_can_be_retried(config, labelled, sighted, tmp_path):
    data, content = labelled(), None
    content = (tmp_path / "1.png").read_bytes()
    (tmp_path / "1.png").write_bytes(bytes(len(content)))
    options = {"split": "all", "arms": "graph", "config": config}
    scores = curbside.evaluate(data, **options).summary["arms"]["graph"]
    assert (scores["n"], scores["failed"], scores["accuracy"]) == (8, 1, 7 / 8)
    assert "1.png" in curbside.evaluate(data, dry_run=True, **options).summary["problems"][0]
    (tmp_path / "1.png").write_bytes(content)
    assert curbside.evaluate(data, retry_failed=True, **options).summary["arms"]["graph"]["accuracy"] == 1


def test_a_dry_run_calls_nothing(cli, labelled, model):
    code, output, _ = cli("eval", labelled(), "--split", "all", "--limit", 4, "--dry-run", "--json")
    assert (code, json.loads(output)["calls"]["vote"], model.calls, Path("runs").exists()) == (0, 4, [], False)


def test_a_folder_of_other_files_is_not_written_in(cli, labelled):
    code, _, errors = cli("eval", labelled(), "--out", ".")
    assert (code, "holds other files" in errors) == (2, True)


def test_score_takes_consult_results(cli, labelled, sighted):
    data = labelled(4, metadata={})
    Path("said.jsonl").write_text("\n".join(cli("consult", data, "--json")[1].splitlines()[:3]))
    scores = json.loads(cli("score", data, "said.jsonl", "--json")[1])
    assert (scores["accuracy"], scores["missing"]) == (0.75, 1)


def test_dermavqa_reference_scores(config, data, tmp_path):
    gold = data / "dermavqa-das/valid/valid_cvqa.json"
    options = json.loads((data / "dermavqa-das/train/closedquestions_definitions_imageclef2025.json").read_text())
    silent = {row["qid"]: row["options_en"].index("Not mentioned") for row in options}
    (tmp_path / "silent.json").write_text(json.dumps([row | silent for row in json.loads(gold.read_text())]))
    assert curbside.score(gold, tmp_path / "silent.json")["accuracy"] == pytest.approx(0.265, abs=5e-4)
    assert curbside.score(gold, gold)["accuracy"] == 1
    run = curbside.evaluate(data / "dermavqa-das", "constant", config=config)
    accuracy = run.summary["arms"]["constant"]["accuracy"]
    assert accuracy == pytest.approx(0.520, abs=5e-4)
    assert curbside.score(gold, run.folder / "submission-constant.json")["accuracy"] == pytest.approx(accuracy)


def test_saved_predictions_stand_in_for_the_model(config, labelled, sighted, tmp_path):
    data = labelled(4, history="Cough. The radiologist saw no nodules.")
    (file,) = prefetch(curbside.read_cases(data), config, tmp_path / "saved")
    live = curbside.evaluate(data, "vote,graph", split="all", config=config)
    sighted.calls.clear()
    replayed = curbside.evaluate(data, "vote,graph", split="all", config=config.changed(panel=[f"saved:{file}"]))
    assert not sighted.calls
    assert [(r.probabilities, r.status) for r in replayed.rows] == [(r.probabilities, r.status) for r in live.rows]


def test_six_configurations(config, labelled, sighted):
    run = compare_configurations(labelled(), ["scripted:tuned"], config=config)
    accuracy = {name: scores["accuracy"] for name, scores in run.summary["arms"].items()}
    assert [
        accuracy[f"{way}, {kind}"] for way in ("direct", "reasoning layer", "agentic RAG") for kind in ("base", "tuned")
    ] == [1, 0.5] * 3
    assert run.summary["arms"]["direct, base"]["cost"]["prompts"] == 1
