"""The main fixtures are the product as it is installed, with a scripted model in place of the 1.5 GB panel.

`config`, `ask` and `cli` have the default settings, and `film` is a real chest film, in which the shipped reader
finds nodules. The panel gets only what no reader knows, such as `scripted.FOR_THE_PANEL`.

A test of the panel itself, or on made-up images, is marked `panel_only`. It has no shipped readers, retrieval or
cache, and its `film` is noise. The fixtures `sighted` and `small_encoders` imply the mark.
"""

import json
import os
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from curbside import Config
from curbside.cases.demo import demo_case
from curbside.cases.images import read_image
from curbside.graph import Consultant
from curbside.knowledge_base.lexical import terms
from curbside.models import Models, register_backend
from curbside.models.hub import Snapshot
from curbside.probing import history
from tests import real_encoders
from tests.scripted import Scripted, obedient

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")

PRODUCT = 'panel = ["scripted:a"]\n'
PANEL_ONLY = PRODUCT + "retrieval = false\ncache = false\nprobes.shipped = false\n"


def pytest_configure(config):
    config.addinivalue_line("markers", "panel_only: the scripted panel on made-up images, with no shipped readers")


def pytest_itemcollected(item):
    if {"sighted", "small_encoders"} & set(item.fixturenames):
        item.add_marker("panel_only")


@pytest.fixture
def is_panel_only(request):
    return request.node.get_closest_marker("panel_only") is not None


@pytest.fixture(autouse=True)
def only_small_models(request, monkeypatch):
    """Outside the `real` mark, an encoder runs once for each input, and a test that wants a large model fails."""
    wanted = []
    if not request.node.get_closest_marker("real"):
        real_encoders.remember_outputs(monkeypatch)
        real_encoders.refuse_large_models(monkeypatch, wanted)
    yield
    assert not wanted, "only a test that is marked `real` may use these"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CURBSIDE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CURBSIDE_CONFIG", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("CURBSIDE_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set CURBSIDE_DATA")
    return folder


@pytest.fixture
def make_image(tmp_path):
    def make(name="film.png", seed=0):
        coarse = np.random.default_rng(seed).integers(0, 255, (6, 6), dtype=np.uint8)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(coarse).resize((96, 96), Image.Resampling.BICUBIC).save(path)
        return path

    return make


@pytest.fixture(scope="session")
def demo_film():
    return read_image(demo_case().images[0]).within(512)


@pytest.fixture
def make_film(tmp_path, demo_film):
    """The demo's chest film. A seed trims that many rows off the top, to give another image of the same chest."""

    def make(name="film.png", seed=0):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        demo_film.crop((0, seed, *demo_film.size)).save(path, compress_level=1)
        return path

    return make


@pytest.fixture
def film(request, is_panel_only):
    return request.getfixturevalue("make_image" if is_panel_only else "make_film")()


@pytest.fixture
def settings_text(is_panel_only):
    """The settings as `curbside.toml` holds them."""
    return PANEL_ONLY if is_panel_only else PRODUCT


@pytest.fixture
def config(settings_text):
    register_backend("scripted", lambda name, config: Scripted(name))
    return Config(**tomllib.loads(settings_text))


@pytest.fixture
def model(config):
    return Models(config).get("scripted:a").backend


@pytest.fixture
def ask(config, film):
    """Consult on one question, by default about nodules."""

    def run(history="", question="Are there nodules in the lungs?", case=None, **changes):
        record = {"images": [film], "history": history, "questions": [question], **(case or {})}
        return Consultant(config.changed(**changes)).consult(record)

    return run


@pytest.fixture
def cli(capsys, monkeypatch, config, settings_text):
    """Run the command line in this process. Gives the exit code, output and errors."""
    from curbside.cli import main

    Path("curbside.toml").write_text(settings_text)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["curbside", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def labelled(tmp_path):
    """Write a file of cases whose bright images are a "yes". A quarter of them are the test split."""

    def write(count=8, name="cases.jsonl", question="Are there nodules in the lungs?", **fields):
        lines = []
        for n in range(count):
            coarse = np.random.default_rng(n).integers(0, 90, (6, 6), dtype=np.uint8) + np.uint8(150 * (n % 2))
            Image.fromarray(coarse).resize((48, 48), Image.Resampling.BICUBIC).save(tmp_path / f"{n}.png")
            case = {
                "id": f"c{n}",
                "specialty": "radiology",
                "region": "chest",
                "images": [f"{n}.png"],
                "questions": [{"text": question, "gold": ["yes" if n % 2 else "no"]}],
                "metadata": {"split": "test" if n % 8 >= 6 else "train", "site": "ab"[n % 3 == 0]},
            }
            lines.append(json.dumps(case | {k: v(n) if callable(v) else v for k, v in fields.items()}))
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def film_cases(labelled, make_film):
    """As `labelled`, with a real film in place of each made-up image. The labels say nothing about the films."""
    return lambda count, **fields: labelled(count, **{"images": lambda n: [make_film(f"{n}.png", n).name]} | fields)


@pytest.fixture
def sighted(model):
    """The scripted model reads brightness, and gives way to any note that says yes or no."""
    model.script = obedient
    return model


@pytest.fixture
def small_encoders(monkeypatch):
    """Stand-ins for the embedder, the reranker and DINOv2."""

    def embed(name, device, texts):
        vectors = np.array([history.words(text)[:: 1 if "other" not in name else -1] for text in texts])
        return vectors + 1e-6

    def encode(name, device, image):
        pixels = np.asarray(image.convert("RGB").resize((2, 2)), np.float32).ravel()
        return np.r_[pixels, pixels][None]

    def rerank(name, device, query, texts):
        return [len(set(terms(query)) & set(terms(text))) - 0.5 for text in texts]

    for name, function in (("embed", embed), ("encode_image", encode), ("rerank", rerank)):
        monkeypatch.setattr(f"curbside.models.encoders.{name}", function)
    for module in ("probing.features", "knowledge_base.base"):
        monkeypatch.setattr(f"curbside.{module}.locate", lambda name: Snapshot(Path(), "1"))
