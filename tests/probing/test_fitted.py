"""From `probe fit` to a consult."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import curbside
from curbside.fitting.paper.study import study
from curbside.probing.probe import Probe

pytestmark = pytest.mark.usefixtures("small_encoders")
QUESTION = "Are there nodules in the lungs?"


@pytest.fixture
def fitted(cli, labelled):
    code, output, _ = cli("probe", "fit", labelled(64), "--name", "ours", "--json")
    assert code == 0
    return json.loads(output)["probes"][0]


def test_a_fitted_probe_joins_consults(fitted, ask, tmp_path, cli):
    assert (fitted["sources"][0]["layers"], fitted["calibrated"]) == ([[1]], True)
    result = ask("The radiologist saw nodules.", case={"images": [tmp_path / "2.png"]}, risk=0.2)
    (answer,) = result.answers
    assert (answer.leaning, answer.calibrated, answer.validated) == (["no"], True, True)
    assert [vote.model for vote in answer.votes] == ["ours"]
    votes = ask(case={"images": [tmp_path / "2.png"]}, whole_panel=True).answers[0].votes
    assert [(vote.model, vote.answer) for vote in votes] == [("scripted:a", ["yes"]), ("ours", ["no"])]
    assert (answer.conflict, answer.needs_review) == (True, True)
    assert "untested" in answer.explanation
    assert ask(case={"images": [tmp_path / "2.png"]}, risk=0.001).answers[0].answer_set == ["no", "yes"]
    assert [card["name"] for card in json.loads(cli("probe", "list", "--json")[1])] == ["ours"]
    assert json.loads(cli("probe", "eval", "cases.jsonl", "--probe", "ours", "--json")[1])["accuracy"] == 1
    assert json.loads(cli("eval", "cases.jsonl", "--arms", "probe", "--json")[1])["arms"]["probe"]["accuracy"] > 0.8


def test_only_a_fitted_probe_is_removed(fitted, cli, home):
    assert [cli("probe", "remove", name)[0] for name in ("chest", "../probes/ours", "ours", "ours")] == [2, 2, 0, 2]
    assert list((home / "probes").iterdir()) == []


def test_it_declines_other_images_questions_models_and_revisions(fitted, ask, tmp_path, model, cli):
    colour = np.random.default_rng(0).integers(0, 255, (4, 4, 3), dtype=np.uint8) * np.uint8([1, 0, 0])
    Image.fromarray(colour).resize((64, 64)).save(tmp_path / "red.png")
    assert "unlike" in ask(case={"images": [tmp_path / "red.png"]}).answers[0].probes[0].declined
    known = {"images": [tmp_path / "2.png"]}
    assert not ask(question="Is the heart enlarged?", case=known).answers[0].probes
    assert cli("probe", "eval", "cases.jsonl", "--probe", "ours", "--model", "scripted:b")[0] == 2
    model.revision = "2"
    result = ask(case=known)
    assert (result.answers[0].calibrated, "another revision" in result.warnings[0]) == (False, True)


def test_a_damaged_probe_is_named_and_ends_nothing(fitted, ask, home):
    (home / "probes" / "ours.safetensors").write_bytes(b"junk")
    result = ask()
    assert (result.answers[0].answer, "ours.safetensors" in result.warnings[-1]) == (["yes"], True)


def test_memorised_data_is_not_called_calibrated(config, labelled, model, tmp_path):
    data = labelled(64)
    learnt = {
        curbside.cases.images.read_image(c.images[0]).info.id: c.questions[0].gold
        for c in curbside.load_dataset(data, "train").cases
    }
    model.script = lambda ask, picture: 0.9 if learnt.get(picture.info.id) == ["yes"] else 0.1
    run = curbside.fit_probes(data, config=config)
    assert (run.summary["probes"][0]["calibrated"], "Contamination" in run.summary["warnings"][0]) == (False, True)


def test_a_history_probe_with_several_answers_is_capped_beside_an_image(config, labelled, ask):
    def question(n):
        gold = ["cyst", "mass"] if n % 2 else ["scar"]
        return [
            {"id": "seen", "text": "What is seen?", "options": ["scar", "mass", "cyst"], "max_answers": 3, "gold": gold}
        ]

    data = labelled(40, history=lambda n: "Fever and cough." if n % 2 else "An old injury.", questions=question)
    curbside.fit_probes(data, text_only=True, config=config)
    assert curbside.evaluate(data, "graph", text_only=True, config=config).summary["arms"]["graph"]["accuracy"] == 1
    answer = ask("An old injury.", case={"questions": question(0)}).answers[0]
    assert 0.84 < answer.probabilities["mass"] < answer.image_only.probabilities["mass"] == 0.9


def test_the_correctness_probe_reranks_open_answers(config, labelled, model, ask, tmp_path):
    model.reply = lambda request, picture: ["abscess", "cyst", "abscess"][request.seed]
    data = labelled(32, questions=[{"text": "What is the finding?", "gold": ["Cyst"]}])
    asked = {"question": "What is the finding?", "case": {"images": [tmp_path / "2.png"]}}
    assert ask(**asked).answers[0].leaning == ["abscess"]
    curbside.fit_probes(data, config=config)
    assert ask(**asked).answers[0].leaning == ["cyst"]
    picks = study(data, config=config).summary["tasks"]["open"]["reranking"]
    assert list(picks.values()) == [0.5, 0, 1, 1]


def test_the_papers_analyses(config, labelled, model):
    model.reply = lambda request, picture: "Yes"
    other = labelled(16, "other.jsonl")
    wanted = dict.fromkeys(["baselines", "controls", "order", "sample_efficiency", "mlp"], True)
    run = study(labelled(160), transfer=other, compare="scripted:b", config=config, **wanted)
    (found,) = run.summary["tasks"].values()
    accuracy = {name: scores["accuracy"] for name, scores in found["methods"].items()}
    assert found["layer"] == 1
    assert (
        min(
            accuracy[name]
            for name in ("probe", "MLP probe", "probe on b", "probe, moved to other.jsonl", "probe, right option last")
        )
        > 0.95
    )
    assert (
        max(
            accuracy[name] for name in ("likelihood", "free text", "blank images", "shuffled images", "shuffled labels")
        )
        < 0.75
    )
    assert found["methods"]["likelihood"]["mcnemar_p"] < 0.001
    assert list(found["sample_efficiency"]) == [10, 25, 50, 96]
    assert (run.folder / "report.html").read_text().count("<img") == 2


def test_every_command_scores_a_probe_on_the_reads_that_a_consult_gets(fitted, cli, config, ask, tmp_path):
    code, output, _ = cli("probe", "eval", "cases.jsonl", "--probe", "ours", "--out", "alone", "--json")
    assert (code, json.loads(output)["n"] + json.loads(output)["declined"]) == (0, 16)
    assert {"calibration.svg", "accuracy-with-95-intervals.svg"} <= {f.name for f in Path("alone/figures").iterdir()}
    assert Path("alone/tables/scores.tex").exists()
    with Path("alone/rows.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] == "answered"]
    alone = {row["case_id"]: json.loads(row["probabilities"])["yes"] for row in rows}
    for run in (
        curbside.evaluate("cases.jsonl", "probe", config=config),
        curbside.validate("cases.jsonl", ["ours"], config=config),
    ):
        assert {row.case_id: row.probabilities["yes"] for row in run.rows if row.case_id in alone} == alone
    case, chance = next(iter(alone.items()))
    consulted = ask(case={"images": [tmp_path / f"{case[1:]}.png"]}).answers[0]
    assert consulted.image_only.probabilities["yes"] == pytest.approx(chance)


def test_a_probe_of_the_history_is_scored_without_images(config, labelled, cli):
    data = labelled(64, history=lambda n: "Fever and cough." if n % 2 else "An old injury.")
    curbside.fit_probes(data, text_only=True, name="ours", config=config)
    assert json.loads(cli("probe", "eval", data, "--probe", "ours", "--json")[1])["accuracy"] == 1
    assert curbside.evaluate(data, "probe", text_only=True, config=config).summary["arms"]["probe"]["accuracy"] == 1


def test_a_probe_remembers_which_examples_share_a_patient(config, labelled, home):
    curbside.fit_probes(labelled(64, patient_id=lambda n: f"p{n // 2}"), name="ours", config=config)
    groups = Probe.load(home / "probes" / "ours.safetensors").arrays["held_out/groups"]
    assert np.bincount(groups.astype(int)).tolist() == [2] * 24
