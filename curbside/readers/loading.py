"""The readers that the settings name: a pretrained specialist, or a class as `module:Class` or `file.py:Class`."""

import importlib
import runpy
from functools import cache

from curbside.config import Config, Specialist
from curbside.errors import InputError, describe
from curbside.models import Models
from curbside.readers.base import Reader
from curbside.readers.pretrained.classifier import ClassifierReader
from curbside.readers.pretrained.xrv import XRayVision
from curbside.readers.pretrained.zero_shot import ZeroShot

_ADAPTERS: dict[str, type] = {"classifier": ClassifierReader, "zero-shot": ZeroShot, "xrv": XRayVision}


def load_reader(entry: str | Specialist, models: Models) -> Reader:
    settings = _as_specialist(entry)
    return _ADAPTERS[settings.kind](settings, models.config, models.cache) if settings else _own_reader(entry)


def specialists_in(config: Config) -> list[Specialist]:
    return list(filter(None, map(_as_specialist, config.readers)))


def _as_specialist(entry: str | Specialist) -> Specialist | None:
    if isinstance(entry, Specialist):
        return entry
    return Specialist(model=entry) if entry.partition(":")[0] in _ADAPTERS else None


@cache
def _own_reader(entry: str) -> Reader:
    """It is built once for the process, since it may hold a model."""
    place, _, name = entry.rpartition(":")
    if not place:
        raise InputError(f"Reader {entry!r}: name it as module:Class or file.py:Class.")
    try:
        names = runpy.run_path(place) if place.endswith(".py") else vars(importlib.import_module(place))
        if name not in names:
            raise LookupError(f"it defines no {name}")
        reader = names[name]() if isinstance(names[name], type) else names[name]
    except Exception as error:  # importing the user's code can raise anything
        raise InputError(f"Reader {entry} cannot be loaded ({describe(error)}).") from None
    if not isinstance(reader, Reader) or not getattr(reader, "name", ""):
        raise InputError(f"Reader {entry} must be a curbside.readers.Reader with a name.")
    return reader
