"""An `hf:` model that imports torch and loads its weights only when the cache cannot answer."""

import gc
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from curbside.cases.pixels import Picture
from curbside.config import Config
from curbside.models.hardware import choose_device, choose_dtype
from curbside.models.hub import locate
from curbside.models.interface import Ask, Backend, Choice, Reply, Request, Shot

if TYPE_CHECKING:
    from curbside.models.hf.backend import TransformersBackend

# Names the way pixels are prepared. Change it with them, so that caches and probes notice.
PREPROCESSING = "rgb, longest edge 1024, one tile"

_loaded: dict["LazyBackend", "TransformersBackend"] = {}  # the least recently used comes first
_lock = threading.Lock()


def identity_of(name: str, revision: str, dtype: str, quantize: str) -> dict[str, str]:
    precision = dtype if quantize == "none" else f"{dtype}, {quantize}"
    return {"model": f"hf:{name}", "revision": revision, "dtype": precision, "preprocessing": PREPROCESSING}


class LazyBackend(Backend):
    def __init__(self, name: str, config: Config) -> None:
        self.name, self._config = name, config

    @cached_property
    def _identity(self) -> dict[str, str]:
        config = self._config
        dtype = choose_dtype(config.dtype, choose_device(config.device))
        return identity_of(self.name, locate(self.name).revision, dtype, config.quantize)

    @property
    def loaded(self) -> "TransformersBackend":
        """The real back end. Past `max_loaded` models, the one unused for longest is let go."""
        from curbside.models.hf.backend import TransformersBackend

        config = self._config
        with _lock:
            backend = _loaded.pop(self, None) or TransformersBackend(
                self.name, config.device, config.dtype, quantize=config.quantize
            )
            while config.max_loaded and len(_loaded) >= config.max_loaded:
                del _loaded[next(iter(_loaded))]
                gc.collect()
            _loaded[self] = backend
        return backend

    def identity(self) -> dict[str, str]:
        return self._identity

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        return self.loaded.choose(picture, asks)

    def choose_after(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Choice:
        return self.loaded.choose_after(shots, picture, ask)

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        return self.loaded.write(picture, requests)

    def states(self, picture: Picture | None, asks: Sequence[Ask]) -> list[tuple[Choice, np.ndarray]]:
        return self.loaded.states(picture, asks)

    def vision(self, picture: Picture) -> np.ndarray:
        return self.loaded.vision(picture)

    def context_size(self) -> int | None:
        return self.loaded.context_size()

    def forget(self) -> None:
        if backend := _loaded.get(self):
            backend.forget()
