"""Finding a model's files. A model that is already on the machine never causes a network request."""

import sys
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download

from curbside.errors import ModelError
from curbside.storage import digest

_WANTED = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*", "original/*"]


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    revision: str


def locate(name: str) -> Snapshot:
    """The files of a folder, or of `repo` or `repo@revision`, downloaded if need be."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.iterdir())
        return Snapshot(folder, f"local-{digest(files)[:16]}")
    repo, _, revision = name.partition("@")
    try:
        folder = _cached(repo, revision or None) or _download(repo, revision or None)
    except Exception as error:  # the hub client's errors have no common base
        cause = str(error).strip().split("\n")[0]
        raise ModelError(
            f"{name} is not a folder and could not be downloaded ({cause}). Check the name and the network."
        ) from None
    return Snapshot(folder, folder.name)


def is_cached(name: str) -> bool:
    repo, _, revision = name.partition("@")
    return Path(name).expanduser().is_dir() or _cached(repo, revision or None) is not None


def _cached(repo: str, revision: str | None) -> Path | None:
    try:
        folder = Path(hf_hub_download(repo, "config.json", revision=revision, local_files_only=True)).parent
    except (OSError, ValueError):
        return None
    return folder if _complete(folder) else None


def _complete(folder: Path) -> bool:
    """Whether an earlier download got as far as all the weights and a tokenizer or an image processor."""
    shards = list(folder.glob("*.safetensors"))
    expected = int(shards[0].stem.rpartition("-of-")[2]) if shards and "-of-" in shards[0].stem else 1
    return len(shards) >= expected and any(
        (folder / n).exists() for n in ("tokenizer.json", "preprocessor_config.json")
    )


def _download(repo: str, revision: str | None) -> Path:
    print(f"Downloading {repo} (first use only)", file=sys.stderr)
    return Path(snapshot_download(repo, revision=revision, allow_patterns=_WANTED, ignore_patterns=_UNWANTED))
