"""Records, the impression and several images, through whole consults on the shipped readers or a scripted panel."""

import json
from pathlib import Path

import pytest
from PIL import Image
from pydicom.data import get_testdata_file

import curbside
from curbside import agents
from curbside.cases.evidence import Notes, Query, Reflection, Study
from curbside.models import Models
from curbside.readers import records
from curbside.specialties import Catalog
from curbside.text.wellness import tells_of_a_well_patient
from curbside.tools import Toolkit

SKIN = {"specialty": "dermatology"}
FAILED = "scripted:SmolVLM-500M-Instruct"


def test_the_cpu_panel_has_failed_every_clinical_question():
    shipped = json.loads(records.SHIPPED.read_text())
    panel = [member.model for member in curbside.Config(profile="cpu").panel]
    assert records.panel_name(panel) in shipped
    assert max(record["low"] for each in shipped.values() for record in each.values()) < 0.65


@pytest.mark.panel_only
def test_nobody_waits_for_a_leaning_that_cannot_be_shown(ask, config):
    backend = Models(config).get(FAILED).backend
    backend.calls.clear()
    result = ask(case={"region": "chest", "questions": ["Any nodule?", "Is there a rib fracture?"]}, panel=[FAILED])
    assert ([(a.reason_code, a.leaning) for a in result.answers], backend.calls) == ([("reader_failed", [])] * 2, [])
    assert ask(panel=[FAILED], whole_panel=True).answers[0].leaning == ["yes"]


@pytest.mark.panel_only
def test_a_failed_reader_gives_an_evaluation_its_leaning_and_says_what_would_help(ask):
    result = ask("The lungs are clear.", panel=[FAILED], hidden_leanings=True)
    (answer,) = result.answers
    assert (answer.status, answer.leaning, answer.conflict, answer.reflected) == ("abstained", ["yes"], False, False)
    assert "AUROC" in answer.reason
    assert "larger model" in answer.reason
    assert (result.impression.urgency, result.impression.differential) == ("review", [])
    allowed = ask(panel=[FAILED], allow_failed_readers=True).answers[0]
    assert (allowed.answer, allowed.validated) == (["yes"], False)


@pytest.mark.panel_only
def test_an_unmeasured_model_answers_and_a_failed_one_beside_it_has_no_vote(ask, model):
    model.script = lambda ask, picture: 0.05
    (answer,) = ask(panel=[FAILED, "scripted:a"]).answers
    assert (answer.answer, answer.validated, [vote.model for vote in answer.votes]) == (["no"], False, ["scripted:a"])
    assert "not validated" in answer.explanation


@pytest.mark.panel_only
def test_a_failed_panel_still_describes(ask, config):
    Models(config).get(FAILED).backend.kind = "skin"
    (answer,) = ask("It bleeds.", "What colour is it?", SKIN, panel=[FAILED]).answers
    assert (answer.intent, answer.status, answer.validated) == ("description", "answered", False)


@pytest.mark.panel_only
def test_every_wording_shares_one_read(ask, model):
    model.kind = "skin"
    result = ask(case=SKIN | {"questions": ["Is this cancer?", "Is this benign?", "Benign or malignant?"]})
    assert [answer.answer for answer in result.answers] == [["yes"], ["no"], ["malignant"]]
    assert result.answers[1].votes[0].answer == ["no"]
    assert not any("enign" in call.prompt for _, call in model.calls)


@pytest.mark.parametrize(
    ("history", "question", "expected"),
    [
        ("It bleeds.", "Does this need urgent referral?", ["yes"]),
        ("It bleeds.", "Can it wait?", ["no"]),
        ("It bleeds.", "Is this an emergency?", []),
        ("It itches.", "Does this need urgent referral?", []),
    ],
)
@pytest.mark.panel_only
def test_management_is_answered_by_the_impression_alone(ask, model, history, question, expected):
    model.kind, model.script = "skin", lambda ask, picture: None if ask.lettered else 0.01
    result = ask(history, question, SKIN)
    (answer,) = result.answers
    assert (answer.intent, answer.answer, answer.votes) == ("management", expected, [])
    assert result.impression.next_step in answer.explanation
    assert not any(question in call.prompt for _, call in model.calls)


@pytest.mark.panel_only
def test_a_finding_on_one_image_is_not_averaged_away(ask, model, make_image):
    images = [make_image(f"{n}.png", n) for n in range(3)]
    shown = Image.open(images[1]).tobytes()
    model.script = lambda ask, picture: 0.95 if picture.image.tobytes() == shown else 0.02
    assert ask(case={"images": images}).answers[0].answer == ["yes"]


