"""A fitted probe, and its one file: safetensors, with the card as JSON in its header."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from curbside.cases.results import Record
from curbside.errors import InputError
from curbside.probing.card import FORMAT_VERSION, Card
from curbside.probing.features import reads_image
from curbside.stats.logits import to_probabilities
from curbside.storage import check_format, digest, write_atomically

SUFFIX = ".safetensors"
# The prefix of the arrays that hold the hashes of the fitting data.
FITTED_ON = "fitted_on/"


def pooled(logits: np.ndarray, pooling: list[int]) -> np.ndarray:
    """Coarse logits from fine ones, each the sum of its classes' probabilities."""
    groups = [np.equal(pooling, label) for label in range(max(pooling) + 1)]
    coarse = np.stack([np.logaddexp.reduce(logits[..., group], axis=-1) for group in groups], axis=-1)
    return coarse - coarse.mean(-1, keepdims=True)


@dataclass
class Probe:
    """A single-choice probe has one head; a multi-answer probe has a no/yes head for each label.

    Arrays are named `HEAD/SOURCE/mean` and `/coef`, `HEAD/image` and `HEAD/history` (biases), `gate/NAME/...`, and
    `held_out/...`: the out-of-fold logits from which answer sets are drawn at any risk, with each one's label, and in
    later files its patient as an index.
    """

    card: Card
    arrays: dict[str, np.ndarray]

    def sources(self, image: bool) -> list[str]:
        return list(dict.fromkeys(source.name for source in self.card.sources if reads_image(source.name) == image))

    def logits(self, features: Mapping[str, np.ndarray], image: bool, bias: bool = True) -> np.ndarray:
        """Of shape (heads, classes), from the image's sources or the history's. With no bias it is a shift."""
        heads = []
        for head in range(len(self.card.target.labels) if self.card.target.multi else 1):
            intercept = self.arrays[f"{head}/{'image' if image else 'history'}"]
            total = intercept * bias + self._sum(features, head, image, False)
            if image and self.card.pooling:
                fine = self.arrays[f"{head}/fine"] + self._sum(features, head, image, True)
                total = total + self.arrays[f"{head}/fine_weight"] * pooled(fine, self.card.pooling)
            heads.append(total)
        return np.array(heads, float)

    def _sum(self, features: Mapping[str, np.ndarray], head: int, image: bool, fine: bool) -> np.ndarray:
        total = np.zeros(1)
        for number, source in enumerate(self.card.sources):
            if reads_image(source.name) == image and source.fine == fine and source.layers[head]:
                centred = np.nan_to_num(
                    features[source.name][source.layers[head]] - self.arrays[f"{head}/{number}/mean"]
                )
                total = total + np.einsum("ld,lkd->k", centred, self.arrays[f"{head}/{number}/coef"])
        return total

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """One for each label."""
        each = to_probabilities(logits)
        return each[:, 1] if self.card.target.multi else each[0]

    @cached_property
    def identity(self) -> str:
        """A hash of its weights, and of a framing under which the same weights read otherwise."""
        hashes = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in self.arrays.items()}
        if self.card.attention and self.card.attention.framing == "standard-film":
            hashes["framing"] = self.card.attention.framing
        return digest(hashes)

    @cached_property
    def records(self) -> dict[tuple[int, float], Record | None]:
        """Those that have been worked out, by question and risk. A consult asks for each many times."""
        return {}

    def part(self, prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    def add_part(self, prefix: str, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays |= {prefix + name: array for name, array in arrays.items()}

    def save(self, folder: Path) -> Path:
        """The JSON beside the file is a copy of the card, for people."""
        path = folder / f"{self.card.name}{SUFFIX}"
        arrays = {
            name: np.ascontiguousarray(array, None if name.startswith(FITTED_ON) else np.float32)
            for name, array in self.arrays.items()
        }
        write_atomically(path, save(arrays, {"card": self.card.model_dump_json()}))
        write_atomically(path.with_suffix(".json"), self.card.model_dump_json(indent=1) + "\n")
        return path

    @classmethod
    def load(cls, path: Path) -> "Probe":
        try:
            with safe_open(path, "numpy") as file:
                card = json.loads((file.metadata() or {})["card"])
                check_format(path, card["format_version"], FORMAT_VERSION)
                return cls(Card.model_validate(card), {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
        except (OSError, SafetensorError, KeyError, json.JSONDecodeError, ValidationError):
            raise InputError(f"{path}: is not a probe, or is damaged. Fit it again, or remove it.") from None
