"""An attention probe, from `probe fit` to a consult, on films whose findings are bright squares."""

import json
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageOps

import curbside
from curbside.cases.pixels import Picture
from curbside.fitting.rebuilding.gist import fit_child, fit_flaws
from curbside.probing.card import Population
from curbside.probing.framing import content_box, framed, jitter, patches_in
from curbside.probing.gist import looks_like_a_child, moved_by_a_flaw
from curbside.probing.regions import regions_of
from curbside.probing.store import ProbeStore

EFFUSION, NODULES = "Is there a pleural effusion?", "Are there nodules in the lungs?"
BOXES = {"effusion": [0.125, 0.625, 0.375, 0.875], "nodules": [0.625, 0.125, 0.875, 0.375]}


def draw(seed, *findings):
    coarse = np.random.default_rng(seed).integers(20, 140, (16, 16), dtype=np.uint8)
    for left, top, right, bottom in (np.multiply(BOXES[name], 16).astype(int) for name in findings):
        coarse[top:bottom, left:right] = 250
    return Image.fromarray(coarse).resize((128, 128), Image.Resampling.NEAREST)


def tokens(name, device, square):
    blocks = np.asarray(square.convert("L").resize((16, 16), Image.Resampling.BOX), np.float32) / 255
    patches = np.sort(blocks.reshape(8, 2, 8, 2).transpose(0, 2, 1, 3).reshape(64, 4))
    bright, upper = patches.min(1) > 0.85, np.arange(64) < 32
    patches = np.c_[patches, bright & upper, bright & ~upper]
    return np.r_[patches.std(0, keepdims=True), patches].astype(np.float16)


