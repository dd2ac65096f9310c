import json

import pytest

from curbside import InputError
from curbside.tracing.reviews import Reviews


def exported(home):
    cases = map(json.loads, dict(Reviews(home).export())["cases.jsonl"].splitlines())
    return {question["text"]: question["gold"] for case in cases for question in case["questions"]}


def test_the_latest_verdict_on_an_image_wins_in_any_wording(ask, home):
    reviews, chest = Reviews(home), {"region": "chest"}
    for question, answer in (
        ("Is there a pleural effusion?", "no"),
        ("Is the heart enlarged?", "no"),
        ("Is this film normal?", "yes"),
        ("Is there fluid around the lungs?", "yes"),
        ("Is the heart enlarged?", "yes"),
    ):
        reviews.record(ask(question=question, case=chest).trace_id, "q1", [answer])
    assert exported(home) == {"Is there fluid around the lungs?": ["yes"], "Is the heart enlarged?": ["yes"]}


def test_a_review_is_valid_or_refused_and_can_be_withdrawn(ask, home):
    reviews = Reviews(home)
    both = ask(question={"text": "Is there a mass?", "max_answers": 2}).trace_id
    with pytest.raises(InputError, match="one answer"):
        reviews.record(both, "q1", ["yes", "no"])
    listed = ask(question={"text": "Which devices are seen?", "max_answers": 3}).trace_id
    assert reviews.record(listed, "q1", ["tube, line"]) == ["tube", "line"]
    assert reviews.record(listed, "q1", [" "]) == []
    with pytest.raises(InputError, match="No answer has been reviewed"):
        exported(home)
