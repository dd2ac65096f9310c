"""The entries of a form that words alone do not settle: tick boxes, and the columns of a table."""

import re
from dataclasses import dataclass
from functools import lru_cache

from curbside.cases.document import State

# Any mark in a box is taken as a tick, since a tick that is missed would hide a sign.
BOX = r"\[ ?[^\s\[\]]? ?\]|\((?: ?[xX✓✔•*] ?| )\)|[☐□☑☒✓✔✅■▣]"
_YES, _NO = r"yes|y|present|pos\w*|true|\+", r"no|n|none|nil|absent|neg\w*|false|not \w+|[–-]"
_ANSWER = rf"\b(?:{_YES}|{_NO})\b"
_CHOICE = re.compile(rf"(?:(?:{BOX}) ?{_ANSWER}[\s/]*){{2}}|(?:{_ANSWER} ?(?:{BOX})[\s/]*){{2}}", re.I)
_RULE = re.compile(r"[ |:+]*-{3}[ |:+-]*")
_CELL = re.compile(r"[^|\t\s](?:[^|\t\n]*[^|\t\s])?")
_VALUE = re.compile(rf"[<>]?\d.*|(?:{_YES}|{_NO})\W*", re.I)
_SHORTHAND = [
    (re.compile(r"^N {2,}(?=\w)"), "No "),
    (re.compile(r"(?:(?<!: )\(-\)|\(-\)(?=.*\([+-]\))) ?(?=[a-z])|(?<![\w.])(?<!\d )[°ºØø∅](?=[a-z]{2})", re.I), "no "),
    (re.compile(r"(?<=[a-z]{3})(?:-(?= ?(?:[,.;]|$)| [a-z]+\+)| ?\(-\)| ?[✗✘❌])", re.I), ": no."),
]


@dataclass(frozen=True)
class FormEntry:
    """The span of a label, with what the form says of it: a `state`, or a `value` such as a number."""

    start: int
    end: int
    layout: str
    state: State | None
    value: str = ""


@lru_cache(maxsize=256)
def entries(sentence: str) -> list[FormEntry]:
    return _columns(sentence) or _choices(sentence) or _boxes(sentence)


def continues_table(heading: str, line: str) -> bool:
    """Whether a line holds the values of the columns that `heading` names, and so means nothing without it."""
    names, values = _CELL.findall(heading), _CELL.findall(line)
    if len(names) > 1 and _RULE.fullmatch(line.strip()):
        return True
    named = len(names) == len(values) > 1 and not any(map(_VALUE.fullmatch, names))
    return named and all(map(_VALUE.fullmatch, values))


def _columns(sentence: str) -> list[FormEntry]:
    heading, *lines = sentence.split("\n")
    rows = [line for line in lines if continues_table(heading, line) and not _RULE.fullmatch(line.strip())]
    found = []
    for row in rows:
        for name, value in zip(_CELL.finditer(heading), _CELL.findall(row), strict=True):
            state: State | None = None if re.match(r"[<>]?\d", value) else _state(value)
            found.append(FormEntry(*name.span(), "table", state, "" if state else value))
    return sorted(found, key=lambda entry: entry.state == "absent")


def _state(answer: str) -> State:
    return "absent" if re.fullmatch(rf"(?:{_NO})\W*", answer, re.I) else "present"


def _choices(sentence: str) -> list[FormEntry]:
    """ "Stridor: No [ ] Yes [x]". A form that says both ways has not denied it, and one left empty says nothing."""
    choices, found = list(_CHOICE.finditer(sentence)), []
    for number, choice in enumerate(choices):
        pairs = zip(re.findall(BOX, choice[0]), re.findall(_ANSWER, choice[0], re.I), strict=False)
        states = {_state(answer) for box, answer in pairs if _is_ticked(box)}
        if choices[0].start() == 0:  # each label follows its boxes
            span = choice.end(), choices[number + 1].start() if number + 1 < len(choices) else len(sentence)
        else:
            span = choices[number - 1].end() if number else 0, choice.start()
        state: State = "present" if "present" in states else "absent" if states else "conditional"
        found.append(FormEntry(*span, "tick boxes", state))
    return found


def _boxes(sentence: str) -> list[FormEntry]:
    """The few words beside an empty box say nothing. More than a few may be free text, which is never dropped."""
    boxes = list(re.finditer(BOX, sentence))
    label = r"[A-Za-z/'’-]+(?: [A-Za-z/'’-]+){0,2}"
    box_last = len(boxes) > 1 and not sentence[boxes[-1].end() :].strip(" .")
    pattern = rf"(?P<label>{label}):? ?(?P<box>{BOX})"
    if not box_last:
        pattern = rf"(?P<box>{BOX}) ?(?P<label>{label})(?= *(?:[,;.\n]|$|{BOX}))"
    empty = [match for match in re.finditer(pattern, sentence) if not _is_ticked(match["box"])] if boxes else []
    return [FormEntry(*match.span("label"), "empty box", "conditional") for match in empty]


def _is_ticked(box: str) -> bool:
    return bool(box.strip("[]() _☐□"))


def in_words(sentence: str) -> str:
    """A form's line as the trained reader is shown it: "Stridor: yes"."""
    found = entries(sentence)
    answers = {"present": "yes", "absent": "no"}
    said = [
        f"{sentence[entry.start : entry.end].strip(' :?')}: {answer}."
        for entry in found
        if (answer := entry.value or answers.get(entry.state or ""))
    ]
    if found and found[0].layout == "table":
        return " ".join(said)
    rest = sentence
    for entry in reversed(found):
        rest = rest[: entry.start] + rest[entry.end :]
    for sign, word in _SHORTHAND:
        rest = sign.sub(word, rest)
    return " ".join([*said, re.sub(BOX, " ", _CHOICE.sub(" ", rest))]).strip()
