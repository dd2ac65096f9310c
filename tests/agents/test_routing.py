"""Which specialty and region read a case, and whether its patient is an adult."""

import pytest
from PIL import Image, ImageEnhance, ImageFilter

import curbside
from curbside.cases.images import read_image
from curbside.graph import Consultant
from curbside.text.hints import tells_of_an_adult
from tests import dicoms

CPU = {"profile": "cpu", "retrieval": False}
OTHER = "an arm, leg or spine on a scan"


def seeing(**chances):
    return dict.fromkeys(["skin", "chest", "head", "abdomen"], 0.0) | chances | {OTHER: 1 - sum(chances.values())}


@pytest.mark.parametrize(
    ("pixels", "history", "question", "region"),
    [
        (seeing(chest=0.6), "Fell on her wrist.", "What does it show?", "limb"),
        (seeing(chest=0.6), "", "Is it broken?", "limb"),
        (seeing(chest=0.99), "Fell on her wrist.", "Is it broken?", "chest"),
        (seeing(chest=0.6), "Breathless, with a swollen leg.", "Is there a pleural effusion?", "chest"),
        (seeing(head=0.6, skin=0.4), "A mole on the head.", "What is it?", "skin"),
        (seeing(chest=0.99), "Had a melanoma.", "What is it?", "chest"),
        (seeing(skin=0.6), "An itchy spot on the arm.", "What is it?", "skin"),
    ],
)
@pytest.mark.panel_only
def test_text_chooses_only_among_what_the_pixels_leave_open(ask, model, pixels, history, question, region):
    model.kind = pixels
    assert ask(history, question).region == region


@pytest.mark.panel_only
def test_a_question_of_dermatology_on_a_sure_chest_is_refused_and_stops_nothing(ask):
    (answer,) = ask(question={"id": "cancer"}).answers
    assert (answer.answer, answer.reason_code) == ([], "wrong_kind_of_image")


@pytest.mark.parametrize(
    ("history", "adult"),
    [
        ("42-year-old woman", True),
        ("34F, had a baby last week.", True),
        ("Cough. Age: 67. Her father died aged 50.", True),
        ("A 42-year-old mother of two.", True),
        ("Her 42-year-old mother has tuberculosis.", False),
        ("42-year-old mother says that he coughs.", False),
        ("A 42-year-old woman brings her son.", False),
        ("Father, aged 42, smokes.", False),
        ("Cough for 42 years.", False),
        ("Lives in a 40-year-old house.", False),
        ("Fever of 102F.", False),
        ("15-year-old boy.", False),
        ("Born to a 30-year-old woman. Now 6 months old.", False),
    ],
)
def test_only_the_patients_own_age_makes_an_adult(history, adult):
    assert tells_of_an_adult(history) is adult


def test_a_header_gives_the_age_and_outweighs_the_history(ask, tmp_path):
    grown, young = (dicoms.save(tmp_path / f"{age}.dcm", PatientAge=age) for age in ("042Y", "003Y"))
    assert read_image(grown).info.adult
    assert not ask("42-year-old woman.", case={"images": [young]}).images[0].adult


@pytest.mark.real
def test_an_adult_who_looks_like_a_child_is_read_once_her_age_is_told(data):
    film = data / "nih-cxr14" / "images" / "00020218_000.jpg"
    untold = curbside.consult({"images": [film]}, CPU)
    told = curbside.consult({"images": [film], "history": "42-year-old woman"}, CPU)
    later = curbside.follow_up(untold.trace_id, "She is a 42-year-old woman. Is there an effusion?", config=CPU)
    assert [result.impression.conclusion != "not read" for result in (untold, told, later)] == [False, True, True]


@pytest.mark.real
def test_a_poor_photo_of_skin_goes_to_dermatology(data):
    photo, consultant = Image.open(data / "pad-ufes-20/images/PAT_985_1856_397.png").convert("RGB"), Consultant(CPU)
    plain = photo.crop((0, 0, 75, 75)).resize((300, 300))
    for poor in (photo.filter(ImageFilter.GaussianBlur(6)), ImageEnhance.Brightness(photo).enhance(0.25), plain):
        case = {"images": [poor], "history": "A mole on the arm.", "questions": ["Is it cancer?"]}
        assert consultant.consult(case).specialty == "dermatology"


@pytest.mark.real
def test_a_limb_film_is_told_from_its_pixels(data):
    result = curbside.consult({"images": [data / "fracatlas/images/IMG0000019.jpg"]}, CPU)
    assert (result.region, [answer.question_id for answer in result.answers]) == ("limb", ["fracture"])
    assert "chest" not in result.draft


def test_a_sure_chest_that_is_called_a_wrist_is_refused(ask):
    result = ask(question="Is it broken?", case={"region": "wrist"})
    (answer,) = result.answers
    assert (answer.answer, answer.probabilities, result.impression.conclusion) == ([], {}, "not read")
    assert "looks like chest" in answer.reason