@pytest.mark.panel_only
def test_images_of_different_kinds_are_never_read_together(ask, model, make_image, monkeypatch):
    images = [make_image(f"{n}.png", n) for n in range(2)]
    film, choose = Image.open(images[0]).tobytes(), model.choose

    def by_image(picture, asks):
        model.kind = "chest" if picture.image.tobytes() == film else "skin"
        model.script = lambda ask, picture: None if ask.lettered else 0.01 if model.kind == "chest" else 0.92
        return choose(picture, asks)

    monkeypatch.setattr(model, "choose", by_image)
    result = ask(question="Is this cancer?", case=SKIN | {"images": images})
    assert (result.answers[0].answer, result.answers[0].confidence) == (["yes"], 0.92)
    assert "Image 1 was not read: it looks like chest" in result.warnings[0]
    (answer,) = ask(question="Is this cancer?", case={"images": images}).answers
    assert (answer.leaning, "different kinds" in answer.reason) == ([], True)


@pytest.mark.panel_only
def test_two_questions_get_two_answers_and_a_comparison_none(ask):
    result = ask(question="Is the heart enlarged? Has it changed since last year?")
    assert [(a.question_id, a.intent, a.status) for a in result.answers] == [
        ("q1", "finding", "answered"),
        ("q1.2", "comparison", "abstained"),
    ]


@pytest.mark.panel_only
def test_a_bare_answer_in_a_note_follows_the_users_polarity(ask):
    assert not ask("The registrar said no.", "Is the heart a normal size?").answers[0].conflict
    assert ask("The registrar said yes.", "Is the heart a normal size?").answers[0].conflict


@pytest.mark.panel_only
def test_a_history_that_cannot_be_read_withholds_reassurance(ask, model):
    model.script = lambda ask, picture: 0.02
    (answer,) = ask("Tos con sangre desde hace dos meses y pérdida de peso.").answers
    assert (answer.status, "not in English" in answer.reason) == ("abstained", True)


def test_the_header_wins_over_the_panel(ask, model):
    model.script = lambda ask, picture: "MRI" if ask.lettered else 0.99
    case = {
        "images": [get_testdata_file("CT_small.dcm", download=False)],
        "questions": ["What modality?", "Is this an MRI?"],
    }
    assert [answer.answer for answer in ask(case=case).answers] == [["CT"], ["no"]]


def test_a_citation_is_about_what_was_read(ask, model, small_encoders):
    (citation,) = ask(question="Any effusion?", retrieval=True).answers[0].citations
    assert "effusion" in citation.quote
    model.script = lambda ask, picture: 0.05
    assert not ask(question="Any effusion?", retrieval=True).answers[0].citations


def test_literature_on_a_condition_in_the_history_moves_a_description(ask, model, small_encoders):
    model.kind, model.script = (
        "skin",
        lambda ask, picture: {"rough": 0.5, "smooth": 0.5} if "texture" in ask.question else None,
    )
    (answer,) = ask("Known psoriasis.", {"id": "texture"}, SKIN, retrieval=True, reflection=False).answers
    assert answer.probabilities["rough"] == pytest.approx(0.574, abs=1e-3)
    assert answer.citations


@pytest.mark.panel_only
def test_a_reader_is_one_file(config, film):
    folder = Path(curbside.__file__).parents[1] / "examples"
    assert len((folder / "own_reader.py").read_text().splitlines()) < 40
    settings = config.changed(readers=curbside.load_config(folder / "own_reader.toml").readers)
    (answer,) = curbside.consult({"images": [film], "questions": ["Is the heart a normal size?"]}, settings).answers
    assert ([vote.model for vote in answer.votes], answer.validated) == (["heart-width"], False)
    with pytest.raises(curbside.InputError, match="defines no Missing"):
        Toolkit(config.changed(readers=[f"{folder}/own_reader.py:Missing"]))


@pytest.mark.panel_only
def test_the_agents_still_work_one_question_at_a_time(config, film):
    tools, notes = Toolkit(config), Notes(history="The lungs are clear.")
    query = Query(id="q", text="Is there a lung mass?", options=["yes", "no"])
    study = Study(specialty="radiology", region="chest", images=[tools.add_image(film)], queries=[query])
    specialty, images = tools.catalog.get("radiology"), agents.read_images(tools, study)
    text = agents.read_context(tools.catalog, "radiology", "chest", [query], notes)
    integrated = agents.integrate(tools, study, notes, images, text, {})
    answer = agents.reason(config, specialty, study, query, images.reads["q"], text, integrated["q"], None)
    assert (integrated["q"].probabilities["yes"], answer.conflict, answer.status) == (0.9, True, "abstained")
    assert agents.reflect(tools, study, images, text, [answer])["q"].trials
    assert (
        "closer look"
        in agents.look_again(tools, study, images, integrated, {"q": Reflection(unused=["x"])})["q"].remarks[0]
    )


