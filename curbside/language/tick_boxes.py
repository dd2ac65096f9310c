"""A line of tick boxes, put into words: "Stridor: No [ ] Yes [x]" is "Stridor: Yes"."""

import re
from dataclasses import dataclass, field

# Any mark in a box is taken as a tick, since a tick that is missed would hide a sign.
BOX = r"\[ ?[^\s\[\]]? ?\]|\((?: ?[xX✓✔•*] ?| )\)|[☐□☑☒✓✔✅■▣]"
_BOX = re.compile(f"({BOX})")
_ANSWER = r"yes|no|y|n|present|absent|none|positive|negative|unknown"
_OPENS_WITH_ANSWER = re.compile(rf"\s*({_ANSWER})\b(.*)", re.I | re.S)
_ENDS_WITH_ANSWER = re.compile(rf"(.*?)\b({_ANSWER})\s*", re.I | re.S)
_PUNCTUATION = " \t\r\n:;,?/|.-"
# Anything but a few plain words beside an empty box may be free text, which is never dropped.
_OPTION = re.compile(r"[\w/'’-]*(?: [\w/'’-]+){0,2}")


@dataclass
class _Entry:
    label: str
    options: list[tuple[str, bool]] = field(default_factory=list)

    def in_words(self) -> str:
        label = self.label.strip(_PUNCTUATION)
        if not self.options:
            return label
        options = [(text.strip(_PUNCTUATION), ticked) for text, ticked in self.options]
        chosen = [text for text, ticked in options if ticked or not _OPTION.fullmatch(text)]
        if len(chosen) > 1 and all(map(_is_answer, chosen)):  # a form that says both ways has not denied it
            chosen = ["yes"]
        return f"{label}: {'; '.join(chosen) or 'unknown'}" if label else "; ".join(chosen)


def read_boxes(sentence: str) -> str:
    """What is ticked is said. An empty box says nothing, and denies nothing."""
    pieces = _BOX.split(sentence)
    texts, ticks = pieces[::2], [bool(box.strip("[]() _☐□")) for box in pieces[1::2]]
    is_form = not texts[0].strip(_PUNCTUATION) or (len(ticks) > 1 and not texts[-1].strip(_PUNCTUATION))
    if not ticks or not (any(ticks) or is_form):  # a stray empty box may have nothing to do with the words before it
        return sentence
    entries = _boxes_first(texts, ticks) if _box_precedes_its_words(texts) else _boxes_last(texts, ticks)
    first = entries[0]
    if not first.label.strip(_PUNCTUATION) and len(first.options) > 1 and _is_answer(first.options[0][0]):
        # As in "☑ Yes ☐ No  Fever", each label follows its boxes.
        labels = [entry.label for entry in entries[1:]] + [""]
        entries = [_Entry(label, entry.options) for label, entry in zip(labels, entries, strict=True)]
    return "; ".join(filter(None, (entry.in_words() for entry in entries)))


def _is_answer(text: str) -> bool:
    return bool(re.fullmatch(_ANSWER, text.strip(_PUNCTUATION), re.I))


def _box_precedes_its_words(texts: list[str]) -> bool:
    head = texts[0].strip()
    if not texts[-1].strip(_PUNCTUATION) or (_ENDS_WITH_ANSWER.fullmatch(head) and len(texts) > 2):
        return False
    return not head.strip(_PUNCTUATION) or head.endswith((":", "?")) or _is_answer(texts[1])


def _boxes_first(texts: list[str], ticks: list[bool]) -> list[_Entry]:
    entries = [_Entry(texts[0])]
    for text, ticked in zip(texts[1:], ticks, strict=True):
        options = entries[-1].options
        # "No" is an option of its own in "☐ Yes ☑ No  Fever", but not in "☑ No effusion".
        answer = _OPENS_WITH_ANSWER.fullmatch(text) if options and _is_answer(options[-1][0]) else None
        option, rest = answer.groups() if answer else [*re.split(r"[,;]|\s{2,}(?=\w.*:\s*$)", text, maxsplit=1), ""][:2]
        options.append((option, ticked))
        if rest.strip(_PUNCTUATION):
            entries.append(_Entry(rest))
    return entries


def _boxes_last(texts: list[str], ticks: list[bool]) -> list[_Entry]:
    entries: list[_Entry] = []
    for text, ticked in zip(texts, ticks, strict=False):
        parts = _ENDS_WITH_ANSWER.fullmatch(text) or re.fullmatch(r"(.*[:,;])(.*\w.*)", text, re.S)
        label, option = parts.groups() if parts else ("", text)
        if label.strip(_PUNCTUATION) or not entries:
            entries.append(_Entry(label))
        entries[-1].options.append((option, ticked))
    return [*entries, _Entry(texts[-1])]
