"""Back ends by name. Each model is built once for the process, whoever asks for it."""

import threading
from collections.abc import Callable

from curbside.config import Config
from curbside.errors import InputError
from curbside.models.cache import Cache
from curbside.models.interface import Backend
from curbside.models.model import Model

Factory = Callable[[str, Config], Backend]


def _local(name: str, config: Config) -> Backend:
    from curbside.models.hf import TransformersBackend

    return TransformersBackend(name, config.device, config.dtype)


_factories: dict[str, Factory] = {"hf": _local}
_built: dict[tuple[object, ...], Backend] = {}
_lock = threading.Lock()


def register_backend(scheme: str, factory: Factory) -> None:
    """Make `scheme:name` usable wherever a model is named."""
    _factories[scheme] = factory


def _factory(name: str) -> Factory:
    scheme = name.partition(":")[0]
    if scheme not in _factories:
        raise InputError(f"{name}: unknown back end. Start the name with {' or '.join(f'{s}:' for s in _factories)}")
    return _factories[scheme]


class Models:
    """The models of one configuration."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.cache = Cache(config.home) if config.cache else None
        for member in config.panel:
            _factory(member.model)

    def get(self, name: str) -> Model:
        factory = _factory(name)
        key = (factory, name, self.config.device, self.config.dtype)
        with _lock:
            if key not in _built:
                _built[key] = factory(name.partition(":")[2], self.config)
        return Model(name, _built[key], self.cache)

    def forget(self) -> None:
        """Drop what the models remember of earlier images, so that the next read starts from the pixels."""
        for backend in list(_built.values()):
            backend.forget()
