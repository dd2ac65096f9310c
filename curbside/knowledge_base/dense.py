"""Vector search in embedded Chroma. The vectors are ours, so Chroma never fetches a model."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock, Timeout

from curbside.knowledge_base.library import Library
from curbside.storage import digest

_BATCH = 2000
_indexes: dict[Path, "DenseIndex"] = {}


class DenseIndex:
    """A copy of a library's vectors. Its state is `writing` during a change, and after it a name for that version.

    An index that was left `writing` by a kill is made again. Since Chroma can miss another process's writes, a
    reader opens it anew whenever the name changes.
    """

    def __init__(self, folder: Path, library: Library) -> None:
        self._folder, self._library = folder / "chroma", library
        self._lock = FileLock(folder / "index.lock", thread_local=False)
        self._client: Any = None
        self._collection: Any = None
        self._version = ""

    def sync(self, embedder: str) -> None:
        with self._lock:
            library = self._library
            self._close()
            if library.state("index") == "writing" or library.state("indexed by") != embedder:
                shutil.rmtree(self._folder, ignore_errors=True)
            library.set_state("index", "writing")
            self._open(embedder)
            stored, wanted = set(self._collection.get(include=[])["ids"]), library.numbers()
            stale, new = sorted(stored - wanted), sorted(wanted - stored, key=int)
            for start in range(0, len(stale), _BATCH):
                self._collection.delete(stale[start : start + _BATCH])
            for start in range(0, len(new), _BATCH):
                if rows := list(library.vectors(embedder, new[start : start + _BATCH])):
                    numbers, collections, vectors = zip(*rows, strict=True)
                    self._collection.add(
                        list(numbers), np.array(vectors), [{"collection": name} for name in collections]
                    )
            self._version = uuid4().hex
            library.set_state("indexed by", embedder)
            library.set_state("index", self._version)
            for path in [self._folder, *self._folder.rglob("*")]:  # Chroma makes them readable by everyone
                path.chmod(0o700 if path.is_dir() else 0o600)

    def search(self, embedder: str, vector: np.ndarray, count: int, collection: str | None) -> list[str]:
        """The nearest passages; none while another process is changing the index."""
        with suppress(Timeout), self._lock.acquire(timeout=5):
            version = self._library.state("index")
            if version in ("", "writing") or not self._folder.exists() or self._library.state("indexed by") != embedder:
                self.sync(embedder)
            elif version != self._version:
                self._close()
                self._open(embedder)
                self._version = version
            where = {"collection": {"$in": [collection, ""]}} if collection else None
            return self._collection.query([vector], n_results=count, where=where, include=[])["ids"][0]
        return []

    def _open(self, embedder: str) -> None:
        import chromadb

        self._client = chromadb.PersistentClient(self._folder, chromadb.Settings(anonymized_telemetry=False))
        self._collection = self._client.get_or_create_collection(
            f"passages-{digest(embedder)[:16]}", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )

    def _close(self) -> None:
        if self._client:
            self._client.close()
        self._client = self._collection = None


def index_of(folder: Path, library: Library) -> DenseIndex:
    """One for each folder in a process, since Chroma's clients of one folder share their state."""
    return _indexes.setdefault(folder, DenseIndex(folder, library))
