"""A fracture reader, from a user's two tables to a consult, on films whose fracture is a bright square."""

from pathlib import Path

import pytest

import curbside
from curbside.cases.images import read_image
from curbside.datasets import load_dataset
from curbside.datasets.boxes import with_boxes
from curbside.datasets.dataset import group_of
from curbside.probing.store import ProbeStore
from tests import dicoms
from tests.probing.test_attention import BOXES, draw, tokens

LABELS = curbside.Labels({"hurt": "fracture"}, region="limb", group="ward")
CAVEAT = "film cannot exclude a scaphoid or hip fracture"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limbs")
    for n in range(80):
        draw(n, *["effusion"] * (n % 2)).save(folder / f"{n}.png")
    (folder / "films.csv").write_text("image,hurt,ward\n" + "".join(f"{n}.png,{n % 2},{n // 2}\n" for n in range(80)))
    (folder / "boxes.csv").write_text("image,x,y,w,h\n" + "".join(f"{n},16,80,32,32\n" for n in range(1, 80, 2)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("curbside.models.encoders.patch_tokens", tokens)
        patch.setattr("curbside.probing.features.locate", lambda name: curbside.models.hub.Snapshot(Path(), "1"))
        config = curbside.Config(home=folder / "home", probes={"shipped": False})
        how = {"labels": LABELS, "boxes": folder / "boxes.csv", "framing": "stretched-film"}
        curbside.fit_probes(folder / "films.csv", features=["patches"], name="bones", config=config, **how)
    probe = ProbeStore(config).get("bones")
    probe.arrays["held_out/0/logits"] = probe.arrays["held_out/0/logits"] / 4  # perfect examples give extreme limits
    probe.arrays["gate/image/limit"] = probe.arrays["gate/image/limit"] * 3
    probe.save(folder / "probes")
    return folder


@pytest.fixture
def consult(folder, config, small_encoders, monkeypatch):
    monkeypatch.setattr("curbside.models.encoders.patch_tokens", tokens)
    changes = {
        "probes": {"shipped": False, "folders": [folder / "probes"]},
        "panel": ["scripted:SmolVLM-500M-Instruct"],
    }

    def run(broken, *questions, **case):
        case = {"images": [draw(500, *["effusion"] * broken)], "region": "limb", "questions": list(questions)} | case
        return curbside.consult(case, config.changed(**changes))

    return run


@pytest.mark.parametrize(
    "table",
    [
        "image,left,top,right,bottom\n1.png,0.125,0.625,0.375,0.875",
        "file,x_min,y_min,x_max,y_max\n1.png,16,80,48,112",
        "image_id,x,y,width,height\n1,0.125,0.625,0.25,0.25\nanother,0,0,1,1",
    ],
)
def test_boxes_in_any_layout_and_groups_that_stay_whole(folder, tmp_path, table):
    (tmp_path / "boxes.csv").write_text(table)
    cases = with_boxes(load_dataset(folder / "films.csv", labels=LABELS), tmp_path / "boxes.csv").cases
    assert [case.questions[0].metadata.get("boxes") for case in cases[:2]] == [None, [BOXES["effusion"]]]
    assert group_of(cases[0]) == group_of(cases[1]) != group_of(cases[2])


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ("image,x,y,w,h\nother.png,1,1,9,9", "none of its boxes is of an image"),
        ("image,x,y,w,h\n1.png,100,100,90,90", "runs outside its image"),
        ("image,x,y,w,h\n1.png,1,1,wide,9", "four numbers"),
        ("image,a,b,c,d\n1.png,1,1,9,9", "call its columns"),
    ],
)
def test_a_bad_table_of_boxes_is_refused(folder, tmp_path, table, error):
    (tmp_path / "boxes.csv").write_text(table)
    with pytest.raises(curbside.InputError, match=error):
        with_boxes(load_dataset(folder / "films.csv", labels=LABELS), tmp_path / "boxes.csv")


@pytest.mark.parametrize("region", ["limb", "wrist", "hip"])
def test_a_fracture_has_a_map_a_next_step_and_none_of_the_chests_words(consult, region):
    result = consult(True, region=region)
    (answer,), brief = result.answers, result.impression
    (x, y), shown = answer.regions[0].peak, f"{result.draft} {brief.ask} {result.warnings} {answer.explanation}"
    assert (answer.answer, answer.validated, 0.125 < x < 0.375, 0.625 < y < 0.875) == (["yes"], True, True, True)
    assert (brief.conclusion, brief.urgency, "circulation" in brief.next_step) == ("finding", "review", True)
    assert not [word for word in ("chest", "zone", "lung", "breath") if word in shown]


@pytest.mark.parametrize("history", ["", "Wrist pain after a fall.", "Feels well, no injury."])
def test_a_limb_is_never_routine_and_its_no_has_the_caveat(consult, history):
    result = consult(False, history=history)
    assert (result.impression.conclusion, result.impression.urgency) == ("nothing seen", "review")
    assert (CAVEAT in result.impression.summary, CAVEAT in result.draft) == (True, True)
    assert result.answers[0].answer == [] or CAVEAT in result.answers[0].safety_net


def test_the_words_for_a_fracture(consult):
    plain = [
        "Is it broken?",
        "Is there a break?",
        "Any #?",
        "Any fx?",
        "Is the wrist fractured?",
        "Is there a broken bone?",
    ]
    assert [answer.answer for answer in consult(True, *plain).answers] == [["yes"]] * len(plain)
    assert [answer.answer for answer in consult(False, *plain).answers] == [["no"]] * len(plain)


def test_what_a_film_cannot_exclude_gets_no_reassurance(consult):
    asked = ["Is there a scaphoid fracture?", "Is the hip broken?", "Is this X-ray normal?", "Can I reassure her?"]
    assert [answer.answer for answer in consult(False, *asked).answers] == [[]] * len(asked)
    assert consult(True, "Is this X-ray normal?").answers[0].answer == ["no"]


@pytest.mark.parametrize("note", ["No fracture.", "Radiologist: no # seen.", "The registrar says there is no break."])
def test_a_note_that_denies_the_fracture_is_a_conflict(consult, note):
    (answer,) = consult(True, history=note).answers
    assert (answer.answer, answer.conflict) == (["yes"], True)


def test_a_report_of_a_wrist_belongs_to_a_limb_and_not_to_a_leg(consult):
    priors = [{"title": "X-ray left wrist", "text": "No fracture.", "date": "2020-01-01"}]
    assert [consult(True, priors=priors, region=region).priors[0].used for region in ("limb", "leg")] == [True, False]


def test_it_is_not_asked_of_a_chest_or_a_spine(consult):
    for region in ("chest", "spine"):
        result = consult(True, {"id": "fracture"}, "Is there a rib fracture?", region=region)
        assert [(answer.answer, answer.probes) for answer in result.answers] == [([], [])] * 2
        assert "scaphoid" not in result.draft


@pytest.mark.parametrize(
    ("part", "modality", "region"),
    [("ANKLE", "DX", "leg"), ("EXTREMITY", "CR", "limb"), ("PELVIS", "DX", "leg"), ("PELVIS", "CT", "abdomen")],
)
def test_a_header_names_a_limb(tmp_path, part, modality, region):
    assert read_image(dicoms.save(tmp_path / "a.dcm", BodyPartExamined=part, Modality=modality)).info.region == region
