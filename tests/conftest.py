import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from curbside import Config
from curbside.graph import Consultant
from curbside.models import Models, register_backend
from tests.scripted import Scripted

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")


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


@pytest.fixture
def film(make_image):
    return make_image()


@pytest.fixture
def config():
    register_backend("scripted", lambda name, config: Scripted(name))
    return Config(panel=["scripted:a"], retrieval=False, cache=False, probes={"shipped": False})


@pytest.fixture
def model(config):
    return Models(config).get("scripted:a").backend


@pytest.fixture
def ask(config, film):
    """Consult the scripted panel on one question, by default about nodules."""

    def run(history="", question="Are there nodules in the lungs?", case=None, **changes):
        record = {"images": [film], "history": history, "questions": [question], **(case or {})}
        return Consultant(config.changed(**changes)).consult(record)

    return run


@pytest.fixture
def cli(capsys, monkeypatch, config):
    """Run the command line in this process on the scripted panel. Gives the exit code, output and errors."""
    from curbside.cli import main

    Path("curbside.toml").write_text(
        'panel = ["scripted:a"]\nretrieval = false\ncache = false\nprobes.shipped = false\n'
    )
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["curbside", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run
