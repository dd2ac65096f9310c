"""DINOv2 and SigLIP's vision tower."""

import json
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from PIL import Image

from curbside.models.onnx.stack import Layout, Stack, layer_norm, linear, load_weights

_DINO = Layout(
    "encoder.layer.{}.",
    ("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    "attention.output.dense",
    norms=("norm1", "norm2"),
    mlp=("mlp.fc1", "mlp.fc2"),
    epsilon=1e-6,
    scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)
_SIGLIP = Layout(
    "encoder.layers.{}.",
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "self_attn.out_proj",
    norms=("layer_norm1", "layer_norm2"),
    mlp=("mlp.fc1", "mlp.fc2"),
    epsilon=1e-6,
    gelu="tanh",
)
_HEAD_WIDTH = 64


class OnnxVision(ABC):
    """One image already fills a CPU, so none waits for a batch."""

    def __init__(self, folder: Path, prefix: str, layout: Layout, projection: str, norm: str) -> None:
        self._settings = json.loads((folder / "preprocessor_config.json").read_text(encoding="utf-8"))
        self.mean, self.std = self._settings["image_mean"], self._settings["image_std"]
        self._weights, self._projection, self._norm = load_weights(folder, prefix), projection, norm
        width, _, self.patch_size, _ = self._weights[f"{projection}.weight"].shape
        self._heads = width // _HEAD_WIDTH
        self._stack = Stack(self._weights, layout, self._heads)

    def _prepared(self, image: Image.Image) -> np.ndarray:
        """As the model's own processor does: resized, perhaps cropped, and normalised, of shape (3, side, side)."""
        size, image = self._settings["size"], image if image.mode == "L" else image.convert("RGB")
        if edge := size.get("shortest_edge"):
            width, height = (edge if side == min(image.size) else edge * side // min(image.size) for side in image.size)
            crop = self._settings["crop_size"]["height"]
            left, top = (width - crop) // 2, (height - crop) // 2
            image = image.resize((width, height), Image.Resampling.BICUBIC).crop((left, top, left + crop, top + crop))
        else:
            image = image.resize((size["width"], size["height"]), Image.Resampling.BICUBIC)
        return ((np.asarray(image.convert("RGB"), np.float32) / 255 - self.mean) / self.std).transpose(2, 0, 1)

    def last_layers(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        depth = self._stack.depth
        states = self.forward(self._prepared(image), list(range(depth - 5, depth + 1)))
        states[-1] = layer_norm(states[-1], self._weights, self._norm, 1e-6)
        return states, self._pooled(states[-1])

    def two_layers(self, pixels: np.ndarray) -> np.ndarray:
        return self.forward(pixels, [self._stack.depth * 2 // 3, self._stack.depth])

    def forward(self, pixels: np.ndarray, after: list[int]) -> np.ndarray:
        """The hidden states after these numbers of layers."""
        return np.concatenate(self._stack.states(self._embedded(self._patches(pixels))[None], after))

    def _patches(self, pixels: np.ndarray) -> np.ndarray:
        side, size = pixels.shape[-1] // self.patch_size, self.patch_size
        cut = np.asarray(pixels[:, : side * size, : side * size], np.float32)
        flat = cut.reshape(3, side, size, side, size).transpose(1, 3, 0, 2, 4).reshape(side**2, -1)
        kernel = self._weights[f"{self._projection}.weight"]
        return flat @ kernel.reshape(len(kernel), -1).T + self._weights[f"{self._projection}.bias"]

    @abstractmethod
    def _embedded(self, patches: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _pooled(self, tokens: np.ndarray) -> np.ndarray: ...


class Dino(OnnxVision):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "", _DINO, "embeddings.patch_embeddings.projection", "layernorm")
        self._positions: dict[int, np.ndarray] = {}

    def _embedded(self, patches: np.ndarray) -> np.ndarray:
        learnt, count = self._weights["embeddings.position_embeddings"][0], len(patches)
        if count not in self._positions:
            self._positions[count] = _resampled(learnt[1:], round(count**0.5))
        return np.concatenate([self._weights["embeddings.cls_token"][0] + learnt[0], patches + self._positions[count]])

    def _pooled(self, tokens: np.ndarray) -> np.ndarray:
        return tokens[:1].copy()


class Siglip(OnnxVision):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "vision_model.", _SIGLIP, "embeddings.patch_embedding", "post_layernorm")

    def _embedded(self, patches: np.ndarray) -> np.ndarray:
        return patches + _resampled(self._weights["embeddings.position_embedding.weight"], round(len(patches) ** 0.5))

    def _pooled(self, tokens: np.ndarray) -> np.ndarray:
        """One learnt query attends to the patches."""
        weights = self._weights
        matrices, biases = (np.split(weights[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
        query, keys, values = (
            (given @ matrix.T + bias).reshape(len(given), self._heads, -1)
            for given, matrix, bias in zip((weights["head.probe"][0], tokens, tokens), matrices, biases, strict=True)
        )
        scores = (keys * query).sum(-1) / _HEAD_WIDTH**0.5
        shares = np.exp(scores - scores.max(0))
        mixed = (values * (shares / shares.sum(0))[..., None]).sum(0).reshape(1, -1)
        pooled = linear(mixed, weights, "head.attention.out_proj")
        inner = linear(layer_norm(pooled, weights, "head.layernorm", 1e-6), weights, "head.mlp.fc1")
        inner *= 0.5 + 0.5 * np.tanh((2 / np.pi) ** 0.5 * (inner + 0.044715 * inner**3))
        return pooled + linear(inner, weights, "head.mlp.fc2")


def _resampled(positions: np.ndarray, side: int) -> np.ndarray:
    """A square grid of embeddings at another size, by torch's bicubic kernel, which is not Pillow's."""
    old = round(len(positions) ** 0.5)
    if old == side:
        return positions
    matrix = np.zeros((side, old), np.float32)
    for row, centre in enumerate((np.arange(side) + 0.5) * old / side - 0.5):
        for place in range(int(np.floor(centre)) - 1, int(np.floor(centre)) + 3):
            x = abs(centre - place)
            weight = 1.25 * x**3 - 2.25 * x**2 + 1 if x <= 1 else -0.75 * (x**3 - 5 * x**2 + 8 * x - 4)
            matrix[row, min(max(place, 0), old - 1)] += weight
    rows = (matrix @ positions.reshape(old, -1)).reshape(side, old, -1)
    return (matrix @ rows).reshape(side**2, -1)
