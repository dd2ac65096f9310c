"""Any encoder from the hub, on torch."""

import inspect
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from curbside.errors import ModelError
from curbside.models.batching import together

# A model on torch is not safe to call from two threads, and would gain nothing by it.
_running = threading.Lock()


class TorchEmbedder:
    def __init__(self, folder: Path, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(folder), device=device)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        with _running:
            return self._model.encode(list(texts), batch_size=16, normalize_embeddings=True, show_progress_bar=False)


class TorchReranker:
    def __init__(self, folder: Path, device: str) -> None:
        from sentence_transformers import CrossEncoder

        self._model = CrossEncoder(str(folder), device=device)

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        pairs = [(query, text) for text in texts]
        with _running:
            scores = self._model.predict(pairs, batch_size=4, activation_fn=lambda x: x, show_progress_bar=False)
        return [float(score) for score in scores]


class TorchVision:
    def __init__(self, folder: Path, device: str) -> None:
        from transformers import AutoImageProcessor, AutoModel

        model, self._processor = AutoModel.from_pretrained(folder), AutoImageProcessor.from_pretrained(folder)
        self.model = getattr(model, "vision_model", model).to(device).eval()
        self.mean, self.std = (getattr(self._processor, name, None) for name in ("image_mean", "image_std"))
        self.patch_size = getattr(self.model.config, "patch_size", 1)

    def last_layers(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        pixels = self._processor(images=image.convert("RGB"), return_tensors="pt")["pixel_values"][0].numpy()
        return together((self._last_layers, pixels.shape), pixels, self._last_layers)

    def two_layers(self, pixels: np.ndarray) -> np.ndarray:
        return together((self._two_layers, pixels.shape), pixels, self._two_layers)

    def _last_layers(self, pixels: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        output = self._run(pixels)
        tokens = torch.stack([*output.hidden_states[-6:-1], output.last_hidden_state], dim=1).float().cpu().numpy()
        pooled = getattr(output, "pooler_output", None)
        pooled = tokens[:, -1, 0] if pooled is None else pooled.float().cpu().numpy()
        return [(own.copy(), summary[None].copy()) for own, summary in zip(tokens, pooled, strict=True)]

    def _two_layers(self, pixels: list[np.ndarray]) -> list[np.ndarray]:
        resizes = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        states = self._run(pixels, **({"interpolate_pos_encoding": True} if resizes else {})).hidden_states
        return list(torch.stack([states[(len(states) - 1) * 2 // 3], states[-1]], dim=1).float().cpu().numpy())

    def _run(self, pixels: list[np.ndarray], **options: Any) -> Any:
        batch = torch.from_numpy(np.stack(pixels)).to(self.model.device, self.model.dtype)
        with _running, torch.inference_mode():
            output = self.model(pixel_values=batch, output_hidden_states=True, **options)
        if output.last_hidden_state.ndim != 3:
            raise ModelError(f"a {self.model.config.model_type} model is not a vision transformer")
        return output
