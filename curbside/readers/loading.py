"""A user's own reader, named in the settings as `module:Class` or `file.py:Class`."""

import importlib
import runpy
from functools import cache

from curbside.errors import InputError, describe
from curbside.readers.base import Reader


@cache
def load_reader(entry: str) -> Reader:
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
