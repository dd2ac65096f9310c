import json

import pytest

import curbside
from curbside import InputError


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
    first = ask(reflection=False)
    model.script = lambda asked, picture: 0.1
    assert curbside.follow_up(first, "Any nodules?", config=config.changed(cap=0.2)).answers[0].leaning == ["no"]


def test_a_warning_sign_in_an_earlier_question_still_counts(ask, model, config):
    model.script = lambda asked, picture: 0.02
    first = ask(question="Given that he is coughing up blood, is there a nodule?", case={"region": "chest"})
    assert curbside.follow_up(first, "Is there pneumonia?", config=config).answers[0].status == "abstained"


def test_a_denial_in_the_history_does_not_reach_into_a_question(ask, model):
    model.script = lambda asked, picture: 0.02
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
