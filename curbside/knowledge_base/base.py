"""The knowledge base: the user's library, and the starter glossary behind it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock

from curbside.config import Config
from curbside.errors import InputError
from curbside.knowledge_base import ingest
from curbside.knowledge_base.dense import index_of
from curbside.knowledge_base.glossary import glossary
from curbside.knowledge_base.lexical import LexicalIndex
from curbside.knowledge_base.library import Library
from curbside.knowledge_base.passages import Hit, Passage
from curbside.models import encoders
from curbside.models.cache import Cache
from curbside.models.hub import locate
from curbside.storage import digest, private_dir

Method = Literal["bm25", "dense", "hybrid", "reranked"]
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]
_CANDIDATES = 30
_RERANKED = 8
_FUSION = 10
_BATCH = 128
# Past this many words a query is a description, which the encoders match far worse than BM25 does: they learnt from
# short questions. Dense search then weighs less, nothing is reranked, and one near passage shows it to be on topic.
_DESCRIPTION, _DENSE_WEIGHT, _ON_TOPIC = 35, 0.2, 0.35
# A lay description shares few words with its passage, and the reranker fails on it. From this many words on, the
# thresholds judge the query and not each passage: its nearest may fall this far short of `min_similarity`, and the
# others this far.
_LAY, _NEAREST_SHORT, _OTHERS_SHORT = 5, 0.15, 0.22
_KEYWORD_BONUS = 0.1
_lock = threading.Lock()


def fuse(rankings: Sequence[Sequence[str]], weights: Sequence[float] = (1, 1)) -> dict[str, float]:
    """Reciprocal rank fusion, best first."""
    scores: dict[str, float] = defaultdict(float)
    for ranking, weight in zip(rankings, weights, strict=False):
        for rank, key in enumerate(ranking):
            scores[key] += weight / (_FUSION + rank)
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


class KnowledgeBase:
    def __init__(self, config: Config) -> None:
        self.config, self.folder = config, config.knowledge.folder or config.home / "knowledge"
        self._cache = Cache(config.home) if config.cache else None
        self._glossary_vectors: dict[str | None, np.ndarray] = {}

    @cached_property
    def library(self) -> Library:
        private_dir(self.config.home)
        return Library(self.folder)

    @cached_property
    def embedder(self) -> str:
        """Its name and revision. Chroma cannot tell two embedders of the same width apart."""
        name = self.config.knowledge.embedder
        return f"{name}@{locate(name).revision}"

    def problem(self) -> str | None:
        """Why search is by keyword alone, if it is."""
        if self.library.is_empty() or self.library.state("embedder") == self.embedder:
            return None
        return (
            f"The knowledge base was embedded with {self.library.state('embedder')}, not {self.embedder}, so it is "
            "searched by keyword alone. Run `curbside kb rebuild`."
        )

    def add(
        self,
        paths: Iterable[Path | str],
        collection: str = "",
        licence: str = "",
        progress: Progress = lambda items, *_: items,
    ) -> ingest.Added:
        """Add files and folders. Each file is stored whole or not at all, and the next call finishes a killed one."""
        files, tally = ingest.files_in(map(Path, paths)), ingest.Added()
        with self._writing():
            if problem := self.problem():
                raise InputError(problem)
            self.library.set_state("embedder", self.embedder)
            for file in progress(files, len(files), "Files"):
                ingest.add_file(self.library, file, collection, licence, tally)
            self._index(progress)
        return tally

    def remove(self, names: Sequence[str], collection: str | None = None) -> int:
        with self._writing():
            removed = ingest.remove_files(self.library, names, collection)
            self._sync(self.library.state("embedder"))
        return removed

    def rebuild(self, progress: Progress = lambda items, *_: items) -> None:
        """Embed the stored passages with the current embedder. The files are not needed."""
        with self._writing():
            self._index(progress, afresh=True)
            self.library.set_state("embedder", self.embedder)

    def search(
        self, query: str, count: int = 5, collection: str | None = None, method: Method = "reranked"
    ) -> list[Hit]:
        """The best passages, the library's before the glossary's. Only `reranked` leaves out the irrelevant."""
        if not query.strip():
            return []
        vector = self._embed([query])[0] if method != "bm25" else None
        hits = [] if self.library.is_empty() else self._in_library(query, vector, count, collection, method)
        if len(hits) < count and self.config.knowledge.glossary:
            behind = self._in_glossary(query, vector, count - len(hits), collection, method)
            hits += [
                hit.model_copy(update={"score": hit.score * min((h.score for h in hits), default=1)}) for hit in behind
            ]
        return hits

    def _in_library(
        self, query: str, vector: np.ndarray | None, count: int, collection: str | None, method: Method
    ) -> list[Hit]:
        depth, usable = max(count, _CANDIDATES), vector is not None and not self.problem()
        rankings = [self.library.search(query, depth, collection)] * (method != "dense")
        if vector is not None and usable:
            with _lock:
                rankings.append(index_of(self.folder, self.library).search(self.embedder, vector, depth, collection))
        numbers = list(fuse(rankings))
        near = {n: float(v @ vector) for n, _, v in self.library.vectors(self.embedder, numbers)} if usable else {}
        return self._best(query, rankings, self.library.passages(numbers), near, count, method)

    def _in_glossary(
        self, query: str, vector: np.ndarray | None, count: int, collection: str | None, method: Method
    ) -> list[Hit]:
        passages = {p.id: p for p in glossary() if not collection or p.collection == collection}
        rankings, near = (
            [LexicalIndex({key: p.searchable for key, p in passages.items()}).search(query)] * (method != "dense"),
            {},
        )
        if vector is not None and passages:
            if collection not in self._glossary_vectors:
                self._glossary_vectors[collection] = self._embed([p.searchable for p in passages.values()])
            near = dict(zip(passages, (self._glossary_vectors[collection] @ vector).tolist(), strict=True))
            rankings.append(sorted(near, key=lambda key: -near[key]))
        return self._best(query, rankings, passages, near, count, method)

    def _best(
        self,
        query: str,
        rankings: list[list[str]],
        passages: dict[str, Passage],
        near: dict[str, float],
        count: int,
        method: Method,
    ) -> list[Hit]:
        described = len(query.split()) > _DESCRIPTION
        scores = fuse(rankings, (1, _DENSE_WEIGHT if described else 1))
        distinct: dict[str, str] = {}
        for key in (key for key in scores if key in passages):
            distinct.setdefault(passages[key].text.casefold(), key)
        keys = list(distinct.values())[: max(count, _RERANKED)]
        if method == "reranked" and described and near:
            keys = keys if keys and max(near.get(key, 0) for key in distinct.values()) >= _ON_TOPIC else []
        elif method == "reranked" and keys:
            settings = self.config.knowledge
            logits = dict(zip(keys, self._rerank(query, [passages[key].searchable for key in keys]), strict=True))
            scores = fuse([keys, sorted(keys, key=lambda key: -logits[key])])
            keys = [key for key in scores if logits[key] >= settings.min_score]
            if len(query.split()) >= _LAY:
                keys += self._near_enough(list(distinct.values()), rankings[0], near)
            keys = list(dict.fromkeys(keys + [key for key in scores if near.get(key, 0) >= settings.min_similarity]))
            scores = fuse([keys])
        return [Hit(**passages[key].model_dump(), score=scores[key]) for key in keys[:count]]

    def _near_enough(self, keys: list[str], by_keyword: list[str], near: dict[str, float]) -> list[str]:
        """The passages for a lay description, best first. An irrelevant one has none."""
        threshold = self.config.knowledge.min_similarity
        if max(near.values(), default=0) < threshold - _NEAREST_SHORT:
            return []
        bonus = {key: _KEYWORD_BONUS * _FUSION * share for key, share in fuse([by_keyword]).items()}
        kept = [key for key in keys if near.get(key, 0) >= threshold - _OTHERS_SHORT]
        return sorted(kept, key=lambda key: -near.get(key, 0) - bonus.get(key, 0))

    def _embed(self, texts: list[str]) -> np.ndarray:
        name = self.config.knowledge.embedder
        return self._cached([self.embedder, texts], lambda: encoders.embed(name, self.config.device, texts))

    def _rerank(self, query: str, texts: list[str]) -> list[float]:
        name = self.config.knowledge.reranker
        key = [name, locate(name).revision, query, texts]
        return self._cached(key, lambda: np.array(encoders.rerank(name, self.config.device, query, texts))).tolist()

    def _cached(self, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        return self._cache.array(None, digest(key), compute) if self._cache else compute()

    def _writing(self) -> FileLock:
        return FileLock(private_dir(self.folder) / "writing.lock")

    def _index(self, progress: Progress, afresh: bool = False) -> None:
        waiting = self.library.without_vectors(self.embedder)
        starts = range(0, len(waiting), _BATCH)
        for start in progress(starts, len(starts), "Embedding"):
            passages = list(self.library.passages(waiting[start : start + _BATCH]).values())
            vectors = encoders.embed(
                self.config.knowledge.embedder, self.config.device, [p.searchable for p in passages]
            )
            self.library.put_vectors(self.embedder, passages, vectors)
        if afresh:
            self.library.set_state("index", "writing")
        self._sync(self.embedder)

    def _sync(self, embedder: str) -> None:
        with _lock:
            index_of(self.folder, self.library).sync(embedder)
        self.library.drop_unused_vectors(embedder)
