"""An `hf:` model. It imports torch and loads its weights only when the cache cannot answer."""

import gc
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from curbside.cases.pixels import Picture
from curbside.models.hardware import choose_device, choose_dtype
from curbside.models.hub import locate
from curbside.models.interface import Ask, Backend, Choice, Reply, Request, Shot
from curbside.storage import digest

if TYPE_CHECKING:
    from curbside.models.hf.runners import PlainRunner

# Names the way pixels are prepared. Change it with them, so that caches and probes notice.
PREPROCESSING = "rgb, longest edge 1024, one tile"

# The least recently used comes first.
_loaded: WeakKeyDictionary["TransformersBackend", "PlainRunner"] = WeakKeyDictionary()
_loading = threading.Lock()


class TransformersBackend(Backend):
    """`share_prefix=False` forces the plain path. Past `max_loaded` models, the one unused for longest is let go."""

    def __init__(
        self,
        name: str,
        device: str = "auto",
        dtype: str = "auto",
        share_prefix: bool = True,
        quantize: str = "none",
        max_loaded: int | None = None,
    ) -> None:
        self.name, self._device, self._dtype = name, device, dtype
        self.share_prefix, self.quantize, self.max_loaded = share_prefix, quantize, max_loaded

    @cached_property
    def dtype(self) -> str:
        return choose_dtype(self._dtype, choose_device(self._device))

    @cached_property
    def _revision(self) -> str:
        return locate(self.name).revision

    @property
    def runner(self) -> "PlainRunner":
        with _loading:
            runner = _loaded.pop(self, None)
            while self.max_loaded and len(_loaded) >= self.max_loaded:
                del _loaded[next(iter(_loaded))]
                gc.collect()
            _loaded[self] = runner or self._load()
            return _loaded[self]

    def _load(self) -> "PlainRunner":
        from curbside.models.hf.loading import load_model, runner_for

        model, processor = load_model(self.name, choose_device(self._device), self.dtype, self.quantize)
        return runner_for(model, processor, digest(self.identity()), self.share_prefix)

    def identity(self) -> dict[str, str]:
        return {
            "model": f"hf:{self.name}",
            "revision": self._revision,
            "dtype": self.dtype if self.quantize == "none" else f"{self.dtype}, {self.quantize}",
            "preprocessing": PREPROCESSING,
        }

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        return [choice for choice, _ in self.runner.choose(picture, asks, states=False)]

    def states(self, picture: Picture | None, asks: Sequence[Ask]) -> list[tuple[Choice, np.ndarray]]:
        return [(choice, np.asarray(layers)) for choice, layers in self.runner.choose(picture, asks, states=True)]

    def choose_after(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Choice:
        return self.runner.choose_after(shots, picture, ask)

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        return [self.runner.write(picture, request) for request in requests]

    def vision(self, picture: Picture) -> np.ndarray:
        return self.runner.vision(picture)

    def context_size(self) -> int | None:
        return self.runner.prompter.context_length

    def forget(self) -> None:
        if runner := _loaded.get(self):
            runner.forget()
