"""What this machine has, and where data could go."""

import os
import shutil
from typing import Any

from pydicom import uid
from pydicom.pixels import get_decoder

from curbside.config import Config
from curbside.models import Models
from curbside.models.checking import check_model
from curbside.models.hardware import choose_device, choose_dtype
from curbside.models.hub import is_cached, locate
from curbside.models.remote.endpoint import endpoint_of, is_loopback
from curbside.probing.features import EMBEDDER
from curbside.probing.store import ProbeStore
from curbside.storage import private_dir

_SYNTAXES = [
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000,
    uid.HTJ2K,
    uid.RLELossless,
]


def examine(config: Config, download: bool = False) -> dict[str, list[dict[str, Any]]]:
    device, needed = choose_device(config.device), local_models(config)
    for name in needed if download else ():
        locate(name)
    machine = {
        "device": device,
        "dtype": choose_dtype(config.dtype, device),
        "cores": os.cpu_count(),
        "profile": config.profile,
        "home": str(config.home),
        "free GB": round(shutil.disk_usage(private_dir(config.home)).free / 1e9),
    }
    decoders = [{"format": "JPEG, PNG, TIFF, WebP, HEIC, BMP", "decoders": "Pillow, pi-heif"}]
    decoders += [
        {"format": f"DICOM {s.name.split(':')[0]}", "decoders": ", ".join(get_decoder(s).available_plugins) or "none"}
        for s in _SYNTAXES
    ]
    models = [
        {"model": name, "state": "on this machine" if is_cached(name) else "missing: use --download"} for name in needed
    ]
    return {"machine": [machine], "decoders": decoders, "models": models, "hosts": _hosts(config)}


def check_models(config: Config) -> list[dict[str, Any]]:
    """Each configured model's abilities, tried with no cache. Saved predictions are no model to try."""
    models = Models(config.changed(cache=False, sampling=False, remote=config.remote.model_dump() | {"retries": 1}))
    seeing = [member.model for member in config.panel] + [config.writer("image_analysis")]
    names = [name for name in config.models if not name.startswith("saved:")]
    return [check_model(models.get(name), name in seeing).model_dump() for name in names]


def local_models(config: Config) -> list[str]:
    """Every model that a consult under these settings may load."""
    names = [name.removeprefix("hf:") for name in config.models if name.startswith("hf:")]
    for probe in ProbeStore(config).probes():
        names += [
            s.name.partition(":")[2].removeprefix("hf:") for s in [*probe.card.sources, *probe.card.gates.values()]
        ]
    return list(dict.fromkeys(filter(None, [*names, EMBEDDER, config.knowledge.embedder, config.knowledge.reranker])))


def _hosts(config: Config) -> list[dict[str, Any]]:
    hosts = []
    for endpoint in filter(None, (endpoint_of(name, config) for name in config.models)):
        state = (
            "this machine"
            if is_loopback(endpoint.host)
            else "allowed"
            if config.allow_remote
            else "refused without --allow-remote"
        )
        key = f"{endpoint.key_variable} is {'set' if endpoint.key else 'not set'}"
        key = f"project {endpoint.project}" if endpoint.project else key
        hosts.append(
            {"host": endpoint.host, "for": f"{endpoint.scheme}:{endpoint.model}", "patient data": state, "key": key}
        )
    return hosts
