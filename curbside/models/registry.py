"""Back ends by name. Each model is built once for the process, whoever asks for it."""

import threading
from collections.abc import Callable
from functools import partial

from curbside.config import Config
from curbside.errors import InputError
from curbside.models.cache import Cache
from curbside.models.interface import Backend
from curbside.models.model import Model
from curbside.models.remote.endpoint import HOW_TO_GIVE_A_KEY, endpoint_of
from curbside.models.sampled import Sampled
from curbside.models.saved import SavedBackend

Factory = Callable[[str, Config], Backend]


def _local(name: str, config: Config) -> Backend:
    from curbside.models.hf.backend import TransformersBackend

    return TransformersBackend(
        name, config.device, config.dtype, quantize=config.quantize, max_loaded=config.max_loaded
    )


def _remote(scheme: str, name: str, config: Config) -> Backend:
    """Only the SDK that is needed is imported, since each is slow to load."""
    endpoint = endpoint_of(f"{scheme}:{name}", config)
    assert endpoint
    if scheme in ("openai", "azure"):
        from curbside.models.remote.openai import OpenAIBackend

        return OpenAIBackend(endpoint, config.remote)
    from curbside.models.remote.gemini import GeminiBackend

    return GeminiBackend(endpoint, config.remote)


_factories: dict[str, Factory] = {
    "hf": _local,
    **{scheme: partial(_remote, scheme) for scheme in ("openai", "gemini", "azure", "vertex")},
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
        self._presumed: dict[str, str] = {}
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
        if not (endpoint := endpoint_of(name, config)):
            return _factories[name.partition(":")[0]], name, config.device, config.dtype, config.quantize
        endpoint.check(config.allow_remote)
        # A run's targets are not in the settings, so each of them could pass for the only server.
        presumed = endpoint.presumed and endpoint.key
        if presumed and self._presumed.setdefault(endpoint.scheme, endpoint.origin) != endpoint.origin:
            raise InputError(f"{endpoint.key_variable} could be meant for either of two servers. {HOW_TO_GIVE_A_KEY}.")
        return endpoint, config.remote
