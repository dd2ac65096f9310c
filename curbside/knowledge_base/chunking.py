"""Cutting a section into passages, between its sentences."""

import math
from collections.abc import Iterator

from curbside.knowledge_base.passages import Passage
from curbside.language.sentences import split

# About 190 tokens: within the embedder's window, and quick to rerank.
WORDS = 140


def chunks(section: Passage) -> Iterator[Passage]:
    """Passages of about equal length. Only white space is changed, so a quote from one is a quote from the source."""
    text = " ".join(section.text.split())
    starts = [sentence.start for sentence in split(text)][1:]
    sentences = [text[start:end].split() for start, end in zip([0, *starts], [*starts, len(text)], strict=True)]
    pieces = [words[n : n + WORDS] for words in sentences for n in range(0, len(words), WORDS)]
    total = sum(map(len, pieces))
    target = total / math.ceil(total / WORDS) if total else 0
    held: list[str] = []
    for piece in [*pieces, None]:
        if held and (piece is None or len(held) >= target or len(held) + len(piece) > 1.2 * WORDS):
            yield section.model_copy(update={"text": " ".join(held)})
            held = []
        held += piece or []
