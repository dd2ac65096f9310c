"""Finding a model's files. A model that is already on the machine never causes a network request."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import GatedRepoError
from huggingface_hub.utils.tqdm import disable_progress_bars

from curbside.errors import ModelError
from curbside.storage import digest

CANNOT_DOWNLOAD = "could not be downloaded"
_WANTED = ["*.json", "*.txt", "*.jinja", "*.model", "*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*", "original/*"]
# The revisions that the shipped probes and records were made with. A mirror that lacks one gives its main branch
# instead.
_PINNED = {
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
# A consult asks for a model many times, and each failed download can take a while.
_RETRY_AFTER = 60
_failed: dict[str, tuple[float, str]] = {}
_found: dict[str, Path] = {}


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
    repo, revisions = _revisions(name)
    if name in _found and _found[name].is_dir():
        return Snapshot(_found[name], _found[name].name)
    if cached := next(filter(None, (_cached(repo, revision) for revision in revisions)), None):
        _found[name] = cached
        return Snapshot(cached, cached.name)
    if name not in _failed or time.monotonic() - _failed[name][0] > _RETRY_AFTER:
        for revision in revisions:
            try:
                folder = _download(repo, revision)
                return Snapshot(folder, folder.name)
            except Exception as error:  # the hub client's errors have no common base
                _failed[name] = time.monotonic(), _why(repo, error)
    raise ModelError(f"{name} is not a folder and {CANNOT_DOWNLOAD}{_failed[name][1]}")


def _why(repo: str, error: Exception) -> str:
    if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
        return f": it is gated. Accept its terms on the page of {repo} at Hugging Face, and set HF_TOKEN."
    cause = str(error).strip().split("\n")[0]
    return f" ({cause}). Check the name and the network."


def is_cached(name: str) -> bool:
    repo, revisions = _revisions(name)
    return Path(name).expanduser().is_dir() or any(_cached(repo, revision) for revision in revisions)


def _revisions(name: str) -> tuple[str, list[str | None]]:
    repo, _, revision = name.partition("@")
    return repo, [revision] if revision else list(dict.fromkeys([_PINNED.get(repo), None]))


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
    files: dict[str, Any] = {"revision": revision, "allow_patterns": _WANTED, "ignore_patterns": _UNWANTED}
    size = ""
    # A mirror may not tell the size, and any real fault comes again below.
    with suppress(Exception), disable_progress_bars():
        needed = [file for file in snapshot_download(repo, dry_run=True, **files) if file.will_download]
        size = f"{sum(file.file_size for file in needed) / 1e6:,.0f} MB, "
    print(f"Downloading {repo} ({size}first use only)", file=sys.stderr)
    return Path(snapshot_download(repo, **files))
