"""The sources of a probe's features. Each gives an array of shape (layers, width), and the costly ones are cached."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from curbside.cases.pixels import Picture
from curbside.errors import InputError
from curbside.models import Ask, Models, encoders
from curbside.models.hub import locate
from curbside.probing import history
from curbside.probing.card import Framing
from curbside.probing.framing import framed, jitter
from curbside.specialties import Catalog, Specialty
from curbside.storage import digest

# A source is named as `kind` or `kind:model`. The first kinds are drawn from a vision-language model.
VLM_KINDS, ENCODER_KINDS = ("states", "vision"), ("encoder", "pooled", "patches")
IMAGE_KINDS = VLM_KINDS + ENCODER_KINDS
HISTORY_KINDS = ("form", "mentions", "words", "embedding")
ENCODER = "facebook/dinov2-small"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Subject:
    """What features are drawn from. An image source never looks at `history`."""

    picture: Picture | None = None
    ask: Ask | None = None
    history: str = ""
    specialty: Specialty | None = None


def reads_image(source: str) -> bool:
    return source.partition(":")[0] in IMAGE_KINDS


def full_name(source: str, model: str) -> str:
    """A source with its default model filled in: `vision` is `vision:hf:...`."""
    kind, _, named = source.partition(":")
    if kind not in IMAGE_KINDS + HISTORY_KINDS:
        raise InputError(f"Unknown features {source!r}. Use: history, {', '.join(IMAGE_KINDS + HISTORY_KINDS)}.")
    defaults = dict.fromkeys(VLM_KINDS, model) | dict.fromkeys(ENCODER_KINDS, ENCODER) | {"embedding": EMBEDDER}
    return f"{kind}:{named or defaults[kind]}" if kind in defaults else kind


class Features:
    def __init__(self, models: Models) -> None:
        self.models = models

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.models.config.specialties)

    def identity(self, source: str, specialty: Specialty | None = None) -> dict[str, str]:
        """What must be the same when a probe is used as when it was fitted. Precision may differ."""
        kind, _, name = source.partition(":")
        if kind in VLM_KINDS:
            identity = self.models.get(name).backend.identity()
            return {key: identity[key] for key in ("model", "revision", "preprocessing")}
        if name:
            return {"model": name, "revision": locate(name).revision, "preprocessing": "the model's own"}
        return {"columns": digest(history.columns(specialty))[:16]} if specialty and kind != "words" else {}

    def of(self, source: str, subject: Subject) -> np.ndarray:
        kind, _, name = source.partition(":")
        picture, device = subject.picture, self.models.config.device
        if kind == "states":
            assert subject.ask
            return self.models.get(name).states(picture, [subject.ask])[0]
        if kind == "embedding":
            return self._cached(source, None, subject.history, lambda: encoders.embed(name, device, [subject.history]))
        if kind == "words":
            return history.words(subject.history)[None]
        if kind in HISTORY_KINDS:
            assert subject.specialty
            return history.form(subject.specialty, subject.history, silence_counts=kind == "mentions")[None]
        assert picture
        if kind == "vision":
            return self.models.get(name).vision(picture)[None]
        encode = encoders.pooled_image if kind == "pooled" else encoders.encode_image
        return self._cached(source, picture.info.id, kind, lambda: encode(name, device, picture.image))

    def patches(self, source: str, picture: Picture, framing: Framing, view: int = 0) -> np.ndarray:
        """An attention probe's tokens. A `view` other than 0 is a seeded distortion, for training."""

        def compute() -> np.ndarray:
            square = framed(picture, framing)
            square = jitter(square, f"{picture.info.id}/{view}") if view else square
            return encoders.patch_tokens(source.partition(":")[2], self.models.config.device, square)

        return self._cached(source, picture.info.id, f"{framing}/{view}/{picture.info.mirrored}", compute)

    def evidence(self, source: str, picture: Picture, layers: list[int], weights: np.ndarray) -> np.ndarray:
        """Each patch's product with `weights`, summed over the layers, of shape (side, side)."""

        def compute() -> np.ndarray:
            tokens = encoders.last_layers(source.partition(":")[2], self.models.config.device, picture.image)
            side = math.isqrt(tokens.shape[1])
            return np.einsum("lpd,ld->p", tokens[layers, -side * side :], weights).reshape(side, side)

        return self._cached(source, picture.info.id, digest([layers, weights.tolist()]), compute)

    def gist(self, source: str, subject: Subject) -> np.ndarray:
        """The vector that a gate judges: an encoder's last class token, or a text's embedding."""
        last = self.of(source, subject)[-1]
        return last[: len(last) // 2] if reads_image(source) else last

    def _cached(self, source: str, image: str | None, text: str, compute: Callable[[], Any]) -> np.ndarray:
        cache = self.models.cache
        return cache.array(image, digest([self.identity(source), image, text]), compute) if cache else compute()
