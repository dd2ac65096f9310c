"""The readers that the settings name: a pretrained specialist, or a class as `module:Class` or `file.py:Class`."""

import importlib
import runpy
from collections.abc import Callable
from functools import cache

from curbside.config import Specialist
from curbside.errors import InputError, describe
from curbside.models import Models
from curbside.readers.base import Reader
from curbside.readers.pretrained.classifier import ClassifierReader
from curbside.readers.pretrained.xrv import XRayVision
from curbside.readers.pretrained.zero_shot import ZeroShot

_ADAPTERS: dict[str, Callable[[Specialist, Models], Reader]] = {
    "classifier": ClassifierReader,
    "zero-shot": ZeroShot,
    "xrv": XRayVision,
}


def load_reader(entry: str | Specialist, models: Models) -> Reader:
    if isinstance(entry, str):
        if entry.partition(":")[0] not in _ADAPTERS:
            return _own_reader(entry)
        entry = Specialist(model=entry)
    return _ADAPTERS[entry.model.partition(":")[0]](entry, models)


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
