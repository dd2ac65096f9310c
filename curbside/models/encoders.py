"""The small encoders: a text embedder, a reranker and an image encoder, each loaded once."""

import threading
from collections.abc import Sequence
from functools import cache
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
    import torch

    with _lock, torch.inference_mode():
        processor, model = _load("image", name, device)
        pixels = processor(images=image.convert("RGB"), return_tensors="pt")["pixel_values"]
        output = model(pixel_values=pixels.to(model.device, model.dtype), output_hidden_states=True)
        if output.last_hidden_state.ndim != 3:
            raise ModelError(f"{name} is not a vision transformer")
        tokens = torch.cat([*output.hidden_states[-6:-1], output.last_hidden_state])
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1).float().cpu().numpy()