@pytest.mark.parametrize(
    ("case", "urgency"),
    [
        ({"history": "Hit by a car. Sats 80%, pulse 140."}, "emergency"),
        ({"priors": [{"title": "Ultrasound of the thigh", "text": "Biopsy confirmed carcinoma."}]}, "review"),
        ({"questions": ["Is there a mass in this man with haemoptysis?"]}, "review"),
    ],
)
@pytest.mark.panel_only
def test_a_warning_sign_counts_wherever_it_is_written(ask, model, case, urgency):
    model.script = lambda ask, picture: 0.02
    result = ask(case=case)
    assert (result.impression.urgency, result.answers[0].status) == (urgency, "abstained")
    assert result.red_flags or result.emergency_signs


def test_someones_reading_of_the_film_is_no_fact(ask, model):
    result = ask("Our radiologist reads this film as heart failure.", "Is there a rib fracture?", reflection=False)
    assert not result.history_form
    assert not any("Patient history" in call.prompt for _, call in model.calls)


@pytest.mark.panel_only
def test_an_emergency_told_inside_any_question_counts(ask, model):
    model.kind = "skin"
    result = ask(question="I took an overdose tonight, can this spot wait?", case=SKIN)
    assert result.impression.urgency == "emergency"


@pytest.mark.panel_only
def test_an_explanation_names_the_finding_and_not_a_yes_that_could_be_misread(ask, model):
    model.kind = "skin"
    (answer,) = ask(question="Is the risk of cancer low?", case=SKIN).answers
    assert ("puts skin cancer at 0.90" in answer.explanation, "yes (" in answer.explanation) == (True, False)


@pytest.mark.parametrize(
    ("history", "question", "case", "expected"),
    [
        ("It bled twice.", "Does it bleed?", SKIN, "yes"),
        ("No pain.", "Is it painful?", SKIN, "no"),
        ("Smoker, 40 pack years.", "Does she smoke?", {}, "yes"),
    ],
)
@pytest.mark.panel_only
def test_a_question_on_one_line_of_the_form_is_answered_from_it(ask, model, history, question, case, expected):
    model.kind = "skin" if case else "chest"
    (answer,) = ask(history, question, case).answers
    assert (answer.intent, answer.answer) == ("history", [expected])


@pytest.mark.panel_only
def test_the_summary_shows_the_read_and_that_it_does_not_explain_a_sign(ask, model):
    model.script = lambda asked, picture: 0.02
    summary = ask("Coughing up blood for weeks.", case={"region": "chest"}).impression.summary
    assert (summary.startswith("Nothing was seen"), "does not explain" in summary) == (True, True)


@pytest.mark.parametrize(
    ("history", "specialty", "well"),
    [
        ("45F, pre-employment check. Feels well.", "radiology", True),
        ("No cough or fever. Never smoked.", "radiology", True),
        ("Chest pain since yesterday.", "radiology", False),
        ("No fever. Hip replacement ten days ago.", "radiology", False),
        ("45F.", "radiology", False),
        ("A mole on the back since childhood. It has not changed, and does not itch.", "dermatology", True),
        ("A mole on the back. It itches.", "dermatology", False),
    ],
)
def test_only_a_history_that_is_wholly_understood_agrees_to_a_reassurance(history, specialty, well):
    text = agents.read_context(Catalog(), specialty, None, [], Notes(history=history))
    assert tells_of_a_well_patient(text.history, text.form, Catalog().get(specialty)) == well


@pytest.mark.panel_only
def test_a_photo_in_colour_is_never_sent_to_radiology_on_the_panels_guess(ask, config, film, tmp_path):
    grey, Models(config).get(FAILED).backend.kind = Image.open(film), "head"
    Image.merge("RGB", [grey, grey.point(lambda v: v * 0.6), grey.point(lambda v: v * 0.5)]).save(tmp_path / "p.png")
    assert (
        ask(question="What is this?", case={"images": [tmp_path / "p.png"]}, panel=[FAILED]).specialty == "dermatology"
    )
