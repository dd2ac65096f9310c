"""Whole consults with the default models."""

import pytest

import curbside
from curbside.cases.demo import demo_case
from curbside.tracing import TraceStore

pytestmark = pytest.mark.real
CPU = {"profile": "cpu"}


def test_the_cpu_panel_gives_the_demo_a_leaning_and_no_answer(home):
    result = curbside.consult(demo_case(), CPU)
    (answer,) = result.answers
    assert (answer.status, answer.leaning, answer.validated, answer.citations) == ("abstained", ["yes"], False, [])
    assert (result.impression.urgency, result.priors[0].used) == ("review", False)
    assert {run["run_type"] for run in TraceStore(home).runs(result.trace_id)} == {"chain", "llm", "tool"}


def test_skin_photo_gets_the_nine_answers(data):
    photo = data / "pad-ufes-20" / "images" / "PAT_1008_59_297.png"
    result = curbside.consult({"images": [photo], "history": "An itchy spot on the cheek for about eight months."}, CPU)
    assert result.specialty == "dermatology"
    for name in ("extent", "site", "size", "onset", "morphology", "itch", "colour", "count", "texture"):
        assert result.answer_to(name).leaning
    assert (result.answer_to("onset").answer, result.answer_to("itch").answer) == (["within months"], ["yes"])
