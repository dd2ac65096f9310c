"""Hybrid search over the knowledge base."""

import threading
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from curbside.config import Config
from curbside.knowledge_base.glossary import glossary
from curbside.knowledge_base.lexical import LexicalIndex
from curbside.knowledge_base.passages import Hit, Passage
from curbside.models.encoders import rerank

if TYPE_CHECKING:
    from curbside.knowledge_base.dense import DenseIndex

_CANDIDATES = 10
_FUSION = 60


class KnowledgeBase:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._lock = threading.Lock()

    @cached_property
    def passages(self) -> dict[str, Passage]:
        return {passage.id: passage for passage in glossary()}

    @cached_property
    def _lexical(self) -> LexicalIndex:
        return LexicalIndex({key: passage.searchable for key, passage in self.passages.items()})

    @cached_property
    def _dense(self) -> "DenseIndex":
        from curbside.knowledge_base.dense import DenseIndex

        config = self.config
        return DenseIndex(config.home / "knowledge", config.knowledge.embedder, config.device, self.passages)

    def search(self, query: str, count: int = 5, collection: str | None = None) -> list[Hit]:
        """The best passages, leaving out those that the reranker finds irrelevant."""
        with self._lock:
            lexical = [
                k
                for k in self._lexical.search(query)
                if not collection or self.passages[k].collection in (collection, "")
            ]
            rankings = [lexical[:_CANDIDATES], self._dense.search(query, _CANDIDATES, collection)]
        fused: dict[str, float] = defaultdict(float)
        for ranking in rankings:
            for rank, key in enumerate(ranking):
                fused[key] += 1 / (_FUSION + rank)
        candidates = [self.passages[key] for key in sorted(fused, key=lambda key: -fused[key])[:_CANDIDATES]]
        settings = self.config.knowledge
        scores = (
            rerank(settings.reranker, self.config.device, query, [p.searchable for p in candidates])
            if candidates
            else []
        )
        hits = [Hit(**passage.model_dump(), score=score) for passage, score in zip(candidates, scores, strict=True)]
        return sorted((hit for hit in hits if hit.score >= settings.min_score), key=lambda hit: -hit.score)[:count]
