"""The small encoders: a text embedder, a reranker and image encoders, each loaded once, when it is first needed."""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors import SafetensorError

from curbside.errors import InputError, ModelError
from curbside.models.batching import cases_at_once, together
from curbside.models.hardware import choose_device, quieten_transformers
from curbside.models.hub import locate

# On a CPU these run on ONNX Runtime, which starts ten times sooner than torch. benchmarks/runtimes.py compares them.
_ON_ONNX = {
    ("Vision", "facebook/dinov2-small"): ("vision", "Dino"),
    ("Vision", "facebook/dinov2-base"): ("vision", "Dino"),
    ("Vision", "google/siglip-base-patch16-224"): ("vision", "Siglip"),
    ("Vision", "google/siglip2-base-patch16-224"): ("vision", "Siglip"),
    ("Embedder", "sentence-transformers/all-MiniLM-L6-v2"): ("text", "Embedder"),
    ("Reranker", "cross-encoder/ms-marco-MiniLM-L6-v2"): ("text", "Reranker"),
}
_loading, _running, _remembering = threading.Lock(), threading.Lock(), threading.Lock()
_side_by_side = threading.Semaphore(2)
_recent: dict[tuple[object, ...], tuple[np.ndarray, np.ndarray]] = {}
_PASSES_IN_A_CASE = 3


def _encoder(kind: str, name: str, device: str) -> Any:
    device, runtime = choose_device(device), os.environ.get("CURBSIDE_RUNTIME") or "onnx"
    if runtime not in ("onnx", "torch"):
        raise InputError(f"CURBSIDE_RUNTIME is {runtime!r}. Use onnx or torch.")
    with _loading:
        return _load(kind, name, device, device == "cpu" and runtime == "onnx")


@cache
def _load(kind: str, name: str, device: str, onnx: bool) -> Any:
    folder = locate(name).folder
    try:
        if onnx and (found := _ON_ONNX.get((kind, name))):
            return getattr(import_module(f"curbside.models.onnx.{found[0]}"), found[1])(folder)
        quieten_transformers()
        return getattr(import_module("curbside.models.hf.encoders"), kind)(folder, device)
    except (OSError, ValueError) as error:
        raise ModelError(f"{name} cannot be loaded as an encoder ({str(error).strip().splitlines()[0]})") from None


def _alone(run: Any, *arguments: Any) -> Any:
    """A model on torch is not safe to call from two threads, and would gain nothing by it."""
    with _running:
        return run(*arguments)


def _forward(encoder: Any, run: Any, pixels: np.ndarray) -> Any:
    """One image already fills a CPU, so on ONNX Runtime none waits for a batch."""
    if encoder.batches:
        return together((run, pixels.shape), pixels, partial(_alone, run))
    with _side_by_side:
        return run([pixels])[0]


def embed(name: str, device: str, texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, of shape (texts, width)."""
    return _alone(_encoder("Embedder", name, device).embed, texts)


def classify(name: str, tuned: Path, texts: Sequence[str]) -> np.ndarray:
    """The logits of a MiniLM with the changes in the folder `tuned`. It is small enough to stay on the CPU."""
    with _loading:
        model = _classifier(name, tuned / "reader.safetensors")
    return model.classify(texts)


@cache
def _classifier(name: str, changes: Path) -> Any:
    from curbside.models.onnx.text import Classifier

    try:
        return Classifier(locate(name).folder, changes)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise ModelError(f"{changes} cannot be loaded on {name} ({str(error).strip().splitlines()[0]})") from None


def rerank(name: str, device: str, query: str, texts: Sequence[str]) -> list[float]:
    """The cross-encoder's logit that each text answers the query."""
    return _alone(_encoder("Reranker", name, device).rerank, query, texts)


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
    encoder = _encoder("Vision", name, device)
    key = encoder, image.mode, image.size, hashlib.sha256(image.tobytes()).digest()
    if not (found := _recent.get(key)):
        pixels = encoder.prepare(image)
        found = _forward(encoder, encoder.last_layers, pixels)
        with _remembering:
            _recent[key] = found
            while len(_recent) > _PASSES_IN_A_CASE * cases_at_once():
                del _recent[next(iter(_recent))]
    return found


def patch_tokens(name: str, device: str, square: Image.Image) -> np.ndarray:
    """The class token and then each patch's, of shape (tokens, 2 x width), from a square that is not resized.

    They are the normalised outputs of the last layer and of the one two thirds of the way up.
    """
    encoder = _encoder("Vision", name, device)
    values = (np.asarray(square.convert("RGB"), np.float32) / 255 - np.float32(encoder.mean)) / np.float32(encoder.std)
    pixels = values.transpose(2, 0, 1)
    layers = _forward(encoder, encoder.two_layers, pixels)
    centred = layers - layers.mean(-1, keepdims=True)
    tokens = np.concatenate(centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5), axis=-1)
    count = (square.width // encoder.patch_size) ** 2
    # An encoder may have no class token, or register tokens after it.
    first = tokens[:1] if len(tokens) > count else tokens.mean(0, keepdims=True)
    return np.concatenate([first, tokens[-count:]]).astype(np.float16)


def embed_phrases(name: str, phrases: Sequence[str]) -> np.ndarray:
    """A CLIP or SigLIP model's unit vectors for some phrases, in the space of its pooled images."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    quieten_transformers()
    folder = locate(name).folder
    model, tokenizer = AutoModel.from_pretrained(folder).eval(), AutoTokenizer.from_pretrained(folder)
    # SigLIP was trained on texts padded to their full length, and reads the last position.
    length = model.config.text_config.max_position_embeddings
    tokens = tokenizer(list(phrases), padding="max_length", max_length=length, truncation=True, return_tensors="pt")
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
