"""Passages to cite: embedded Chroma and BM25, fused by rank and reranked by a cross-encoder."""

from curbside.knowledge_base.base import KnowledgeBase
from curbside.knowledge_base.passages import Hit, Passage

__all__ = ["Hit", "KnowledgeBase", "Passage"]
