import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_score, recall_score, roc_auc_score

import curbside
from curbside.engine.reading import ScoredRead
from curbside.engine.rows import Row
from curbside.evaluation.options import ValidateOptions
from curbside.metrics import clinical
from curbside.readers import Reader
from curbside.validation.adoption import halves, local_record
from curbside.validation.verdicts import figures, judge

pytestmark = pytest.mark.usefixtures("small_encoders")
QUESTION = "Are there nodules in the lungs?"
PANEL = "panel (a)"


def rows_of(scores, present, answered=None, groups=None):
    return [
        Row(
            case_id=str(n),
            arm="a",
            group=str(n if groups is None else groups[n]),
            question_id="q",
            options=["yes", "no"],
            gold=["yes" if present[n] else "no"],
            status="answered" if answered is None or answered[n] else "abstained",
            leaning=["yes" if score > 0.5 else "no"],
            probabilities={"yes": score, "no": 1 - score},
        )
        for n, score in enumerate(scores)
    ]


def readings_of(*arguments, **options):
    return [ScoredRead(row, False, None, []) for row in rows_of(*arguments, **options)]


def brightness(ask, picture):
    """Right in its order, and so badly calibrated that it always says no."""
    return None if ask.lettered else float(np.asarray(picture.image).mean()) / 2550


class Guesser(Reader):
    name = "guesser"

    def read(self, picture, queries, specialty):
        return {}


def test_the_measures_agree_with_scikit_learn_and_scipy():
    generator = np.random.default_rng(0)
    present, answered = generator.random(300) < 0.3, generator.random(300) < 0.7
    scores = np.clip(generator.normal(0.35 + 0.3 * present, 0.2), 0, 1)
    found, truth, said = (
        clinical.diagnostic(rows_of(scores, present, answered)),
        present[answered],
        scores[answered] > 0.5,
    )
    tn, fp, fn, tp = confusion_matrix(truth, said).ravel()
    assert list(found["confusion"].values()) == [
        tp,
        fn,
        (present & ~answered).sum(),
        fp,
        tn,
        (~present & ~answered).sum(),
    ]
    assert [found[name] for name in ("sensitivity", "specificity", "ppv", "npv", "auroc")] == pytest.approx(
        [
            recall_score(truth, said),
            recall_score(~truth, ~said),
            precision_score(truth, said),
            precision_score(~truth, ~said),
            roc_auc_score(present, scores),
        ]
    )
    assert found["sensitivity_interval"] == pytest.approx(tuple(binomtest(tp, tp + fn).proportion_ci(method="wilson")))
    threshold = np.sort(scores[~present])[-int(0.1 * (~present).sum()) - 1]
    assert found["sensitivity_at_specificity"] == pytest.approx(np.mean(scores[present] > threshold))


def test_repeated_patients_do_not_narrow_the_interval():
    generator = np.random.default_rng(1)
    present = np.arange(30) < 15
    scores = np.clip(generator.normal(0.4 + 0.2 * present, 0.2), 0, 1)
    once = clinical.ranking(rows_of(scores, present))
    again = clinical.ranking(rows_of(np.tile(scores, 10), np.tile(present, 10), groups=np.tile(np.arange(30), 10)))
    assert again["auroc_interval"][0] <= once["auroc_interval"][0]


@pytest.mark.parametrize("count", [24, 40, 200])
def test_a_reader_that_guesses_is_never_validated(config, count):
    for seed in range(100):
        readings = readings_of(np.random.default_rng(seed).random(count), np.arange(count) % 2 == 0)
        verdict = judge(readings, figures(readings, 0.9, seed), config.min_auroc)
        local, _ = local_record(Guesser(), "q", readings, verdict, "noise", ValidateOptions(config=config, seed=seed))
        assert local is None or (local.record.low < config.min_auroc and local.calibration is None)


