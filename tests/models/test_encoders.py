"""The shipped encoders on ONNX Runtime, beside the same weights on torch."""

import subprocess
import sys

import numpy as np
import pytest

from curbside import Config
from curbside.cases.demo import demo_case
from curbside.cases.images import read_image
from curbside.models import encoders
from curbside.models.batching import batch_size, in_batches

pytestmark = pytest.mark.real
TEXTS = ["Cough.", "", "A 45-year-old with café-au-lait spots, [SEP] and " + "a very long history " * 200]


@pytest.fixture
def both(monkeypatch):
    def run(work):
        found = []
        for runtime in ("onnx", "torch"):
            monkeypatch.setenv("CURBSIDE_RUNTIME", runtime)
            found.append(np.asarray(work(), float))
        return found

    return run


def test_text(both):
    assert np.allclose(*both(lambda: encoders.embed("sentence-transformers/all-MiniLM-L6-v2", "cpu", TEXTS)), atol=1e-5)
    reranker = "cross-encoder/ms-marco-MiniLM-L6-v2"
    assert np.allclose(*both(lambda: encoders.rerank(reranker, "cpu", "a cough", TEXTS)), atol=1e-3)


@pytest.mark.parametrize("name", ["facebook/dinov2-small", "google/siglip-base-patch16-224"])
def test_images_alone_and_in_a_batch(both, name):
    film = read_image(demo_case().images[0]).image
    images = [film.resize((301, 410)), film.resize((517, 260))]
    for encode in (encoders.encode_image, encoders.pooled_image):
        fast, plain = both(lambda: list(in_batches(lambda image: encode(name, "cpu", image), images, 2)))  # noqa: B023
        assert np.linalg.norm(fast - plain) < 0.02 * np.linalg.norm(plain)  # the two round a few pixels differently
    assert np.allclose(*both(lambda: encoders.patch_tokens(name, "cpu", film.resize((280, 280)))), atol=0.02)


@pytest.mark.parametrize("name", ["google/siglip2-base-patch16-224", "google/siglip-base-patch16-224"])
def test_a_phrase_means_the_same_with_capitals(name):
    typed, lower, other = encoders.embed_phrases(name, ["A normal chest X-ray", "a normal chest x-ray", "a rash"])
    assert np.allclose(typed, lower, atol=1e-5)
    assert not np.allclose(typed, other, atol=1e-2)


def test_a_mac_runs_the_shipped_encoders_on_onnx_runtime_and_never_asks_torch(monkeypatch):
    film = read_image(demo_case().images[0]).image.resize((112, 112))
    expected = encoders.patch_tokens("facebook/dinov2-small", "cpu", film)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert np.array_equal(encoders.patch_tokens("facebook/dinov2-small", "auto", film), expected)
    assert batch_size(Config(profile="cpu")) == batch_size(Config(device="cpu"))


def test_a_consult_that_probes_answer_needs_no_torch_and_reports_to_no_one(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    code = "import os, sys, curbside; from curbside.cases.demo import demo_case as case; "
    code += "result = curbside.consult({'images': case().images, 'history': case().history}, {'device': 'cpu'}); "
    code += "assert result.discrepancies and 'torch' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
