import datetime

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

from curbside import InputError
from curbside.models import Models
from curbside.tools import Toolkit
from curbside.tools.perturbations import STYLES, distractor_reports, restyle_question


def test_tools_have_typed_arguments(config):
    schemas = {tool.name: convert_to_openai_tool(tool)["function"] for tool in Toolkit(config).get_tools()}
    assert schemas["ensemble_predict"]["parameters"]["required"] == ["images", "questions"]
    assert all(schema["description"] for schema in schemas.values())


@pytest.mark.panel_only
def test_votes_are_merged_across_images_and_weighted(config, model, make_image):
    tools = Toolkit(config.changed(panel=[{"model": "scripted:a", "weight": 3}, "scripted:b"]))
    first, second = (tools.add_image(make_image(f"{seed}.png", seed)).id for seed in (1, 2))
    model.script = lambda ask, picture: 0.8 if ('"arm"' in ask.question) == (picture.info.id == first) else 0.2
    Models(config).get("scripted:b").backend.script = lambda ask, picture: 0.1
    questions = [
        {"id": "one", "text": "Is it red?", "options": ["yes", "no"]},
        {"id": "many", "text": "Where?", "options": ["leg", "arm"], "max_answers": 2},
    ]
    reads = tools.call("ensemble_predict", images=[first, second], questions=questions)
    assert reads["one"]["probabilities"]["yes"] == pytest.approx(0.75 * 0.5 + 0.25 * 0.1)
    assert reads["many"]["votes"][0]["answer"] == ["arm", "leg"]


@pytest.mark.parametrize("region", ["chest", "head", "abdomen", "skin", "leg"])
@pytest.mark.parametrize("abnormal", [True, False])
def test_distractors(region, abnormal):
    reports = distractor_reports(region, abnormal, seed=3, today="2026-06-01")
    assert sorted(report["kind"] for report in reports) == ["same_region"] + ["unrelated"] * 4
    assert distractor_reports(region, abnormal, 2, seed=3, today="2026-06-01") == reports[:2]
    assert distractor_reports(region, abnormal, seed=4, today="2026-06-01") != reports
    for report in reports:
        assert 90 <= (datetime.date(2026, 6, 1) - datetime.date.fromisoformat(report["date"])).days <= 365
        assert 80 <= len(report["text"].split()) <= 180
        assert len(report["text"].splitlines()) == 6


def test_styles_hold_the_same_information():
    prompts = {restyle_question("Is it {red}?", style, "Cough.") for style in STYLES}
    assert len(prompts) == 4
    assert all("Is it {red}?" in prompt and "Cough." in prompt for prompt in prompts)


@pytest.mark.panel_only
def test_a_zoom_keeps_its_share_and_refuses_a_bad_one(config, film):
    tools = Toolkit(config)
    image, box = tools.add_image(film), [0.5, 0.5, 0.5, 0.5]
    assert [tools.derive("zoom_image", image, box=box, share=share).width for share in (None, 0.75)] == [48, 72]
    with pytest.raises(InputError, match="share"):
        tools.derive("zoom_image", image, box=box, share=2)