def test_a_verdict_says_how_many_more_cases_it_needs():
    generator, present = np.random.default_rng(3), np.arange(40) % 2 == 0
    scores = np.clip(generator.normal(0.4 + 0.22 * present, 0.2), 0, 1)
    readings = readings_of(scores, present)
    verdict = judge(readings, figures(readings, 0.9, 0), 0.65)
    assert verdict.outcome == "undecided"
    times = 1 + -(-verdict.needed // 40)
    more = readings_of(np.tile(scores, times), np.tile(present, times))
    assert judge(more, figures(more, 0.9, 0), 0.65).outcome == "passes"


def test_no_patient_is_in_both_halves():
    first, second = halves(rows_of(np.zeros(90), np.arange(90) % 9 < 3, groups=np.arange(90) // 3), 0)
    assert not {row.group for row in first} & {row.group for row in second}
    assert [sum(row.gold == ["yes"] for row in half) for half in (first, second)] == [15, 15]


def test_an_adopted_model_is_validated_and_calibrated_until_that_is_undone(cli, labelled, model, ask, tmp_path):
    model.script, bright = brightness, {"images": [tmp_path / "1.png"]}
    code, out, _ = cli("validate", labelled(120), "--split", "all", "--out", "run", "--json")
    summary = json.loads(out)
    found = summary["readers"][PANEL]["nodules"]
    assert (code, found["verdict"], found["sensitivity"], found["worst_subgroup"][0]) == (0, "passes", 0, "site")
    assert any("Constant prediction" in warning for warning in summary["warnings"])
    page = Path("run/report.html").read_text()
    assert ("worst misses" in page, "ROC" in page, len(list(Path("run/traces").glob("*.html")))) == (True, True, 8)
    assert ask(case=bright).answers[0].answer == ["no"]

    cli("validate", "cases.jsonl", "--split", "all", "--adopt")
    result = ask(case=bright | {"questions": [QUESTION, "Are the lungs free of nodules?"]})
    assert [(a.leaning, a.validated, a.calibrated) for a in result.answers] == [
        (["yes"], True, True),
        (["no"], True, True),
    ]
    assert result.answers[0].record.cases == 60
    assert "nodule" in ask(question="Should we refer?", case=bright).impression.summary
    assert [(r["standing"], r["in_use"]) for r in json.loads(cli("records", "list", "--json")[1])] == [("passed", True)]

    model.revision = "2"
    assert not ask(case=bright).answers[0].validated
    assert not json.loads(cli("records", "list", "--json")[1])[0]["in_use"]
    model.revision = "1"
    assert cli("records", "remove", "panel")[0] == 0
    assert not ask(case=bright).answers[0].validated


def test_a_probe_that_fails_locally_stops_answering(config, labelled, ask, tmp_path):
    curbside.fit_probes(labelled(64), name="ours", config=config)
    failed = {"panel": ["scripted:SmolVLM-500M-Instruct"], "case": {"images": [tmp_path / "1.png"]}, "risk": 0.1}
    assert ask(**failed).answers[0].validated
    cases = curbside.read_cases(labelled(200))[64:]
    for number, case in enumerate(cases):
        case.questions[0].gold = ["yes" if number // 2 % 2 else "no"]
    run = curbside.validate(cases, ["ours"], adopt=True, config=config)
    assert run.summary["readers"]["ours"]["nodules"]["verdict"] == "fails"
    answer = ask(**failed).answers[0]
    assert (answer.status, "your data" in answer.reason) == ("abstained", True)


def test_a_damaged_record_is_named(cli, labelled, model, home, film):
    model.script = brightness
    cli("validate", labelled(120), "--split", "all", "--adopt")
    next((home / "records").glob("*.json")).write_text("{")
    code, _, err = cli("consult", film, "--question", QUESTION)
    assert (code, "damaged" in err) == (2, True)


def test_what_a_probe_was_fitted_on_is_named_and_left_out(config, labelled, tmp_path):
    data = labelled(64, patient_id=lambda n: "shared" if n in (0, 6) else f"p{n}")
    detailed = Image.fromarray(np.random.default_rng(0).integers(150, 240, (20, 20), dtype=np.uint8)).resize((96, 96))
    detailed.save(tmp_path / "1.png")
    detailed.resize((80, 80)).save(tmp_path / "7.png", "JPEG")
    fitted = curbside.fit_probes(data, name="ours", config=config)
    assert sum("Leakage" in warning for warning in fitted.summary["warnings"]) == 2
    run = curbside.evaluate(data, "probe", split="all", config=config)
    assert run.summary["cases"] == 14
    assert "48 by the same image, 1 by the same patient, 1 by a near copy" in " ".join(run.summary["warnings"])
    for measure in (curbside.evaluate, curbside.validate):
        with pytest.raises(curbside.InputError, match="Nothing is left"):
            measure(data, ["probe" if measure is curbside.evaluate else "ours"], split="train", config=config)


def test_twelve_images_do_not_calibrate_a_probe(cli, labelled, ask, home, tmp_path):
    code, out, _ = cli("probe", "fit", labelled(12), "--split", "all", "--dry-run")
    assert (code, "Too few cases" in out, (home / "probes").exists()) == (0, True, False)
    cli("probe", "fit", "cases.jsonl", "--split", "all")
    (answer,) = ask(case={"images": [tmp_path / "1.png"]}).answers
    assert (answer.calibrated, answer.validated) == (False, False)


def test_a_column_that_gives_the_label_away_is_named(config, labelled, sighted):
    data = labelled(60, metadata=lambda n: {"view": "AP" if n % 2 and n % 9 else "PA"})
    assert any(
        "'view' alone predicts" in warning
        for warning in curbside.evaluate(data, "vote", config=config).summary["warnings"]
    )


def test_eval_takes_a_users_own_agent_and_gives_clinical_measures(config, labelled):
    run = curbside.evaluate(labelled(8), [lambda case: "yes"], split="all", config=config)
    (arm,) = run.summary["arms"].values()
    assert [arm["clinical"][QUESTION][name] for name in ("sensitivity", "specificity", "ppv", "npv")] == [
        1,
        0,
        0.5,
        None,
    ]


def test_look_alikes_are_other_patients_shown_on_request_and_purged(cli, labelled, ask, home, tmp_path):
    data = labelled(8, patient_id=lambda n: f"p{n // 2}")
    assert cli("atlas", "add", data, "--name", "ours")[0] == 0
    case = {"images": [tmp_path / "1.png"], "id": "today"}
    assert not ask(case=case).look_alikes
    shown = ask(case=case | {"patient_id": "p3"}, look_alikes=5).look_alikes
    assert sorted(int(alike.case_id[1]) // 2 for alike in shown) == [1, 2]
    assert all(alike.labels[0].endswith("lung nodule or mass") for alike in shown)
    cli("consult", tmp_path / "1.png", "--look-alikes", 2, "--report", "r.html")
    assert Path("r.html").read_text().count("data:image/jpeg") == 3

    cli("traces", "purge", "--case", "today")
    assert len(list((home / "images").glob("*.png"))) == 8
    cli("traces", "purge", "--case", "p2")
    assert json.loads(cli("atlas", "list", "--json")[1])[0]["images"] == len(list((home / "images").glob("*.png"))) == 6
    cli("atlas", "remove", "ours")
    assert len(list((home / "images").glob("*.png"))) == 1, "the image that was consulted on stays with its trace"
    cli("traces", "purge", "--all")
    assert not list((home / "images").glob("*.png"))


def test_an_operating_point_is_costed_and_adopted(cli, labelled, model, ask):
    model.script = brightness
    options = ["--split", "all", "--sensitivity", "0.85", "--prevalence", "0.1"]
    code, out, _ = cli("validate", labelled(120), *options, "--adopt", "--json")
    rows = json.loads(out)["readers"][PANEL]["nodules"]["operating_points"]
    (chosen,) = (row for row in rows if row["chosen"])
    assert (code, [row["sensitivity"] for row in rows]) == (0, [0.8, 0.85, 0.9, 0.95, 0.98, 0.99])
    assert chosen["missed_in_1000"] == pytest.approx(100 * (1 - chosen["sensitivity_reached"]))
    assert chosen["set_aside"] == pytest.approx(0.9 + chosen["missed_in_1000"] / 1000)
    assert (rows[-1]["threshold"], rows[-1]["set_aside"]) == (0, 0)  # 30 patients cannot promise 99%
    point = ask().impression.operating_point
    assert (point.threshold, point.sensitivity) == (pytest.approx(chosen["threshold"]), 0.85)
    assert "missed in 1,000" in cli("validate", "cases.jsonl", *options)[1]
    assert cli("validate", "cases.jsonl", "--sensitivity", "95")[0] == 2


def test_reversed_labels_are_called_so_and_never_adopted(config, labelled, model, home):
    model.script = brightness
    data = labelled(60, questions=lambda n: [{"text": QUESTION, "gold": ["no" if n % 2 else "yes"]}])
    run = curbside.validate(data, split="all", adopt=True, config=config)
    found = run.summary["readers"][PANEL]["nodules"]
    assert (found["auroc"], found["verdict"], found["adopted"]) == (0, "undecided", False)
    assert "The labels look reversed" in run.document.verdicts[0]
    assert not list(home.glob("records/*"))


def test_a_corrupt_image_is_named_and_the_rest_are_measured(config, labelled, model, tmp_path):
    model.script, data = brightness, labelled(60)
    (tmp_path / "17.png").write_bytes(b"not an image")
    run = curbside.validate(data, split="all", config=config)
    found = run.summary["readers"][PANEL]["nodules"]
    assert (found["verdict"], found["failed"]) == ("passes", 1)
    assert sum("17.png" in warning for warning in run.summary["warnings"]) == 1


def test_spellings_of_one_name_are_one_subgroup(config, labelled, sighted):
    sites = ["North", "North", "NORTH", " north ", "Jos\u00e9", "Jos\u00e9", "JOSE\u0301", None]
    data = labelled(16, metadata=lambda n: {"site": sites[n % 8]})
    validated = curbside.validate(data, config=config).summary["readers"][PANEL]["nodules"]["subgroups"]
    evaluated = curbside.evaluate(data, "vote", by=["site"], config=config).summary["arms"]["vote"]["by"]
    for found in (validated, evaluated):
        assert {name: part["n"] for name, part in found["site"].items()} == {"(blank)": 2, "Jos\u00e9": 6, "North": 8}


def test_a_reader_whose_scores_are_all_alike_sets_nothing_aside(config, labelled, model):
    model.script = lambda ask, picture: 0.5
    run = curbside.validate(labelled(60), split="all", sensitivity=0.9, config=config)
    points = run.summary["readers"][PANEL]["nodules"]["operating_points"]
    assert {(point["set_aside"], 0 <= point["threshold"] <= 0.5) for point in points} == {(0, True)}
