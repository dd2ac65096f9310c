"""Vector search in embedded Chroma. The vectors are ours, so Chroma never fetches a model."""

from collections.abc import Mapping
from pathlib import Path

import chromadb
from filelock import FileLock

from curbside.knowledge_base.passages import Passage
from curbside.models.encoders import embed
from curbside.models.hub import locate
from curbside.storage import digest, private_dir

FORMAT_VERSION = 1


class DenseIndex:
    """Each embedder has its own collection, since Chroma cannot tell two of the same width apart."""

    def __init__(self, folder: Path, embedder: str, device: str, passages: Mapping[str, Passage]) -> None:
        self._embedder, self._device = embedder, device
        identity = {"embedder": embedder, "revision": locate(embedder).revision, "format_version": FORMAT_VERSION}
        with FileLock(private_dir(folder) / "index.lock"):
            client = chromadb.PersistentClient(folder / "chroma", chromadb.Settings(anonymized_telemetry=False))
            self._collection = client.get_or_create_collection(
                f"passages-{digest(identity)[:16]}",
                configuration={"hnsw": {"space": "cosine"}},
                metadata=identity,
                embedding_function=None,
            )
            stored = set(self._collection.get(include=[])["ids"])
            if stale := sorted(stored - passages.keys()):
                self._collection.delete(stale)
            if new := sorted(passages.keys() - stored):
                vectors = embed(embedder, device, [passages[key].searchable for key in new])
                self._collection.add(
                    ids=new, embeddings=vectors, metadatas=[{"collection": passages[key].collection} for key in new]
                )

    def search(self, query: str, count: int, collection: str | None) -> list[str]:
        where = {"collection": {"$in": [collection, ""]}} if collection else None
        vectors = embed(self._embedder, self._device, [query])
        return self._collection.query(vectors, n_results=count, where=where, include=[])["ids"][0]
