"""The embedder and the reranker, each loaded once."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from curbside.models.hub import locate

_lock = threading.Lock()


@cache
def _load(kind: str, name: str, device: str) -> Any:
    import sentence_transformers

    from curbside.models.hardware import choose_device, quieten_transformers

    quieten_transformers()
    return getattr(sentence_transformers, kind)(str(locate(name).folder), device=choose_device(device))


def embed(name: str, device: str, texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, of shape (texts, width)."""
    with _lock:
        model = _load("SentenceTransformer", name, device)
        return model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)


def rerank(name: str, device: str, query: str, texts: Sequence[str]) -> list[float]:
    """The cross-encoder's logit that each text answers the query."""
    with _lock:
        model = _load("CrossEncoder", name, device)
        scores = model.predict([(query, text) for text in texts], activation_fn=lambda x: x, show_progress_bar=False)
    return [float(score) for score in scores]
