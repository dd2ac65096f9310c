"""Importing the user's code by `module:attr`, and noticing when it has changed."""

import importlib
import inspect
import sys
import threading
from collections.abc import Collection
from pathlib import Path
from types import CodeType
from typing import Any

from curbside.engine.targets.sources import digest_of, local_sources
from curbside.errors import InputError, describe
from curbside.storage import digest

# What was passed as an object, by the name under which its run is stored.
_given: dict[str, Any] = {}
# For each module that was imported here, the files that it came from and their digest then.
_imported: dict[str, tuple[set[Path], str]] = {}
_lock = threading.RLock()


def name_of(thing: Any, taken: Collection[str] = ()) -> str:
    """Give an object a name by which `load` finds it."""
    name = f"{getattr(thing, '__module__', 'own')}:{getattr(thing, '__name__', type(thing).__name__)}"
    if name in taken:
        name += f"-{len(taken) + 1}"
    _given[name] = thing
    return name


def load(name: str, role: str = "Target") -> Any:
    if name in _given:
        return _given[name]
    module, attribute = _import_path(name)
    try:
        with _lock:
            found = getattr(importlib.import_module(module), attribute)
            if module not in _imported:
                files = _files(module)
                _imported[module] = files, digest_of(files)
    except (Exception, SystemExit) as error:  # importing runs the user's code, which may even exit with 0
        raise InputError(f"{role} {name!r} cannot be loaded ({describe(error)}). Name it as module:attr.") from None
    if not callable(found) and not hasattr(found, "invoke"):
        raise InputError(f"{role} {name!r} is neither a function nor a Runnable.")
    return found


def load_afresh(name: str, role: str = "Target") -> Any:
    """As `load`, but code that was edited since this process imported it, as in a notebook, is imported again."""
    if name not in _given:
        module = _import_path(name)[0]
        files, then = _imported.get(module, (set(), digest_of(set())))
        if digest_of(files) != then:
            del _imported[module]
            for known, loaded in list(sys.modules.items()):
                if known != "__main__" and Path(vars(loaded).get("__file__") or "") in files:
                    del sys.modules[known]
        importlib.invalidate_caches()
    return load(name, role)


def takes_two(function: Any) -> bool:
    """Whether a function of the user's takes an optional second argument."""
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):
        return False
    return True


def code_of(name: str) -> str | None:
    """A digest of the user's own code behind a name, or None if that cannot be seen."""
    if name not in _given:
        load(name)
        return digest_of(_files(_import_path(name)[0]))
    thing = inspect.unwrap(getattr(_given[name], "func", _given[name]))  # a RunnableLambda or a partial
    function = thing if inspect.isroutine(thing) else getattr(type(thing), "invoke", type(thing).__call__)
    code = getattr(function, "__code__", None)
    if code is None or function.__module__.startswith(("langchain", "langgraph")):
        return None
    file = Path(code.co_filename)
    return digest([_compiled(code), digest_of(local_sources(file)) if file.is_file() else ""])


def _compiled(code: CodeType) -> list[object]:
    """A function in a notebook has no file. A set's order differs between processes, so it is sorted."""
    constants = [
        _compiled(c) if isinstance(c, CodeType) else sorted(map(repr, c)) if isinstance(c, frozenset) else repr(c)
        for c in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, constants]


def _import_path(name: str) -> tuple[str, str]:
    module, _, attribute = name.rpartition(":")
    folder = Path(module).absolute().parent if module.endswith(".py") else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    return Path(module).stem if module.endswith(".py") else module, attribute


def _files(module: str) -> set[Path]:
    file = getattr(sys.modules[module], "__file__", None)
    return local_sources(Path(file)) if file else set()
