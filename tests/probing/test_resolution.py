"""One read for one film, whatever its resolution or compression."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import curbside
from curbside.cases.pixels import Picture
from curbside.probing.features import Features, Subject
from curbside.probing.framing import framed
from curbside.probing.probe import Probe
from tests.probing.test_attention import EFFUSION, NODULES, draw, tokens

FIXTURES = Path(__file__).parents[1] / "fixtures"


def stored(version):
    return Probe.load(FIXTURES / f"format-{version}" / "probes" / "squares.safetensors")


def grainy(size):
    generator = np.random.default_rng(0)
    coarse = Image.fromarray(generator.integers(40, 200, (12, 12), dtype=np.uint8))
    smooth = np.asarray(coarse.resize((size, size), Image.Resampling.BICUBIC))
    return Image.fromarray(np.uint8(np.clip(smooth + generator.normal(0, 3, smooth.shape), 0, 255)))


def square(image, framing="standard-film"):
    return np.asarray(framed(Picture.of(image, "PNG"), framing), float)


def test_an_original_and_its_small_jpeg_are_framed_alike(tmp_path):
    original = grainy(1024)
    original.resize((448, 448), Image.Resampling.LANCZOS).save(tmp_path / "small.jpg", quality=85)
    small = Image.open(tmp_path / "small.jpg")
    new, old = (np.abs(square(original, way) - square(small, way)).mean() for way in ("standard-film", "film"))
    assert new < old / 2


def test_a_film_inside_wide_borders_keeps_its_detail():
    lines = 20 * np.sin(np.arange(512) * 2 * np.pi / 6)
    film = Image.fromarray(np.uint8(np.clip(np.asarray(grainy(512)) + lines, 0, 255)))
    plain, bordered = (np.diff(square(image)).std() for image in (film, ImageOps.expand(film, 512)))
    assert bordered > 0.75 * plain


def test_the_framing_is_part_of_a_probes_identity():
    new, old = stored(3), stored(3)
    old.card.attention.framing = "film"
    assert new.identity != old.identity


def test_each_framing_has_its_own_cached_features(config, small_encoders, monkeypatch):
    monkeypatch.setattr("curbside.models.encoders.patch_tokens", lambda name, device, image: np.asarray(image))
    features, picture = Features(curbside.models.Models(config)), Picture.of(grainy(600), "PNG")
    for framing in ("film", "standard-film"):
        assert (features.patches("patches:encoder", picture, framing) == square(picture.image, framing)).all()


def test_an_encoders_summary_is_not_taken_from_the_cache_for_its_tokens(config, small_encoders, monkeypatch):
    monkeypatch.setattr("curbside.models.encoders.encode_image", lambda *_: np.zeros((6, 8)))
    monkeypatch.setattr("curbside.models.encoders.pooled_image", lambda *_: np.ones((1, 4)))
    features, subject = Features(curbside.models.Models(config)), Subject(Picture.of(grainy(64), "PNG"))
    assert [features.of(f"{kind}:one", subject).shape for kind in ("encoder", "pooled")] == [(6, 8), (1, 4)]


def test_a_limb_keeps_its_greys_beside_much_air():
    film = np.random.default_rng(0).integers(0, 12, (400, 400), dtype=np.uint8)
    film[:, 170:230] = np.linspace(60, 200, 400)[:, None]
    bone = {name: square(Image.fromarray(film), name) for name in ("standard-film", "stretched-film")}
    spread = {name: np.ptp(pixels[20:-20, len(pixels) // 2]) for name, pixels in bone.items()}
    assert spread["stretched-film"] > 2 * spread["standard-film"]


@pytest.mark.parametrize(("version", "framing"), [(2, "film"), (3, "standard-film")])
def test_a_stored_probe_answers_with_its_own_framing(version, framing, config, small_encoders, monkeypatch, tmp_path):
    seen, film = [], draw(500, "effusion")
    monkeypatch.setattr("curbside.models.encoders.patch_tokens", lambda *given: seen.append(given[2]) or tokens(*given))
    film.save(tmp_path / "film.png")
    probes = {"shipped": False, "folders": [FIXTURES / f"format-{version}" / "probes"]}
    case = {"images": [tmp_path / "film.png"], "region": "chest", "questions": [EFFUSION, NODULES]}
    result = curbside.consult(case, config.changed(probes=probes, panel=["scripted:SmolVLM-500M-Instruct"]))
    assert [answer.answer for answer in result.answers] == [["yes"], ["no"]]
    assert stored(version).card.format_version == version
    assert (np.asarray(seen[0]) == square(film, framing)).all()