def as_dicom(image, path, **header):
    data = pydicom.Dataset()
    data.set_pixel_data(np.asarray(image), "MONOCHROME2", 8)
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.ComputedRadiographyImageStorage, pydicom.uid.generate_uid()
    data.update({"Modality": "CR", "BodyPartExamined": "CHEST"} | header)
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.fixture(scope="module")
def probe_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attention")
    lines = []
    for n in range(160):
        findings = [name for bit, name in enumerate(BOXES) if n >> bit & 1]
        draw(n, *findings).save(folder / f"{n}.png")
        questions = [
            {"id": name, "gold": [name in findings], "metadata": {"boxes": [box]} if name in findings else {}}
            for name, box in BOXES.items()
        ]
        lines.append(json.dumps({"id": n, "region": "chest", "images": [f"{n}.png"], "questions": questions}))
    (folder / "cases.jsonl").write_text("\n".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("curbside.models.encoders.patch_tokens", tokens)
        patch.setattr("curbside.probing.features.locate", lambda name: curbside.models.hub.Snapshot(Path(), "1"))
        config = curbside.Config(home=folder / "home", probes={"shipped": False})
        curbside.fit_probes(folder / "cases.jsonl", features=["patches"], name="squares", config=config)
    probe = ProbeStore(config).get("squares")
    probe.card.attention.population = Population(modalities=["CR"], views=["PA"], regions=["chest"], children=False)
    # Thresholds from perfectly separated examples would sit at the extremes, where one answer in twenty is withheld.
    for index in range(2):
        probe.arrays[f"held_out/{index}/logits"] = probe.arrays[f"held_out/{index}/logits"] / 4
    probe.arrays["gate/image/limit"] = probe.arrays["gate/image/limit"] * 3
    probe.save(folder / "probes")
    return folder / "probes"


@pytest.fixture
def consult(probe_folder, config, small_encoders, monkeypatch, tmp_path):
    monkeypatch.setattr("curbside.models.encoders.patch_tokens", tokens)

    def run(images, history="", questions=(EFFUSION,), priors=(), **changes):
        files = []
        for number, image in enumerate(images if isinstance(images, list) else [images]):
            files.append(image if isinstance(image, Path) else tmp_path / f"film-{number}.png")
            if not isinstance(image, Path):
                image.save(files[-1])
        panel = ["scripted:SmolVLM-500M-Instruct"]
        settings = config.changed(probes={"shipped": False, "folders": [probe_folder]}, panel=panel, **changes)
        case = {
            "images": files,
            "region": "chest",
            "history": history,
            "questions": list(questions),
            "priors": list(priors),
        }
        return curbside.consult(case, settings)

    return run


def test_many_findings_from_one_pass_each_with_its_place(consult):
    result = consult(draw(500, "effusion"), questions=[EFFUSION, NODULES])
    effusion, nodules = result.answers
    assert (effusion.answer, nodules.answer, effusion.validated) == (["yes"], ["no"], True)
    (x, y), zone = effusion.regions[0].peak, effusion.regions[0].zone
    assert (0.125 < x < 0.375, 0.625 < y < 0.875, zone) == (True, True, "right lower zone")
    assert "pleural effusion (over 99%, right lower zone)" in result.impression.summary
    assert [mark.finding for mark in result.impression.marks] == ["pleural effusion"]


def test_a_question_on_two_findings_gives_the_read_of_each(consult):
    (answer,) = consult(draw(500, "effusion"), questions=["Is there an effusion or a nodule?"]).answers
    assert answer.answer == ["yes"]
    assert "puts pleural effusion at 0.9" in answer.explanation.replace("at 1.0", "at 0.9")
    assert "puts lung nodule or mass at 0.0" in answer.explanation


def test_regions_are_in_the_frame_of_the_image_as_shown(consult, tmp_path):
    bordered = ImageOps.expand(draw(500, "effusion"), (128, 0, 0, 0), fill=0)
    assert 0.56 < consult(bordered).answers[0].regions[0].peak[0] < 0.69
    flipped = as_dicom(ImageOps.mirror(draw(500, "effusion")), tmp_path / "m.dcm", PatientOrientation=["R", "F"])
    region = consult(flipped).answers[0].regions[0]
    assert (region.peak[0] > 0.6, region.zone) == (True, "right lower zone")


def test_the_second_read_checks_what_was_not_asked(consult):
    result = consult(draw(501, "effusion", "nodules"), "No pleural effusion. No pneumothorax.", ["Should we admit?"])
    assert [d.model_dump() for d in result.discrepancies] == [
        {"finding": "effusion", "quote": "No pleural effusion.", "text_says": "no", "image_says": "yes"}
    ]
    assert [omission.finding for omission in result.omissions] == ["nodules"]
    assert ("pneumothorax", "cannot tell") in [(s.finding, s.image_says) for s in result.statements]
    assert not consult(draw(501, "effusion"), "There is a pleural effusion.").discrepancies
    assert not consult(draw(501), "A small effusion cannot be excluded.").discrepancies


@pytest.mark.parametrize(
    ("note", "queried"),
    [
        ("There is a left pleural effusion.", True),
        ("Lt. effusion, moderate.", True),
        ("Right-sided PICC with a moderate left pleural effusion.", True),
        ("Left effusion, none on the right.", True),
        ("Status post left mastectomy with small pleural effusion.", False),
        ("There is a right pleural effusion.", False),
        ("There is a pleural effusion.", False),
        ("Bilateral effusions, larger on the left.", False),
        ("Left effusion. There is also a right effusion.", False),
    ],
)
def test_a_note_that_gives_the_other_side_is_queried(consult, note, queried):
    summary = consult(draw(501, "effusion"), note).impression.summary
    assert ("Check the side of the pleural effusion: the note says left" in summary) == queried


def test_a_denial_on_the_other_side_is_no_discrepancy_but_leaves_the_finding_out(consult):
    result = consult(draw(501, "effusion"), "No left pleural effusion.")
    assert (result.discrepancies, [omission.finding for omission in result.omissions]) == ([], ["effusion"])
    assert consult(draw(501, "effusion"), "No right pleural effusion.").discrepancies


@pytest.mark.parametrize(
    "question",
    [
        "Any effusion or pneumomediastinum?",
        "Any fracture, nodule or effusion?",
        "Any effusion, rib fracture?",
        "Any effusion or free air?",
    ],
)
def test_a_no_does_not_speak_for_what_no_reader_knows(consult, question):
    (answer,) = consult(draw(502), questions=[question]).answers
    assert (answer.answer, "goes beyond" in answer.reason) == ([], True)
    assert consult(draw(500, "effusion"), questions=[question]).answers[0].answer == ["yes"]


@pytest.mark.parametrize("question", ["Is there an effusion and a nodule?", "Is there an effusion without nodules?"])
def test_findings_that_one_answer_cannot_speak_for_are_each_given(consult, question):
    (answer,) = consult(draw(500, "effusion"), questions=[question]).answers
    assert (answer.status, answer.findings) == ("abstained", ["effusion", "nodules"])


@pytest.mark.parametrize(
    "clause", ["even though he coughs up blood", "if he has lost 8 kg", "in a man with haemoptysis"]
)
def test_a_red_flag_inside_a_question_withholds_a_no(consult, clause):
    result = consult(draw(502), questions=[f"Is there an effusion {clause}?"])
    assert (result.answers[0].answer, bool(result.red_flags)) == ([], True)


def test_a_no_does_not_overrule_a_note_that_reports_the_finding(consult):
    result = consult(draw(502), "There is a pleural effusion.")
    assert (result.answers[0].status, result.discrepancies[0].image_says) == ("abstained", "no")


def test_two_dated_films_are_compared_and_never_averaged(consult, tmp_path):
    draw(503, "nodules").save(tmp_path / "old.png")
    questions = [
        NODULES,
        "Is the effusion new?",
        "Have the nodules gone?",
        "What has changed?",
        "Is the effusion bigger than before?",
    ]
    result = consult(
        draw(504, "effusion"), questions=questions, priors=[{"image": tmp_path / "old.png", "date": "2025-01-02"}]
    )
    assert {c.finding: c.change for c in result.changes} == {"effusion": "new", "nodules": "gone"}
    assert [a.answer for a in result.answers[:3]] == [["no"], ["yes"], ["yes"]]
    assert ("pleural effusion: new" in result.answers[3].answer, result.answers[4].status) == (True, "abstained")
    assert "old.png" not in json.dumps(curbside.tracing.TraceStore(tmp_path / "home").runs("last"))

    old = as_dicom(draw(503, "effusion"), tmp_path / "a.dcm", StudyDate="20240102")
    new = as_dicom(draw(504), tmp_path / "b.dcm", StudyDate="20250102")
    result = consult([old, new])
    assert (result.answers[0].answer, result.changes[0].change, len(result.images)) == (["no"], "gone", 1)
    with pytest.raises(curbside.InputError, match="later than"):
        consult(old, priors=[{"image": new}])


@pytest.mark.parametrize(
    "header",
    [
        {"Modality": "CT"},
        {"ViewPosition": "LL"},
        {"PatientAge": "004Y"},
        {"PatientBirthDate": "20230101", "StudyDate": "20250101"},
    ],
)
def test_it_declines_by_the_header(consult, tmp_path, header):
    (answer,) = consult(as_dicom(draw(505), tmp_path / "f.dcm", **header)).answers
    assert (answer.status, answer.validated, "the header gives" in answer.reason) == ("abstained", False, True)


def test_a_lateral_beside_a_frontal_is_left_out(consult, tmp_path):
    films = [
        as_dicom(draw(506, "effusion"), tmp_path / "l.dcm", ViewPosition="LL"),
        as_dicom(draw(507), tmp_path / "f.dcm"),
    ]
    result = consult(films)
    assert (result.answers[0].answer, result.answers[0].regions[0].image) == (["no"], 1)
    assert "left out an image" in result.warnings[0]


def test_a_strange_image_gets_a_leaning_and_no_answer(consult):
    stripes = Image.fromarray(
        np.tile(np.uint8([0] * 8 + [255] * 8), (128, 8)) // np.uint8(1 + np.arange(128)[:, None] // 64)
    )
    result = consult(stripes, allow_failed_readers=False)
    assert (result.answers[0].status, bool(result.answers[0].leaning)) == ("abstained", True)
    assert "declined" in result.impression.summary


def test_prevalence_moves_the_odds_and_not_the_answer_set(consult):
    usual, rare = (
        consult(draw(508, "effusion"), **changes).answers[0] for changes in ({}, {"prevalence": {"effusion": 0.1}})
    )
    odds = [answer.probabilities["yes"] / answer.probabilities["no"] for answer in (usual, rare)]
    assert (odds[0] / odds[1], rare.answer_set) == (pytest.approx(9, rel=1e-3), usual.answer_set)


def test_pixels_are_perturbed_only_when_asked(consult):
    assert not consult(draw(509, "effusion")).answers[0].trials
    trials = consult(draw(509, "effusion"), pixel_reflection=True).answers[0].trials
    assert [trial.name for trial in trials] == ["cropped", "in another contrast", "at another scale"]


def test_a_closer_look_is_centred_where_the_map_points():
    crop = Picture.of(draw(0, "effusion"), "PNG").closer(0.25, (0.25, 0.75))
    assert np.asarray(crop.image).min() == 250


def test_framing_undoes_borders_and_gamma():
    plain = draw(1, "nodules")
    other = ImageOps.expand(plain.point(lambda value: 255 * (value / 255) ** 0.7), (64, 0, 64, 0), fill=255)
    assert content_box(other) == (0.25, 0, 0.75, 1)
    first, second = (np.asarray(framed(Picture.of(image, "PNG"), "film"), float) for image in (plain, other))
    assert np.abs(first - second).mean() < 6


def test_boxes_move_with_the_image():
    moved = np.asarray(jitter(draw(1, "nodules").resize((256, 256)), "seed").reduce(8)).ravel() > 240
    inside = patches_in([BOXES["nodules"]], (0, 0, 1, 1), 32, "seed")
    assert inside[moved].all()
    assert inside.sum() < 2.5 * moved.sum()


def test_regions_are_strongest_first():
    weights = np.zeros((16, 16))
    weights[3, 12], weights[12, 3] = 0.8, 1
    assert [region.zone for region in regions_of(weights, (0, 0, 1, 1), chest=True)] == [
        "right lower zone",
        "left upper zone",
    ]


@pytest.mark.parametrize("probe_folder", [Path(__file__).parents[1] / "fixtures" / "format-2" / "probes"])
def test_a_stored_probe_of_format_2_still_answers(consult):
    result = consult(draw(500, "effusion"), questions=[EFFUSION, NODULES])
    assert [answer.answer for answer in result.answers] == [["yes"], ["no"]]


def test_a_child_younger_than_any_that_was_seen_is_told_from_adults():
    generator = np.random.default_rng(0)

    def gists(ages):
        return np.c_[np.log1p(np.minimum(ages, 25)), np.zeros((len(ages), 5))] + generator.normal(
            0, 0.1, (len(ages), 6)
        )

    ages = generator.integers(9, 80, 400)
    weights = fit_child(gists(ages), ages, 12, np.arange(400))
    assert [looks_like_a_child(weights, gist) for gist in gists(np.array([2, 4, 35, 70]))] == [True, True, False, False]


def test_a_flaw_is_told_and_taken_out_and_a_sound_film_is_left_alone():
    generator = np.random.default_rng(0)
    sound = generator.normal(size=(300, 1, 20))
    gists = np.concatenate([sound, sound + np.eye(20)[0] * 12], axis=1)
    outputs = gists[..., 1:3] - np.array([[0], [0.8]])
    weights = fit_flaws(gists[:200], outputs[:200])
    moved = [[moved_by_a_flaw(weights, gist) for gist in film] for film in gists[200:]]
    assert sum(first is not None for first, _ in moved) <= 8
    assert np.mean([second for _, second in moved]) < -0.5
