"""The trained part of the check: small networks on a frozen encoder's tokens, with their thresholds."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors import SafetensorError
from safetensors.numpy import load_file

from curbside.checking.features import JUDGED, SEARCHED, cells_of, sketch_of, statistics_of, tokens_of
from curbside.errors import ModelError

Arrays = dict[str, np.ndarray]
SHIPPED = Path(__file__).with_name("check.safetensors")
KINDS = ("chest", "limb", "scan", "skin")
TURNS = ("turned_0", "turned_90", "turned_180", "turned_270")
CUT_OFF = ("apices_cut_off", "bases_cut_off", "side_cut_off")
_CAPTURED = ("framed", "photographed")
# What is asked of each kind of image. Limbs come any way up, in pairs and in part, and scans are left alone.
ASKED = {
    "chest": (*_CAPTURED, "pair", "negative", *TURNS[1:], *CUT_OFF, "maybe_mirrored", "blurred", "bright"),
    "limb": (*_CAPTURED, "negative"),
    "scan": (),
    "skin": (*_CAPTURED, "pair", "blurred", "bright", "distant", "no_lesion"),
}
_ENLARGED = 4
OUTPUTS = tuple(dict.fromkeys([*KINDS, *TURNS, *ASKED["chest"], *ASKED["skin"]]))


@dataclass(frozen=True)
class CheckModel:
    weights: Arrays
    device: str = "cpu"

    def judge(self, image: Image.Image) -> tuple[str, dict[str, float]]:
        """Its kind, and how far each thing that is found in it lies above its threshold."""
        sketch = sketch_of(image)
        cells = cells_of(tokens_of(sketch, JUDGED, self.device))
        logits = _logits(self.weights, cells, statistics_of(sketch, image.width / image.height))
        if max(image.size) < sketch.width:  # enlarging it has blurred it too
            logits[OUTPUTS.index("blurred")] -= _ENLARGED
        number = int(logits[: len(KINDS)].argmax())
        margins = dict(zip(OUTPUTS, (logits - self.weights["thresholds"][number]).tolist(), strict=True))
        kind = KINDS[number] if margins[KINDS[number]] > 0 else "scan"  # one of no sure kind is left alone
        return kind, {name: margins[name] for name in ASKED[kind] if margins[name] > 0}

    def locate(self, image: Image.Image) -> np.ndarray:
        """How much of each patch belongs to the picture that matters."""
        weights, patches = self.weights, tokens_of(sketch_of(image), SEARCHED, self.device)[1:].astype(np.float32)
        hidden = np.maximum(patches @ weights["patch/weight"] + weights["patch/bias"], 0)
        logits = hidden @ weights["share/weight"] + weights["share/bias"]
        return (0.5 + np.tanh(logits / 2) / 2).reshape(SEARCHED // 14, -1)


def _logits(weights: Arrays, cells: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    """The mean of the networks, one from each fold. The first axis of their weights runs over them."""
    seen = np.maximum(cells.astype(np.float32) @ weights["cell/weight"] + weights["cell/bias"], 0)
    standard = np.clip((statistics - weights["mean"]) / weights["scale"], -5, 5)
    joined = np.c_[seen.reshape(len(seen), -1), np.tile(standard, (len(seen), 1))][:, None]
    hidden = np.maximum(joined @ weights["hidden/weight"] + weights["hidden/bias"], 0)
    return (hidden @ weights["out/weight"] + weights["out/bias"]).mean((0, 1))


@cache
def load(path: Path, device: str) -> CheckModel:
    try:
        return CheckModel({name: array.astype(np.float32) for name, array in load_file(path).items()}, device)
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{path.name} cannot be loaded ({error})") from None
