"""BM25 in memory, for the glossary. The library, which may be large, keeps its BM25 index on disk."""

import math
import re
from collections.abc import Mapping

from rank_bm25 import BM25Okapi

_STOP = frozenset(
    (
        "a an and any are as at be by does for from has how in is it of on or that the there this to what which with"
    ).split()
)


def words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.casefold()) if word not in _STOP]


def terms(text: str) -> list[str]:
    return [re.sub(r"(?<=\w{3})(?<!s)s$", "", word) for word in words(text)]


class _PositiveBM25(BM25Okapi):
    """Okapi's own weight is zero or less for a word in half the passages, which in a tiny corpus is every word."""

    def _calc_idf(self, nd: dict[str, int]) -> None:
        self.idf = {word: math.log(1 + (self.corpus_size - n + 0.5) / (n + 0.5)) for word, n in nd.items()}


def by_keyword(query: str, texts: Mapping[str, str]) -> list[str]:
    """The keys of the texts that share a word with the query, best first."""
    if not texts:
        return []
    keys, scores = list(texts), _PositiveBM25([terms(text) or [""] for text in texts.values()]).get_scores(terms(query))
    return [keys[index] for index in (-scores).argsort(kind="stable") if scores[index] > 0]
