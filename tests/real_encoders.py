"""The real encoders, kept quick. Nothing is made up: each output is computed once, and reused for the same input."""

import copy
import hashlib
import pickle

from curbside.errors import DownloadError
from curbside.models import hub
from curbside.models.onnx.text import OnnxEmbedder, OnnxReranker, TunedClassifier
from curbside.models.onnx.vision import OnnxVision

LARGE_MODELS = [name for name in hub._PINNED if any(word in name for word in ("SmolVLM", "siglip", "dinov2-base"))]
MOST_IMAGES = 100  # the tokens of one take about 3 MB


def _remembering(method, most=None):
    outputs = {}

    def remembered(encoder, *inputs):
        key = encoder, hashlib.sha256(pickle.dumps(inputs)).digest()
        output = outputs.pop(key, None)
        if output is None:
            output = method(encoder, *inputs)
        outputs[key] = output
        if most and len(outputs) > most:
            outputs.pop(list(outputs)[0], None)  # noqa: RUF015, as another thread may add one meanwhile
        return copy.deepcopy(output)  # callers change it in place

    return remembered


_METHODS = {
    (OnnxVision, "forward"): _remembering(OnnxVision.forward, MOST_IMAGES),
    (OnnxEmbedder, "embed"): _remembering(OnnxEmbedder.embed),
    (OnnxReranker, "rerank"): _remembering(OnnxReranker.rerank),
    (TunedClassifier, "classify"): _remembering(TunedClassifier.classify),
}


def remember_outputs(monkeypatch):
    for (kind, name), method in _METHODS.items():
        monkeypatch.setattr(kind, name, method)


def refuse_large_models(monkeypatch, wanted):
    """A consult outlives a failed download, so each name is also added to `wanted`."""
    fetch = hub._fetch

    def fetch_if_small(name):
        if name in LARGE_MODELS:
            wanted.append(name)
            raise DownloadError(f"{name} is too large for this test")
        return fetch(name)

    monkeypatch.setattr(hub, "_fetch", fetch_if_small)
    for name in LARGE_MODELS:
        monkeypatch.delitem(hub._found, name, raising=False)
