"""A text cut into segments, each a verbatim stretch of it."""

import re
from collections.abc import Iterable
from typing import Any

from curbside.cases.document import Mention, Segment, Status
from curbside.text.layout import BOX, continues_table

_BOUNDARY = re.compile(
    r"""(?<![.!?;。！？；])[.!?;。！？；]+["'”’)]*(?=\s|$)|\n"""
    # Typed notes often lose the space after a full stop.
    r"|(?<=[a-z]{2})[.!?](?=[A-Z])|(?<=[A-Z\d)%]{2}|[a-z ][\d)])[.!](?=[A-Z][A-Za-z]|A )"
    r"|(?<=[A-Za-z)]{2})\.(?=\d{1,2}[.)] ?[A-Za-z])"
    r"|(?<=[A-Za-z]{3})\.(?!(?:com|org|gov|net|edu|png|jpe?g|dcm|pdf|txt|html?)\b)(?=[a-z]{2,20} )"
)
# A heading that says something of every item under it, as "No evidence of:" does. Its list stays in its sentence.
HEADING = re.compile(
    r"\s{0,9}(?P<heading>(?:[\w/]{1,20} ){0,6}?(?:no|not|none|nil|denie[sd]|negatives?|absent|without|rule[ds]? out|r/o"
    r"|exclude[ds]?|if|for|pmhx?|fhx?|(?:past|previous|prior|family|medical) (?:history|hx)|(?:history|hx)(?= of ?:))"
    r"(?: [\w/]{1,20}){0,6}) ?:",
    re.I,
)
_ITEM = re.compile(
    r"[ \t]{0,9}(?:(?:[-*•–]|\d{1,2}[.)]) ?[^\n:]{1,60}(?:\n|$)"
    r"|(?!.{0,40}\b(?:is|has|have|now|today|for|since|with"
    r"|reports?)\b)[\w/-]{1,20}(?: [\w/-]{1,20}){0,2} ?(?:[.;\n]|$))",
    re.I,
)
BARE_ANSWER = (
    r"(?:yes|no|none(?: seen| identified)?|nil|never|absent|present|negative|not (?:seen|identified|present|evident)"
    r"|possibly|(?:\w+ly |not )?enlarged|normal(?: in)? size|normal|unremarkable|clear)"
)
_ANSWER_ALONE = re.compile(rf"(?P<indent>\s{{0,9}}){BARE_ANSWER} ?(?:[.!;\r\n]|$)", re.I)
_BOXES_ALONE = re.compile(rf"(?=[^\n]{{0,12}}(?:{BOX}))(?:{BOX}|yes|no|[ \t/]){{2,20}}(?:[\r\n]|$)", re.I)
# "There is now." and "It was 81." say nothing without the sentence before them.
_REFERS_BACK = re.compile(
    r"\s{1,3}(?:(?:today|now) there is an? (?:\w+ )?one[\w ]{0,30}"
    r"|now (?:it|s?he|there) (?:is|does|has)|there (?:is|was)n.?t (?:one|any)"
    r"|(?:it|this|s?he|there) (?:is|was|are|were|does|has)"
    r"(?: (?:since|one|\w+ly)){0,2} (?:now|today|none|resolved|cleared|enlarged|on the (?:left|right)|\d{2,3} ?%?))"
    r"(?:\.(?!\d)|$)",
    re.I,
)
_CANNOT_END = re.compile(r" (?:or|and|of|the|with|is no|are no|no significant|no acute|focal|pleural|pulmonary)$", re.I)
_ABBREVIATION = re.compile(
    r"(?:\b(?:dr|mr|mrs|ms|prof|vs|approx|e\.g|i\.e|y\.o|pt|hx|st|lt|rt|fig|incl|esp)|^\s*\d{1,2})$", re.I
)


def words(pattern: str) -> re.Pattern[str]:
    """A pattern matched as whole words in any letter case."""
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)", re.I)


def covered(pattern: re.Pattern[str] | None, text: str) -> set[int]:
    """The positions in a text that a pattern's matches take up."""
    return {at for match in pattern.finditer(text) for at in range(*match.span())} if pattern else set()


def is_inside(span: tuple[int, int], others: Iterable[tuple[int, int]]) -> bool:
    """As "CT" is in "non-contrast CT", which names only the longer option."""
    return any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in others)


