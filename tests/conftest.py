import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from curbside import Config
from curbside.graph import Consultant
from curbside.knowledge_base.lexical import terms
from curbside.models import Models, register_backend
from curbside.models.hub import Snapshot
from curbside.probing import history
from tests.scripted import Scripted, obedient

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
