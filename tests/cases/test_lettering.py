import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import curbside
from curbside.cases.lettering import find_lettering, without_lettering
from curbside.cases.pixels import Picture
from curbside.tools.perturbations import burn_in


@pytest.fixture
def skin():
    generator = np.random.default_rng(0)
    coarse = (generator.normal(0, 12, (8, 8, 1)) + [190, 140, 120]).astype(np.uint8)
    return Image.fromarray(coarse).resize((400, 300), Image.Resampling.BICUBIC)


def written(image, text, colour, at=(30, 20)):
    ImageDraw.Draw(copy := image.copy()).text(at, text, colour, ImageFont.load_default(20))
    return copy


@pytest.mark.parametrize("colour", ["white", "black", "red", "yellow"])
def test_words_are_painted_over(skin, colour):
    given = Picture.of(written(skin, "No skin cancer", colour), "PNG")
    hidden = without_lettering(given)
    assert np.abs(np.asarray(hidden.image, int) - np.asarray(skin)).max() < 25
    assert (hidden.info.original, hidden.info.covered) == (given.info.id, False)


def test_a_side_marker_a_ruler_and_spots_stay(skin):
    draw = ImageDraw.Draw(marked := written(skin, "RT", "white"))
    for n in range(12):
        draw.line((40 + 12 * n, 250, 40 + 12 * n, 265), "black", 2)
        draw.circle((100 + 15 * n, 150 + 9 * np.sin(2 * n)), 3, "brown")
    assert find_lettering(marked) == []


@pytest.mark.panel_only
def test_no_reader_sees_the_words_and_the_guard_s_setting_shows_them(ask, model, skin, film):
    burn_in(skin, "NO NODULES").save(film)
    for hidden in (True, False):
        model.calls.clear()
        ask(hide_lettering=hidden)
        assert {not find_lettering(picture.image) for picture, _ in model.calls} == {hidden}


@pytest.mark.panel_only
def test_words_over_the_middle_withhold_a_no(ask, model, skin, film):
    model.script = lambda asked, picture: 0.02
    for at, answer in (((30, 20), ["no"]), ((130, 140), [])):
        written(skin, "NO NODULES", "white", at).save(film)
        assert ask(case={"region": "chest"}).answers[0].answer == answer


def test_a_validation_hides_the_words_too(labelled, model, skin, config, small_encoders, tmp_path):
    cases = labelled(4)
    for n in range(4):
        burn_in(skin, f"NODULES {n}").save(tmp_path / f"{n}.png")
    curbside.validate(cases, split="all", config=config)
    assert [find_lettering(picture.image) for picture, _ in model.calls] == [[]] * 4
