"""The small encoders: a text embedder, a reranker and an image encoder, each loaded once."""

import inspect
import json
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from PIL import Image

from curbside.errors import ModelError
from curbside.models.hub import locate

_lock = threading.Lock()


@cache
def _load(kind: str, name: str, device: str) -> Any:
    folder = str(locate(name).folder)
    from curbside.models.hardware import choose_device, quieten_transformers

    quieten_transformers()
    try:
        if kind == "image":
            from transformers import AutoImageProcessor, AutoModel

            model = AutoModel.from_pretrained(folder)
            return AutoImageProcessor.from_pretrained(folder), getattr(model, "vision_model", model).to(
                choose_device(device)
            ).eval()
        import sentence_transformers

        return getattr(sentence_transformers, kind)(folder, device=choose_device(device))
    except (OSError, ValueError) as error:
        raise ModelError(f"{name} cannot be loaded as an encoder ({str(error).strip().splitlines()[0]})") from None


def embed(name: str, device: str, texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, of shape (texts, width)."""
    with _lock:
        model = _load("SentenceTransformer", name, device)
        return model.encode(list(texts), batch_size=16, normalize_embeddings=True, show_progress_bar=False)


def rerank(name: str, device: str, query: str, texts: Sequence[str]) -> list[float]:
    """The cross-encoder's logit that each text answers the query."""
    with _lock:
        model = _load("CrossEncoder", name, device)
        pairs = [(query, text) for text in texts]
        scores = model.predict(pairs, batch_size=4, activation_fn=lambda x: x, show_progress_bar=False)
    return [float(score) for score in scores]


def encode_image(name: str, device: str, image: Image.Image) -> np.ndarray:
    """A vision transformer's first token beside the mean of the others, in each of its last six layers."""
    tokens = last_layers(name, device, image)
    return np.concatenate([tokens[:, 0], tokens[:, 1:].mean(1)], axis=1)


def last_layers(name: str, device: str, image: Image.Image) -> np.ndarray:
    """Every token of the last six layers, of shape (6, tokens, width)."""
    return _pass(name, device, image.mode, image.size, image.tobytes())[0]


def pooled_image(name: str, device: str, image: Image.Image) -> np.ndarray:
    """The encoder's own summary of an image, of shape (1, width)."""
    return _pass(name, device, image.mode, image.size, image.tobytes())[1]


@lru_cache(maxsize=3)  # a probe's features and its map come from one pass
def _pass(name: str, device: str, mode: str, size: tuple[int, int], raw: bytes) -> tuple[np.ndarray, np.ndarray]:
    import torch

    with _lock, torch.inference_mode():
        processor, model = _load("image", name, device)
        pixels = processor(images=Image.frombytes(mode, size, raw).convert("RGB"), return_tensors="pt")["pixel_values"]
        output = model(pixel_values=pixels.to(model.device, model.dtype), output_hidden_states=True)
        if output.last_hidden_state.ndim != 3:
            raise ModelError(f"{name} is not a vision transformer")
        tokens = torch.cat([*output.hidden_states[-6:-1], output.last_hidden_state])
        pooled = getattr(output, "pooler_output", None)
        return tokens.float().cpu().numpy(), (tokens[-1, :1] if pooled is None else pooled).float().cpu().numpy()


def embed_phrases(name: str, phrases: Sequence[str]) -> np.ndarray:
    """A CLIP or SigLIP model's unit vectors for some phrases, in the space of its pooled images."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    from curbside.models.hardware import quieten_transformers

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


def patch_tokens(name: str, device: str, square: Image.Image) -> np.ndarray:
    """The class token and then each patch's, of shape (tokens, 2 x width), from a square that is not resized.

    They are the normalised outputs of the last layer and of the one two thirds of the way up.
    """
    import torch

    with _lock, torch.inference_mode():
        processor, model = _load("image", name, device)
        values = (np.asarray(square.convert("RGB"), np.float32) / 255 - processor.image_mean) / processor.image_std
        pixels = torch.from_numpy(values).permute(2, 0, 1)[None].to(model.device, model.dtype)
        resizes = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        options = {"interpolate_pos_encoding": True} if resizes else {}
        states = model(pixel_values=pixels, output_hidden_states=True, **options).hidden_states
        if states[-1].ndim != 3:
            raise ModelError(f"{name} is not a vision transformer")
        layers = [states[(len(states) - 1) * 2 // 3][0].float(), states[-1][0].float()]
        tokens = torch.cat([torch.nn.functional.layer_norm(layer, layer.shape[-1:]) for layer in layers], dim=-1)
        count = (square.width // model.config.patch_size) ** 2
        # An encoder may have no class token, or register tokens after it.
        first = tokens[:1] if len(tokens) > count else tokens.mean(0, keepdim=True)
        return torch.cat([first, tokens[-count:]]).half().cpu().numpy()