def split(text: str) -> list[Segment]:
    segments, start = [], 0
    for boundary in [*_BOUNDARY.finditer(text), None]:
        end = boundary.end() if boundary else len(text)
        if boundary and _runs_on(text, start, boundary):
            continue
        piece = text[start:end]
        if re.search(r"\w", piece):
            segments.append(Segment(text=piece.strip(), start=start + len(piece) - len(piece.lstrip())))
        start = end
    return segments


def annotate(segment: Segment, span: tuple[int, int], status: Status, **fields: Any) -> None:
    """Add a mention, of a span that is counted from the segment's own start."""
    segment.mentions.append(
        Mention(start=segment.start + span[0], end=segment.start + span[1], **dict(status), **fields)
    )


def unwrapped(sentence: str) -> str:
    """With a space for each line break inside a phrase, and so with the same offsets."""
    return sentence if HEADING.match(sentence) else re.sub(r"(?<=[\w,])\n(?=[a-z])", " ", sentence)


def joined(texts: Iterable[str]) -> str:
    """One under another. A blank line follows one with no last stop, or its "no" could reach into the next."""
    whole = ""
    for text in filter(None, texts):
        if whole:
            whole += "\n" if whole.endswith((".", "!", "?")) else "\n\n"
        whole += text
    return whole


def _runs_on(text: str, start: int, boundary: re.Match[str]) -> bool:
    """An abbreviation's full stop, a list under its heading, a wrapped line, or what cannot be read alone."""
    before = text[max(start, boundary.start() - 60) : boundary.start()]
    if _continues_list(text, start, boundary) or _needs_what_came_before(text, start, boundary):
        return True
    if boundary[0] == "\n":
        return _is_wrapped(text, before.rstrip("\r "), boundary.start())
    if boundary[0] == "?" and not before[-1:].strip():  # "Cough, ? pneumonia" puts its question mark first.
        return bool(re.match(r" [A-Za-z]", text[boundary.end() : boundary.end() + 2])) and (
            not before.strip() or before.rstrip().endswith((",", ":", "-")) or text[boundary.end() + 1].islower()
        )
    return boundary[0] == "." and bool(_ABBREVIATION.search(before))


def _is_wrapped(text: str, sentence: str, at: int) -> bool:
    """Whether the line break at `at` falls inside a sentence. `sentence` is the end of what it has so far."""
    line, following = text[max(0, at - 60) : at].rpartition("\n")[2], text[at + 1 : at + 120].partition("\n")[0]
    if _CANNOT_END.search(sentence) and following.strip()[:1].isalpha():
        return True
    if not following[:1].islower():
        return False
    # A capital on this line and a full stop on the next make one sentence, and not two items of a list.
    prose = sentence.lstrip()[:1].isupper() and len(line) >= 30 and "." in following
    return prose or len(line) == 60 or sentence.endswith((",", " no"))


def _needs_what_came_before(text: str, start: int, boundary: re.Match[str]) -> bool:
    """Whether what follows is a label's answer, a table's values, or a few words on the last sentence's subject."""
    after = boundary.end()
    so_far = text[start : min(after, start + 500)].strip()
    if boundary[0].startswith("..."):
        return bool(_ANSWER_ALONE.match(text, after))
    if boundary[0] == ".":
        return bool(_REFERS_BACK.match(text, after)) and len(so_far) < 300
    if boundary[0] == "\n" and continues_table(so_far.partition("\n")[0], text[after : after + 500].partition("\n")[0]):
        return True
    if not so_far or boundary[0] not in ("?", "\n"):
        return False
    if answer := _ANSWER_ALONE.match(text, after):
        # A line with no colon may be a whole statement, and the "Nil" under it the answer to something else.
        return so_far.endswith((":", "?")) or (bool(answer["indent"]) and len(so_far.split()) <= 3)
    return bool(_BOXES_ALONE.match(text, after))


def _continues_list(text: str, start: int, boundary: re.Match[str]) -> bool:
    heading = HEADING.match(text, start)
    if not heading or boundary.start() < heading.end():
        return False
    if boundary[0] == ".":
        return bool(re.search(r"\n *\d{1,2}$", text[max(start, boundary.start() - 12) : boundary.start()]))
    # After "PMH: asthma" the next line is a new statement, since that list was written on the heading's own line.
    below = re.match(r" *\r?\n", text[heading.end() : heading.end() + 9])
    return bool((boundary[0] == ";" or (boundary[0] == "\n" and below)) and _ITEM.match(text, boundary.end()))
