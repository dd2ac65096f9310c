"""Keeps the import paths of earlier releases working. They are listed in moved.toml."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any


@cache
def _moved() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


class MovedModules:
    """A finder and loader for `sys.meta_path`. It goes last, so it is asked only for modules that have no file."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith("curbside.") and name.removeprefix("curbside.") in _moved()["modules"]:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for home in reversed(_moved()["modules"][module.__name__.removeprefix("curbside.")]):
            source = import_module(f"curbside.{home}")
            names = getattr(source, "__all__", None) or [name for name in vars(source) if not name.startswith("_")]
            vars(module).update({name: getattr(source, name) for name in names})
        for old, new in _moved()["names"].items():
            if hasattr(module, new):
                setattr(module, old, getattr(module, new))
