"""What would clear a patient is withheld beside any worry."""

import pytest

from curbside.reports import wording

DIAGNOSIS = "What is the most likely diagnosis?"


def benign(ask, picture):
    return "nevus" if ask.lettered else 0.02


@pytest.mark.panel_only
def test_a_film_is_not_normal_while_the_note_reports_a_finding(ask, model):
    model.script = lambda ask, picture: 0.02
    assert ask("", "Is the film normal?").answers[0].answer == ["yes"]
    result = ask("Draft: right pneumothorax.", "Is the film normal?")
    assert result.answers[0].status == "abstained"
    assert "abnormal" not in [row.id for row in result.impression.findings if row.read == "not seen"]
    assert "breathing now" in result.impression.next_step


def test_a_reported_tension_pneumothorax_is_an_emergency(ask):
    assert ask("Draft: large right pneumothorax with mediastinal shift.").impression.urgency == "emergency"


@pytest.mark.panel_only
def test_an_unvalidated_harmless_diagnosis_is_not_shown_beside_a_red_flag(ask, model):
    model.kind, model.script = "skin", benign
    calm = ask("", DIAGNOSIS, {"specialty": "dermatology"})
    assert calm.impression.differential[0].name == "nevus"
    result = ask("It bleeds and has doubled in size.", DIAGNOSIS, {"specialty": "dermatology"})
    assert "nevus" not in result.impression.model_dump_json()


def test_the_summary_names_every_emergency_sign_and_quotes_once(ask):
    history = "On chemo, temp 39.1, sats 86% on air, BP 82/50."
    summary = ask(history).impression.summary
    assert ("shock" in summary, "low oxygen" in summary, summary.count(history)) == (True, True, 1)


@pytest.mark.panel_only
def test_advice_in_a_prior_is_raised_and_credited_to_it(ask, model):
    model.script = lambda ask, picture: 0.02
    prior = {"title": "Chest X-ray", "text": "9 mm right upper lobe nodule, CT recommended."}
    result = ask("Feels well.", case={"priors": [prior]})
    assert "An earlier report (Chest X-ray, undated) has a red flag (further tests" in result.impression.summary


def test_a_question_on_what_to_do_shows_the_next_step(ask):
    result = ask("Sats 80% on air.", "What should I do next?")
    assert result.impression.next_step == wording.verdict(result.answers[0])


@pytest.mark.panel_only
def test_one_normal_organ_is_no_claim_that_the_film_is_normal(ask):
    assert not ask("Normal heart size.", "Is there any abnormality in this image?").answers[0].conflict
    assert ask("Normal film.", "Is there any abnormality in this image?").answers[0].conflict


@pytest.mark.parametrize(
    "question",
    [
        "Can we rule out a pneumothorax?",
        "A line was put in after this film. Is there a pneumothorax?",
        "This film is from last year. Does he have a pneumothorax now?",
    ],
)
@pytest.mark.panel_only
def test_a_clear_film_does_not_answer_for_what_it_cannot_show(ask, model, question):
    model.script = lambda ask, picture: 0.02
    assert ask("", "He is well. Is there a pneumothorax?").answers[0].answer == ["no"]
    answer = ask("", question).answers[0]
    assert (answer.status, "goes beyond" in answer.reason) == ("abstained", True)
