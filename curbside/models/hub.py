"""Finding a model's files. One that is whole on the machine, at the revision that is wanted, causes no request."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hf
from huggingface_hub.errors import GatedRepoError

from curbside.errors import DownloadError
from curbside.storage import digest

_WANTED = (".json", ".txt", ".jinja", ".model", ".safetensors")
_UNWANTED = ("onnx/", "openvino/", "original/")
_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.txt", "vocab.json")
# The revisions that the shipped readers and records were made with. If one cannot be had, the main branch stands in.
_PINNED = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
# A consult asks for a model many times, and each failed download can take a while.
_RETRY_AFTER = 60
_failed: dict[str, tuple[float, str]] = {}
_found: dict[str, Path] = {}
_one_download = threading.Lock()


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
    if name not in _found or not _found[name].is_dir():
        _found[name] = _fetch(name)
    return Snapshot(_found[name], _found[name].name)


def is_cached(name: str) -> bool:
    """Whether it is whole on this machine, at the revision that is wanted."""
    repo, revisions = _revisions(name)
    return Path(name).expanduser().is_dir() or _is_whole(_cached(repo, revisions[0]))


def _revisions(name: str) -> tuple[str, list[str]]:
    repo, _, revision = name.partition("@")
    return repo, [revision] if revision else list(filter(None, [_PINNED.get(repo), "main"]))


def _fetch(name: str) -> Path:
    """The cache is shared, and other code may have fetched only part of a model. That serves if no more can be had."""
    if name in _failed and time.monotonic() - _failed[name][0] < _RETRY_AFTER:
        raise DownloadError(_failed[name][1])
    repo, revisions = _revisions(name)
    for revision in revisions:
        cached = _cached(repo, revision)
        if cached and _is_whole(cached):
            return cached
        try:
            with _one_download:
                return _download(repo, revision)
        except Exception as error:  # the hub client's errors have no common base
            cause = _why(repo, error)
        if cached:
            return cached
    _failed[name] = time.monotonic(), f"{name} is not a folder and could not be downloaded{cause}"
    raise DownloadError(_failed[name][1])


def _why(repo: str, error: Exception) -> str:
    if isinstance(error, DownloadError):
        return f": {error}"
    if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
        return f": it is gated. Accept its terms on the page of {repo} at Hugging Face, and set HF_TOKEN."
    cause = str(error).strip().split("\n")[0]
    return f" ({cause}). Check the name and the network."


def _cached(repo: str, revision: str) -> Path | None:
    """The snapshot, if it has its settings and all its weights."""
    try:
        config = hf.try_to_load_from_cache(repo, "config.json", revision=revision)
    except ValueError:  # no repository could have this name
        return None
    shards = list(Path(config).parent.glob("*.safetensors")) if isinstance(config, str) else []
    expected = int(shards[0].stem.rpartition("-of-")[2]) if shards and "-of-" in shards[0].stem else 1
    return shards[0].parent if len(shards) >= expected else None


def _is_whole(folder: Path | None) -> bool:
    """A model of text needs a tokenizer, one of images needs an image processor, and one with two towers needs both."""
    if not folder:
        return False
    text = any((folder / name).exists() for name in _VOCABULARIES)
    images = any(folder.glob("*processor_config.json"))
    two_towers = b'"vision_config"' in (folder / "config.json").read_bytes()
    return text and images if two_towers else text or images


def _download(repo: str, revision: str) -> Path:
    """The largest file comes last, so a download that was cut short never looks whole."""
    config = Path(hf.hf_hub_download(repo, "config.json", revision=revision, tqdm_class=_reporting_to(lambda _: None)))
    folder, commit = config.parent, config.parent.name
    sizes = {}
    for file in hf.list_repo_tree(repo, recursive=True, revision=commit):
        if isinstance(file, hf.RepoFile) and file.path.endswith(_WANTED) and not file.path.startswith(_UNWANTED):
            sizes[file.path] = file.size
    if not any(path.endswith(".safetensors") for path in sizes):
        raise DownloadError(
            "it has no safetensors weights, and Curbside fetches no others, since a pickle can run code. "
            "If you trust it, save it to a folder with transformers, and name that folder."
        )
    if missing := [path for path in sizes if not (folder / path).exists()]:
        from curbside.console import download_bar  # rich is slow to load

        size = sum(sizes[path] for path in missing)
        with download_bar(repo, size, hidden=bool(hf.constants.HF_HUB_DISABLE_PROGRESS_BARS)) as advance:
            for path in sorted(missing, key=sizes.__getitem__):
                hf.hf_hub_download(repo, path, revision=commit, tqdm_class=_reporting_to(advance))
    return folder


def _reporting_to(advance: Callable[[float], None]) -> Any:
    """A class for the hub's client to use in place of its own bars, of which it draws one or two for each file."""

    class Hidden(hf.utils.tqdm):
        def __init__(self, **_: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float = 1) -> None:
            advance(n)

        def update_transfer(self, *_: Any, **__: Any) -> None:
            """Without these two, bytes from a Xet server would count as they arrive, and again as they are saved."""

        set_transfer_postfix_str = update_transfer

    return Hidden
