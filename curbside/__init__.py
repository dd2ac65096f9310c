"""Curbside: a second opinion on dermatology and radiology images."""

import os
import sys
from importlib import import_module
from typing import Any

from curbside.moved import MovedModules

__version__ = "0.1.0"

# ONNX Runtime reports to its maker as it starts, on every system, unless this is set before anything imports it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# NumPy's idle threads would otherwise spin on the cores that an encoder needs. It reads this when it is imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

sys.meta_path.append(MovedModules())

# Resolved on first use, so that `import curbside` and `curbside --help` stay quick.
_PUBLIC = {
    "Case": "cases",
    "Prior": "cases",
    "Question": "cases",
    "Result": "cases",
    "read_cases": "cases",
    "Config": "config",
    "load_config": "config",
    "CurbsideError": "errors",
    "InputError": "errors",
    "build_graph": "graph",
    "consult": "graph",
    "follow_up": "graph",
    "replay": "graph",
    "consult_tools": "integrations.tools",
    "load_dataset": "datasets",
    "evaluate": "evaluation.evaluate",
    "LinearProbe": "fitting.estimator",
    "fit_probes": "fitting.run",
    "stress": "stress_tests.run",
    "guard": "guarding",
    "finetune": "finetuning.run",
    "validate": "validation",
    "Labels": "datasets",
    "score": "evaluation.scoring",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'curbside' has no attribute {name!r}")
    return getattr(import_module(f"curbside.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_PUBLIC)
