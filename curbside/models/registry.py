"""Back ends by name. Each model is built once for the process, whoever asks for it."""

import threading
from collections.abc import Callable
from functools import partial

from curbside.config import Config
from curbside.errors import InputError
from curbside.models.cache import Cache
from curbside.models.interface import Backend
from curbside.models.model import Model
from curbside.models.remote.endpoint import endpoint_of
from curbside.models.sampled import Sampled
from curbside.models.saved import SavedBackend

Factory = Callable[[str, Config], Backend]


def _local(name: str, config: Config) -> Backend:
    from curbside.models.hf.lazy import LazyBackend

    return LazyBackend(name, config)


def _openai(name: str, config: Config, scheme: str = "openai") -> Backend:
    from curbside.models.remote.openai import OpenAIBackend

    endpoint = endpoint_of(f"{scheme}:{name}", config)
    assert endpoint
    return OpenAIBackend(endpoint, config.remote)


def _gemini(name: str, config: Config, scheme: str = "gemini") -> Backend:
    from curbside.models.remote.gemini import GeminiBackend

    endpoint = endpoint_of(f"{scheme}:{name}", config)
    assert endpoint
    return GeminiBackend(endpoint, config.remote)


_factories: dict[str, Factory] = {
    "hf": _local,
    "openai": _openai,
    "gemini": _gemini,
    "azure": partial(_openai, scheme="azure"),
    "vertex": partial(_gemini, scheme="vertex"),
    "saved": lambda name, _: SavedBackend(name),
}
_built: dict[tuple[object, ...], Backend] = {}
_lock = threading.Lock()


def register_backend(scheme: str, factory: Factory) -> None:
    """Make `scheme:name` usable wherever a model is named."""
    _factories[scheme] = factory


def is_model_name(name: str) -> bool:
    return name.partition(":")[0] in _factories


class Models:
    """The models of one configuration. A name or a host that is not allowed is refused at once."""

    def __init__(self, config: Config) -> None:
        self.config = config
        for name in config.models:
            self._key(name)
        self.cache = Cache(config.home) if config.cache else None

    def get(self, name: str) -> Model:
        key, (scheme, _, rest) = self._key(name), name.partition(":")
        with _lock:
            if key not in _built:
                _built[key] = _factories[scheme](rest, self.config)
        sampled = self.config.sampling and scheme != "saved"
        return Model(name, Sampled(_built[key], self.config.seed) if sampled else _built[key], self.cache)

    def forget(self) -> None:
        """Drop what the models remember of earlier images, so that the next read starts from the pixels."""
        for backend in list(_built.values()):
            backend.forget()

    def _key(self, name: str) -> tuple[object, ...]:
        config = self.config
        if not is_model_name(name):
            raise InputError(
                f"{name}: unknown back end. Start the name with {' or '.join(f'{s}:' for s in _factories)}"
            )
        if endpoint := endpoint_of(name, config):
            endpoint.check(config.allow_remote)
            return endpoint, config.remote
        return _factories[name.partition(":")[0]], name, config.device, config.dtype, config.quantize
