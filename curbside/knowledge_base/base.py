"""The knowledge base: the user's library, and the starter glossary behind it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from filelock import FileLock

from curbside.config import Config
from curbside.errors import InputError
from curbside.knowledge_base import ingest
from curbside.knowledge_base.dense import index_of
from curbside.knowledge_base.glossary import glossary
from curbside.knowledge_base.lexical import by_keyword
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


class _Search(NamedTuple):
    query: str
    vector: np.ndarray | None
    most: int
    collection: str | None
    method: Method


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
        search = _Search(query, self._embed([query])[0] if method != "bm25" else None, count, collection, method)
        hits = [] if self.library.is_empty() else self._in_library(search)
        if len(hits) < count and self.config.knowledge.glossary:
            lowest = min((hit.score for hit in hits), default=1)
            behind = self._in_glossary(search._replace(most=count - len(hits)))
            hits += [hit.model_copy(update={"score": hit.score * lowest}) for hit in behind]
        return hits

    def _in_library(self, search: _Search) -> list[Hit]:
        depth, near = max(search.most, _CANDIDATES), {}
        rankings = [] if search.method == "dense" else [self.library.search(search.query, depth, search.collection)]
        if search.vector is not None and not self.problem():
            with _lock:
                index = index_of(self.folder, self.library)
                rankings.append(index.search(self.embedder, search.vector, depth, search.collection))
            stored = self.library.vectors(self.embedder, list(fuse(rankings)))
            near = {number: float(vector @ search.vector) for number, _, vector in stored}
        return self._best(search, rankings, self.library.passages(list(fuse(rankings))), near)

    def _in_glossary(self, search: _Search) -> list[Hit]:
        passages = {p.id: p for p in glossary() if not search.collection or p.collection == search.collection}
        texts, near = {key: passage.searchable for key, passage in passages.items()}, {}
        rankings = [] if search.method == "dense" else [by_keyword(search.query, texts)]
        if search.vector is not None and passages:
            if search.collection not in self._glossary_vectors:
                self._glossary_vectors[search.collection] = self._embed(list(texts.values()))
            cosines = self._glossary_vectors[search.collection] @ search.vector
            near = dict(zip(passages, cosines.tolist(), strict=True))
            rankings.append(sorted(near, key=lambda key: -near[key]))
        return self._best(search, rankings, passages, near)

    def _best(
        self, search: _Search, rankings: list[list[str]], passages: dict[str, Passage], near: dict[str, float]
    ) -> list[Hit]:
        query, _, count, _, method = search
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

    def _near_enough(self, keys: list[str], ranked: list[str], near: dict[str, float]) -> list[str]:
        """The passages for a lay description, best first. An irrelevant one has none."""
        threshold = self.config.knowledge.min_similarity
        if max(near.values(), default=0) < threshold - _NEAREST_SHORT:
            return []
        bonus = {key: _KEYWORD_BONUS * _FUSION * share for key, share in fuse([ranked]).items()}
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
