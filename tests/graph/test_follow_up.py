import json

import pytest

import curbside
from curbside import InputError
from curbside.tracing import TraceStore
from tests.scripted import FOR_THE_PANEL


def test_a_follow_up_on_the_same_finding_keeps_the_readers_answer(ask, model, config):
    first = ask("A cough.")
    again = curbside.follow_up(first, "Is there a spot on the lung?", config=config)
    assert [(a.question_id, a.answer) for a in again.answers] == [("q2", ["yes"]), ("q1", ["yes"])]
    assert {(a.confidence_source, a.confidence) for a in again.answers} == {
        ("probe chest", first.answers[0].confidence)
    }
    assert (again.history, again.follows, model.calls) == ("A cough.", first.trace_id, [])


@pytest.mark.panel_only
def test_a_follow_up_reads_only_what_is_new(ask, model, config):
    first = ask("A cough.", case={"region": "chest"}, reflection=False)
    settings = config.changed(reflection=False)
    model.calls.clear()
    again = curbside.follow_up(first, "Is there a spot on the lung?", config=settings)
    assert [(a.question_id, a.answer) for a in again.answers] == [("q2", ["yes"]), ("q1", ["yes"])]
    assert (again.history, again.follows) == ("A cough.", first.trace_id)
    assert not [asked for _, asked in model.calls if not asked.context]
    curbside.follow_up(again, "Is the heart enlarged?", config=settings)
    assert [asked.question for _, asked in model.calls if not asked.context] == ["Is the heart enlarged?"]


def test_other_settings_read_the_image_again(ask, model, config):
    first = ask(question=FOR_THE_PANEL)
    model.script, model.revision = lambda asked, picture: 0.1, "2"
    again = [curbside.follow_up(first, "Any nodules?", config=each) for each in (config, config.changed(cap=0.2))]
    assert [result.answer_to("q1").leaning for result in again] == [["yes"], ["no"]]


@pytest.mark.panel_only
def test_a_warning_sign_in_an_earlier_question_still_counts(ask, model, config):
    model.script = lambda asked, picture: 0.02
    first = ask(question="Given that he is coughing up blood, is there a nodule?", case={"region": "chest"})
    assert curbside.follow_up(first, "Is there pneumonia?", config=config).answers[0].status == "abstained"


def test_a_warning_sign_in_an_earlier_question_is_shown_again(ask, config):
    first = ask(question="Given that he is coughing up blood, is there a nodule?")
    again = curbside.follow_up(first, "Is there pneumonia?", config=config)
    assert ["coughing up blood" in flag.quote for flag in again.red_flags + again.emergency_signs] == [True]


def test_a_denial_in_the_history_does_not_reach_into_a_question(ask):
    history = "Seen in clinic today for a routine visit and denies fever, night sweats, chest pain"
    result = ask(history, question="coughing up blood, is there a nodule?", case={"region": "chest"})
    assert [flag.quote for flag in result.red_flags + result.emergency_signs] == ["coughing up blood."]


def test_on_the_command_line(cli, film, config):
    cli("consult", film, "--question", "Is there a mass?")
    assert json.loads(cli("follow-up", "last", "Which side?", "--options", "left,right", "--json")[1])["answers"][0][
        "leaning"
    ] == ["left"]
    assert cli("follow-up", "last", "Is", "it", "big?")[0] == 2
    with pytest.raises(InputError, match="at least one"):
        curbside.follow_up("last", config=config)


@pytest.mark.parametrize(
    ("text", "questions", "told"),
    [
        ("Describe what you see.", ["Describe what you see."], ""),
        ("please explain your reasoning", ["please explain your reasoning"], ""),
        ("Describe what you see. Is there a mass?", ["Is there a mass?", "Describe what you see."], ""),
        ("Why? Tell me more. List the differentials.", ["Why?", "Tell me more.", "List the differentials."], ""),
        ("He now has a fever. Describe what you see.", ["Describe what you see."], "He now has a fever."),
        ("Comment on the heart size, he is breathless.", ["Comment on the heart size"], "he is breathless."),
        ("List of drugs: warfarin. Is there a mass?", ["Is there a mass?"], "List of drugs: warfarin."),
        ("Tell me it was reported clear. Is there a mass?", ["Is there a mass?"], "Tell me it was reported clear."),
    ],
)
def test_a_request_stays_a_question_and_a_statement_joins_the_history(ask, config, text, questions, told):
    again = curbside.follow_up(ask("A cough.", case={"region": "chest"}), text, config=config)
    assert [answer.question for answer in again.answers[:-1]] == questions
    assert again.history == f"A cough.\n{told}".strip()


@pytest.mark.parametrize(
    "text",
    [
        "Explain why he has crushing chest pain. Is there a mass?",
        "Describe what you see, given his crushing chest pain.",
        "Look again at the film, crushing chest pain now.",
        "He now has crushing chest pain.",
    ],
)
def test_a_warning_sign_in_a_request_counts(ask, config, text):
    assert curbside.follow_up(ask(case={"region": "chest"}), text, config=config).impression.urgency == "emergency"


def test_a_follow_up_holds_the_earlier_result_and_reads_no_sign_in_it(ask, model, config, home):
    first = ask("He is coughing up blood.", case={"region": "chest"})
    model.calls.clear()
    again = curbside.follow_up(first, "Is the heart enlarged?", config=config)
    runs = {run["name"]: run for run in TraceStore(home).runs(again.trace_id)}
    earlier = runs["reasoning"]["inputs"]["notes"]["earlier"]
    assert first.impression.summary in earlier and first.impression.next_step in earlier
    assert "Question: Are there nodules in the lungs?\nAnswer: yes" in earlier
    assert (again.history, again.red_flags) == (first.history, first.red_flags)
    assert "Next step" not in repr([runs["image_analysis"]["inputs"], model.calls])
