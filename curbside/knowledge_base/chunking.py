"""Cutting a section into passages, between its sentences."""

import math
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from curbside.knowledge_base.passages import Passage
from curbside.text.sentences import split

# About 190 tokens: within the embedder's window, and quick to rerank.
WORDS = 140
_ITEM = re.compile(r"\s*(?:\||[-*•] |\d{1,3}[.)] )")
_LONGEST_LEAD = 40


class _Piece(NamedTuple):
    """A sentence, or a line of a list or a table with the `lead` without which it would mislead."""

    text: str
    line: bool = False
    lead: str = ""


def chunks(section: Passage) -> Iterator[Passage]:
    """Passages of about equal length. Only white space is changed, so a quote from one is a quote from the source.

    A list or a table that is cut starts again with its lead-in or its header, and an ellipsis.
    """
    pieces = list(_pieces(section.text))
    total = sum(len(piece.text.split()) for piece in pieces)
    target = total / math.ceil(total / WORDS) if total else 0
    held, size = "", 0
    for before, piece in zip([_Piece(""), *pieces], pieces, strict=False):
        length = len(piece.text.split())
        if held and (size >= target or size + length > 1.2 * WORDS):
            yield section.model_copy(update={"text": held})
            held, size = piece.lead and f"{piece.lead}\n…", 0
        held += ("\n" if piece.line or before.line else " ") * bool(held) + piece.text
        size += length
    if held:
        yield section.model_copy(update={"text": held})


def _pieces(text: str) -> Iterator[_Piece]:
    last = ""
    for is_list, group in groupby(filter(str.strip, text.split("\n")), lambda line: bool(_ITEM.match(line))):
        lines = [" ".join(line.split()) for line in group]
        if not is_list:
            prose = " ".join(lines)
            starts = [sentence.start for sentence in split(prose)][1:]
            for start, end in zip([0, *starts], [*starts, len(prose)], strict=True):
                last = prose[start:end].strip()
                yield from map(_Piece, _at_most(last))
            continue
        lead = [" ".join(last.split()[-_LONGEST_LEAD:])] if last.endswith(":") else []
        for number, line in enumerate(lines):
            header = [lines[0]] if number and lines[0].startswith("|") else []
            yield from (_Piece(part, True, "\n".join(lead + header)) for part in _at_most(line))


def _at_most(text: str) -> list[str]:
    words = text.split()
    return [" ".join(words[n : n + WORDS]) for n in range(0, len(words), WORDS)]
