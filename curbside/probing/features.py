"""The sources of a probe's features. Each gives an array of shape (layers, width), and the costly ones are cached."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from curbside.cases.pixels import Picture
from curbside.errors import InputError
from curbside.models import Ask, Models, encoders
from curbside.models.hub import locate
from curbside.probing import history
from curbside.specialties import Specialty
from curbside.storage import digest

IMAGE_KINDS = ("states", "vision", "encoder")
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
    default = {"states": model, "vision": model, "encoder": ENCODER, "embedding": EMBEDDER}.get(kind)
    return f"{kind}:{named or default}" if default else kind


class Features:
    def __init__(self, models: Models) -> None:
        self.models = models

    def identity(self, source: str, specialty: Specialty | None = None) -> dict[str, str]:
        """What must be the same when a probe is used as when it was fitted. Precision may differ."""
        kind, _, name = source.partition(":")
        if kind in ("states", "vision"):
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
        return self._cached(source, picture.info.id, "", lambda: encoders.encode_image(name, device, picture.image))

    def gist(self, source: str, subject: Subject) -> np.ndarray:
        """The vector that a gate judges: an encoder's last class token, or a text's embedding."""
        last = self.of(source, subject)[-1]
        return last[: len(last) // 2] if reads_image(source) else last

    def _cached(self, source: str, image: str | None, text: str, compute: Callable[[], Any]) -> np.ndarray:
        cache = self.models.cache
        return cache.array(image, digest([self.identity(source), image, text]), compute) if cache else compute()
