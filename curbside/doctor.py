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
from curbside.models.remote.endpoint import Endpoint, endpoint_of, is_loopback
from curbside.probing.features import EMBEDDER, ENCODER
from curbside.probing.store import ProbeStore
from curbside.readers.loading import specialists_in
from curbside.readers.pretrained.xrv import XRayVision
from curbside.storage import private_dir

_MISSING = "missing: use --download"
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
    device = choose_device(config.device)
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
    models = [{"model": name, "state": _hub_state(name, download)} for name in local_models(config)]
    for settings in specialists_in(config):
        if settings.kind == "xrv":
            models.append({"model": settings.model, "state": _xrv_state(XRayVision(settings, config), download)})
    endpoints = filter(None, (endpoint_of(name, config) for name in config.models))
    hosts = [_host(endpoint, config.allow_remote) for endpoint in endpoints]
    return {"machine": [machine], "decoders": decoders, "models": models, "hosts": hosts}


def check_models(config: Config) -> list[dict[str, Any]]:
    """Each configured model's abilities, tried with no cache. Saved predictions are no model to try."""
    models = Models(config.changed(cache=False, sampling=False, remote=config.remote.model_dump() | {"retries": 1}))
    seeing = [member.model for member in config.panel] + [config.writer("image_analysis")]
    names = [name for name in config.models if not name.startswith("saved:")]
    return [check_model(models.get(name), name in seeing).model_dump() for name in names]


def local_models(config: Config) -> list[str]:
    """Every model that a consult under these settings may load."""
    names = [name.removeprefix("hf:") for name in config.models if name.startswith("hf:")]
    names += [settings.source for settings in specialists_in(config) if settings.kind != "xrv"]
    for probe in ProbeStore(config).probes():
        sources = [*probe.card.sources, *probe.card.gates.values()]
        names += [source.name.partition(":")[2].removeprefix("hf:") for source in sources]
    names += [ENCODER] if config.look_alikes else []
    return list(dict.fromkeys(filter(None, [*names, EMBEDDER, config.knowledge.embedder, config.knowledge.reranker])))


def _hub_state(name: str, download: bool) -> str:
    if download:
        locate(name)
    if is_cached(name):
        return "on this machine"
    return "on this machine, but only in part or at another revision" if download else _MISSING


def _xrv_state(reader: XRayVision, download: bool) -> str:
    if download:
        reader.download()
    return f"on this machine, in {reader.file.parent}" if reader.file.exists() else _MISSING


def _host(endpoint: Endpoint, allow_remote: bool) -> dict[str, str]:
    allowed = "allowed" if allow_remote else "refused without --allow-remote"
    if endpoint.project:
        key = f"project {endpoint.project}"
    elif endpoint.key_variable:
        key = f"{endpoint.key_variable} is {'set' if endpoint.key else 'not set'}"
    else:
        key = "none was set for this server"
    return {
        "host": endpoint.host,
        "for": f"{endpoint.scheme}:{endpoint.model}",
        "patient data": "this machine" if is_loopback(endpoint.host) else allowed,
        "key": key,
    }
