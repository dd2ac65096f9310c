"""Options for a closed question, taken from the alternatives that it names. The answer never shapes them."""

import re

from curbside.cases.case import YES_NO

_ARTICLES = {"a", "an", "the", "just", "is", "it", "this"}
_BREAKS = _ARTICLES | set("are was were there in of on at to for than used seen shown highlighted patient's".split())
_SHARED_NOUNS = set("side sides view image scan film lesion".split())
_SPELLINGS = {"one": "1", "single": "1", "two": "2", "grey": "gray", "saggital": "sagittal"}


def closed_options(question: str, answer: str) -> tuple[list[str], str] | None:
    """The options and the one that is the answer, or None where that is not clear."""
    if answer.strip().casefold() in YES_NO:
        return YES_NO, answer.strip().casefold()
    options = _alternatives(question)
    if len(options) < 2 or len({option.casefold() for option in options}) < len(options) or not all(options):
        return None
    scores = [_likeness(option, answer) for option in options]
    return (options, options[scores.index(max(scores))]) if max(scores) and scores.count(max(scores)) == 1 else None


def _alternatives(question: str) -> list[str]:
    before, found, after = question.strip(" ?.").rpartition(" or ")
    if not found:
        return []
    lead, *middle = [part.strip() for part in re.split(r"[,:]| or ", before) if part.strip()] or [""]
    if middle and re.match(r"(?:in )?wh", lead, re.I):  # "Which is bigger, the liver or the spleen?"
        return [_bare(item) for item in [*middle, after]]
    last = _bare(after).split()
    last = last[
        : next((n for n, word in enumerate(last) if n > 1 - (last[0] not in _BREAKS) and word in _BREAKS), None)
    ]
    if len(last) > 1 and last[-1] in _SHARED_NOUNS:
        last.pop()
    first: list[str] = []
    for word in reversed(lead.split()):
        if word.casefold() in _BREAKS or len(first) >= len(_bare(middle[0]).split() if middle else last):
            break
        first.insert(0, word)
    return [" ".join(first), *map(_bare, middle), " ".join(last)]


def _bare(text: str) -> str:
    words = text.split()
    return " ".join(words[next((n for n, word in enumerate(words) if word.casefold() not in _ARTICLES), 0) :])


def _likeness(option: str, answer: str) -> float:
    words = [[_SPELLINGS.get(w, w) for w in re.findall(r"\w+", text.casefold())] for text in (option, answer)]
    if "".join(words[0]) == "".join(words[1]):
        return 2.0
    first, second = (set(group) - _ARTICLES - _SHARED_NOUNS for group in words)
    return len(first & second) / max(1, len(first | second))
