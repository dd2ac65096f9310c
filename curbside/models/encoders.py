"""The small encoders: a text embedder, a reranker and image encoders, each loaded once, when it is first needed."""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image
from safetensors import SafetensorError

from curbside.errors import InputError, ModelError
from curbside.models.batching import cases_at_once
from curbside.models.hardware import choose_device, cuda_or_cpu, quieten_transformers
from curbside.models.hub import locate

Role = Literal["vision", "embedder", "reranker"]
# On a CPU these run on ONNX Runtime, which starts far sooner than torch. `benchmarks.speed runtime` compares them.
_ON_ONNX: dict[str, Role] = {
    "facebook/dinov2-small": "vision",
    "facebook/dinov2-base": "vision",
    "google/siglip-base-patch16-224": "vision",
    "google/siglip2-base-patch16-224": "vision",
    "sentence-transformers/all-MiniLM-L6-v2": "embedder",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "reranker",
}
_loading, _remembering = threading.Lock(), threading.Lock()
_recent: dict[tuple[object, ...], tuple[np.ndarray, np.ndarray]] = {}
_PASSES_IN_A_CASE = 3


def _encoder(role: Role, name: str, device: str) -> Any:
    runtime = os.environ.get("CURBSIDE_RUNTIME") or "onnx"
    if runtime not in ("onnx", "torch"):
        raise InputError(f"CURBSIDE_RUNTIME is {runtime!r}. Use onnx or torch.")
    onnx = runtime == "onnx" and _ON_ONNX.get(name) == role and cuda_or_cpu(device) == "cpu"
    with _loading:
        try:
            return _on_onnx(role, name) if onnx else _on_torch(role, name, choose_device(device))
        except (OSError, ValueError) as error:
            raise ModelError(f"{name} cannot be loaded as an encoder ({_first_line(error)})") from None


@cache
def _on_onnx(role: Role, name: str) -> Any:
    from curbside.models.onnx import text, vision

    tower = vision.Siglip if "siglip" in name else vision.Dino
    return {"vision": tower, "embedder": text.OnnxEmbedder, "reranker": text.OnnxReranker}[role](locate(name).folder)


@cache
def _on_torch(role: Role, name: str, device: str) -> Any:
    folder = locate(name).folder
    from curbside.models.hf.encoders import TorchEmbedder, TorchReranker, TorchVision

    quieten_transformers()
    return {"vision": TorchVision, "embedder": TorchEmbedder, "reranker": TorchReranker}[role](folder, device)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def embed(name: str, device: str, texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, of shape (texts, width)."""
    return _encoder("embedder", name, device).embed(texts)


def classify(name: str, tuned: Path, texts: Sequence[str]) -> np.ndarray:
    """The logits of a MiniLM with the changes in the folder `tuned`. It is small enough to stay on the CPU."""
    with _loading:
        model = _classifier(name, tuned / "reader.safetensors")
    return model.classify(texts)


@cache
def _classifier(name: str, changes: Path) -> Any:
    from curbside.models.onnx.text import TunedClassifier

    try:
        return TunedClassifier(locate(name).folder, changes)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise ModelError(f"{changes} cannot be loaded on {name} ({_first_line(error)})") from None


def rerank(name: str, device: str, query: str, texts: Sequence[str]) -> list[float]:
    """The cross-encoder's logit that each text answers the query."""
    return _encoder("reranker", name, device).rerank(query, texts)


def encode_image(name: str, device: str, image: Image.Image) -> np.ndarray:
    """A vision transformer's first token beside the mean of the others, in each of its last six layers."""
    tokens = last_layers(name, device, image)
    return np.concatenate([tokens[:, 0], tokens[:, 1:].mean(1)], axis=1)


def last_layers(name: str, device: str, image: Image.Image) -> np.ndarray:
    """Every token of the last six layers, of shape (6, tokens, width)."""
    return _pass(name, device, image)[0]


def pooled_image(name: str, device: str, image: Image.Image) -> np.ndarray:
    """The encoder's own summary of an image, of shape (1, width)."""
    return _pass(name, device, image)[1]


def _pass(name: str, device: str, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """The last few are remembered, since a probe's features and its map come from one pass."""
    encoder = _encoder("vision", name, device)
    key = encoder, image.mode, image.size, hashlib.sha256(image.tobytes()).digest()
    if not (found := _recent.get(key)):
        found = encoder.last_layers(image)
        with _remembering:
            _recent[key] = found
            while len(_recent) > _PASSES_IN_A_CASE * cases_at_once():
                del _recent[next(iter(_recent))]
    return found


def patch_tokens(name: str, device: str, square: Image.Image) -> np.ndarray:
    """The class token and then each patch's, of shape (tokens, 2 x width), from a square that is not resized.

    They are the normalised outputs of the last layer and of the one two thirds of the way up.
    """
    encoder = _encoder("vision", name, device)
    channels = np.ascontiguousarray(np.asarray(square.convert("RGB")).transpose(2, 0, 1), np.float32)
    mean, std = (np.array(values, np.float32).reshape(-1, 1, 1) for values in (encoder.mean, encoder.std))
    layers = encoder.two_layers((channels / 255 - mean) / std)
    layers -= layers.mean(-1, keepdims=True)
    layers /= np.sqrt((layers**2).mean(-1, keepdims=True) + 1e-5)
    tokens = np.concatenate(layers, axis=-1)
    count = (square.width // encoder.patch_size) ** 2
    # An encoder may have no class token, or register tokens after it.
    first = tokens[:1] if len(tokens) > count else tokens.mean(0, keepdims=True)
    return np.concatenate([first, tokens[-count:]], dtype=np.float16)


def embed_phrases(name: str, phrases: Sequence[str]) -> np.ndarray:
    """A CLIP or SigLIP model's unit vectors for some phrases, in the space of its pooled images."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    quieten_transformers()
    folder = locate(name).folder
    model, tokenizer = AutoModel.from_pretrained(folder).eval(), AutoTokenizer.from_pretrained(folder)
    # SigLIP was trained on texts padded to their full length, and reads the last position.
    length = model.config.text_config.max_position_embeddings
    # SigLIP 2 knows only lower case, and unlike the others its tokenizer does not see to that.
    lower = [phrase.lower() for phrase in phrases]
    tokens = tokenizer(lower, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        vectors = model.get_text_features(**tokens).pooler_output
    return torch.nn.functional.normalize(vectors.float(), dim=-1).numpy()


def seen_box(name: str, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """The part of an image that is left after the encoder's own centre crop, in fractions of it."""
    settings = json.loads((locate(name).folder / "preprocessor_config.json").read_text(encoding="utf-8"))
    if not settings.get("do_center_crop") or "shortest_edge" not in settings.get("size", {}):
        return 0.0, 0.0, 1.0, 1.0
    side = min(size) * min(1, settings["crop_size"]["height"] / settings["size"]["shortest_edge"])
    x, y = ((1 - side / edge) / 2 for edge in size)
    return x, y, 1 - x, 1 - y
