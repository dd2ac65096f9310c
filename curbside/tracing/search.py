"""The words by which a trace is found, and where a search met them."""

import re
import unicodedata
from typing import NamedTuple

from curbside.tracing.runs import Run, given, result_of
from curbside.tracing.summaries import TraceSummary

_AROUND, _MOST_TERMS = 50, 50


class Snippet(NamedTuple):
    field: str
    before: str
    words: str
    after: str


def terms(search: str) -> list[str]:
    """Its phrases in quotes, and its other words without the punctuation around them."""
    found = re.findall(r'"([^"]+)"|([^\s",;?]+)', re.sub("[“”]", '"', folded(search)))
    return [phrase or word.strip(".:!()[]'‘") or word for phrase, word in found][:_MOST_TERMS]


def search_text(root: Run, summary: TraceSummary) -> str:
    """Two lines: the case, and then its result."""
    return "\n".join(folded(" | ".join(dict.fromkeys(text for _, text in line))) for line in _fields(root, summary))


def matches(root: Run, summary: TraceSummary, search: str) -> list[Snippet]:
    """The first place of each term, with the text around it as it was written."""
    case, result = _fields(root, summary)
    found: list[Snippet] = []
    for term in terms(search):
        if field := next(((name, text) for name, text in case + result if term in folded(text)), None):
            text = " ".join(field[1].replace("\0", " ").split())
            letters = [_plain(letter) for letter in text]
            places = [place for place, plain in enumerate(letters) for _ in plain]
            if (at := "".join(letters).find(term)) >= 0:
                start, end = places[at], places[at + len(term) - 1] + 1
                before = "…" * (start > _AROUND) + text[max(0, start - _AROUND) : start]
                after = text[end : end + _AROUND] + "…" * (len(text) > end + _AROUND)
                found.append(Snippet(field[0], before, text[start:end], after))
    return found


def folded(text: str) -> str:
    """With no letter case, accents or runs of white space, so that "muller" finds "Müller"."""
    return " ".join(_plain(text).replace("\0", " ").split())


def _plain(text: str) -> str:
    plain = text.casefold().replace("’", "'")
    if plain.isascii():
        return plain
    return "".join(c for c in unicodedata.normalize("NFKD", plain) if not unicodedata.combining(c))


def _fields(root: Run, summary: TraceSummary) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Curbside's own words stand apart, since an impression and the usual questions name every finding."""
    result, (history, priors, questions) = result_of(root), given(root)
    case = [("History", history), *(("Prior", prior) for prior in priors), *(("Question", q) for q in questions)]
    case += [("Case", summary.case_id), ("Run", summary.run), ("Arm", summary.arm), ("Condition", summary.condition)]
    case += [*(("Model", model) for model in summary.models), ("Trace", summary.trace_id)]
    said = [("Impression", (result.get("impression") or {}).get("summary", ""))]
    for answer in result.get("answers", []):
        abstained = "cannot tell" if answer["status"] == "abstained" else ""
        said += [("Question", answer["question"]), ("Answer", abstained)]
        said += [("Answer" if answer["answer"] else "Leaning", text) for text in answer["leaning"]]
    return case, said
