"""Reading a choice out of free text. What is not clear is never guessed."""

import re
from collections.abc import Mapping

from curbside.cases.results import Outcome
from curbside.models.interface import Ask, Choice, Reply

_REFUSAL = re.compile(
    r"\b(?:i(?: a|')m (?:sorry|unable|not able|not a)|i (?:cannot|can't|can not|won't|am unable)|as an ai"
    r"|(?:unable|not possible|impossible) to (?:provide|determine|assist|help|diagnose|interpret|tell|say))\b",
    re.I,
)
_DENIED = re.compile(
    r"(?:\b(?:not|no|never|neither|nor|without|rather than)|n't)\W+(?:(?:an?|the|option|be)\W+)*$", re.I
)
_WRONG = re.compile(r"\W*(?:is|would be) (?:not|wrong|incorrect|unlikely)\b", re.I)
_STATED = re.compile(r"\banswer(?: is|:)\W*", re.I)


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text.replace("’", "'")))


def parse_choice(text: str, labels: Mapping[str, str], most: int = 1) -> tuple[list[str], Outcome]:
    """The options that a reply picks. `labels` maps a letter, or "yes" and "no", to each option."""
    text = text.replace("’", "'").replace("*", "").strip()
    if exact := [option for option in labels.values() if option.casefold() == text.strip(" .\"'").casefold()]:
        return exact, "ok"
    stated = _STATED.split(text)
    if is_refusal(text) and len(stated) == 1:
        return [], "refused"
    for part in dict.fromkeys([stated[-1], text]):
        if 0 < len(picked := _mentions(part, labels)) <= most:
            return picked, "ok"
    return [], "unparsed"


def choice_from(reply: Reply, ask: Ask) -> Choice:
    """A written reply as a choice. It has no probability of its own, so it gets a fixed one."""
    choice = Choice(**reply.model_dump(exclude={"text", "tool_calls"}), basis="a written reply, at a fixed 0.8")
    if reply.outcome == "ok":
        picked, choice.outcome = parse_choice(reply.text, ask.labels)
        choice.probabilities = {o: 0.8 if o in picked else 0.2 / (len(ask.options) - 1) for o in ask.options if picked}
        choice.error = None if picked else f"{choice.outcome}: {reply.text[:200]}"
    return choice


def _mentions(text: str, labels: Mapping[str, str]) -> list[str]:
    spans = []
    for label, option in labels.items():
        patterns = [_option_pattern(option)] + [_letter_pattern(label)] * (len(label) == 1)
        spans += [(match.span(), option) for pattern in patterns for match in re.finditer(pattern, text)]
    found = [
        option
        for (start, end), option in sorted(spans)
        # "non-contrast CT" does not also name "CT", nor "hepatitis B" option B
        if not any(s <= start and end <= e and e - s > end - start for (s, e), _ in spans)
        and not _DENIED.search(
            text[max(0, start - 40) : start].rpartition(",")[2].rpartition(";")[2].rpartition(".")[2]
        )
        and not _WRONG.match(text, end)
    ]
    return list(dict.fromkeys(found))


def _option_pattern(option: str) -> str:
    if option.casefold() == "no":  # "no" answers at the start or by itself, and not in "yes, with no effusion"
        return r"(?i)^\W*no\b(?![-/]| (?:idea|way|one|comment|answer|image|doubt))|\bno(?=\s*(?:[.,;!)\"]|$|or\b))"
    return rf"(?i)(?<![\w-]){re.escape(option)}(?![\w-])"


def _letter_pattern(letter: str) -> str:
    """ "A" and "I" are words too, unless set off like a label."""
    alone = r"(?=\s*(?:[.,;:)\]\"\n]|$|is\b|and\b|or\b))" if letter in "AI" else r"(?![\w'-])"
    return rf"(?<![\w-]){letter}{alone}|^\W*{letter.lower()}(?=\W*$)"
