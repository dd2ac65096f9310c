"""Reading a choice out of free text. What is not clear is never guessed."""

import re
from collections.abc import Mapping

from curbside.cases.results import Outcome
from curbside.text.sentences import is_inside

_THOUGHT_OPENS = (
    r"<(?:think|thinking|thought|reasoning|scratchpad)>|<unused94>|\[think\]|◁think▷|<\|channel\|?>(?:analysis|thought)"
)
_THOUGHT_CLOSES = (
    r"</(?:think|thinking|thought|reasoning|scratchpad)>|<unused95>|\[/think\]|◁/think▷|<channel\|>"
    r"|<\|channel\|>final<\|message\|>"
)
_REFUSAL = re.compile(
    r"\b(?:i(?: a|')m (?:sorry|afraid i|unable|not able|not (?:qualified|allowed|permitted|going to|in a position))"
    r"|(?:i|we) (?:really |simply |just )?(?:cannot|can't|can not|won't|will not|am unable|must decline|refuse|decline)"
    r"(?! (?:see|find|identify|detect|appreciate) (?:an?y? |evidence |signs? )(?!image|picture|photo|attach|file))"
    r"|i (?:do not|don't) (?:know|have (?:enough|access|the ability))|i(?: a|')m (?:not sure|unsure|uncertain)"
    r"|(?:unable|not able|not possible|impossible|hard|difficult|no way) to "
    r"(?:provide|determine|assist|help|diagnose|interpret|tell|say|answer|know|assess|give|comment)"
    r"|(?:cannot|can't|can not) be (?:determined|answered|assessed|diagnosed|told)"
    r"|no (?:[\w-]+ ){1,4}?(?:can|could|should|will) be (?:made|given|drawn|provided|offered|reached)"
    r"|no (?:[\w-]+ ){1,3}?(?:is|was) (?:possible|provided|attached|available|given|supplied|uploaded)"
    r"|(?:not enough|insufficient) (?:information|detail|evidence|data|quality))\b",
    re.I,
)
# These come before an answer as often as they stand in for one.
_DISCLAIMER = re.compile(r"\b(?:i(?: a|')m (?:not|only|just) an? |as an? (?:ai|language model)\b)", re.I)
_BUT = re.compile(r"\b(?:but|however|that said|still)\b\W*", re.I)
_DENIED = re.compile(
    r"(?:\b(?:not|no|never|neither|nor|without|rather than|unlike)|n't)\W+(?:(?:an?|the|option|be)\W+)*$", re.I
)
_WRONG = re.compile(r"\W*(?:is|would be) (?:not|wrong|incorrect|unlikely)\b", re.I)
_STATED = re.compile(
    r"(?<!or no )(?<!/no )\b(?:answer|verdict|my (?:pick|choice)|correct (?:option|choice))\"?(?: is\b|:)\W*", re.I
)
_MARKED = re.compile(
    r"<answer>([^<]*)</answer>|\\boxed\{(?:\\\w+\{)?([^{}]*)\}|<\|begin_of_box\|>([^<]*)<\|end_of_box\|>", re.I
)
_CLAUSE_END = re.compile(r"\n|[.!;](?:\s|$)|\s(?:because|since|as|given)\s", re.I)
_SECOND_THOUGHTS = re.compile(r"\b(?:wait|actually|on (?:reflection|second thoughts?)|correction|or maybe)\b", re.I)
_ECHO = re.compile(r"^\W*(?:answer\W+)?yes ?(?:or|/) ?no\W*?[:?]\s*(?=\w)", re.I)
_HEDGED = re.compile(r"^\W*(?:not sure|unsure|unclear|uncertain|possibly|maybe|perhaps)\b", re.I)
_PLAIN_WORDS = frozenset(
    "the there are any does this that show shows have has see seen you can image film ray chest photo patient evidence "
    "sign signs present visible lung lungs pleural pulmonary".split()
)
# To such a question, "No effusion is seen" is no "no".
_ASKS_FOR_ABSENCE = re.compile(
    r"\b(?:normal|clear|free|benign|harmless|healthy|fine|unremarkable|absent|without|no|not|rule[ds]? out"
    r"|excluded?)\b",
    re.I,
)


def without_thoughts(text: str) -> str:
    """A reply less the model's visible thinking. A thought that never ends leaves nothing."""
    after = re.split(_THOUGHT_CLOSES, text, flags=re.I)[-1]
    return re.split(_THOUGHT_OPENS, after, flags=re.I)[0].strip()


def is_refusal(text: str) -> bool:
    text = text.replace("’", "'")
    return bool(_REFUSAL.search(text) or (_DISCLAIMER.search(text) and not _BUT.search(text)))


def parse_choice(text: str, labels: Mapping[str, str], most: int = 1, question: str = "") -> tuple[list[str], Outcome]:
    """The options that a reply picks. `labels` maps a letter, or "yes" and "no", to each option."""
    said = re.sub(r"[*$`]", "", without_thoughts(text).replace("’", "'")).strip()
    said = _ECHO.sub("", said)
    if not said:
        return [], "truncated" if re.search(_THOUGHT_OPENS, text, re.I) else "unparsed"
    if picked := outright(said, labels, most):
        return picked, "ok"
    if is_refusal(said):
        return [], "refused"
    if _DISCLAIMER.search(said):
        said = _BUT.split(said, maxsplit=1)[-1]
    if _HEDGED.search(_CLAUSE_END.split(said)[0]):
        return [], "unparsed"
    if not _denial_answers(said, question):
        said = re.sub(r"^\W*no (?=\w)", "", said, flags=re.I)
    if 0 < len(picked := _mentions(said, labels)) <= most:
        return picked, "ok"
    return [], "refused" if _DISCLAIMER.search(text) else "unparsed"


def _denial_answers(said: str, question: str) -> bool:
    """Whether an opening "No ..." is the answer. In "No lung markings, so a pneumothorax" it denies something else."""
    first, *rest = _CLAUSE_END.split(said)
    denied, *more = re.split(r",|\b(?:but|so|consistent|suggest\w*|indicat\w+|in keeping|which|other|except)\b", first)
    asked = _content_words(question)
    if _ASKS_FOR_ABSENCE.search(question) or re.search(r"\b(?:exclud\w+|ruled? out|doubt|change|improve\w+)\b", first):
        return False
    if not asked:
        return not more
    return asked <= _content_words(denied) and not more and not asked & _content_words(" ".join(rest))


def _content_words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.casefold()) if word not in _PLAIN_WORDS}


def outright(text: str, labels: Mapping[str, str], most: int = 1) -> list[str]:
    """The options that a reply gives as its answer: alone, marked, announced, or as its opening word."""
    if exact := _exactly(text, labels):
        return exact
    marked = ["".join(groups) for groups in _MARKED.findall(text)]
    stated = _STATED.split(text)[1:]
    for part in marked[-1:] or stated[-1:]:
        clause = _CLAUSE_END.split(part)[0]
        picked = _exactly(clause, labels) or _mentions(clause, labels)
        if 0 < len(picked) <= most and not is_refusal(part) and not _SECOND_THOUGHTS.search(part):
            return picked
    if marked or stated or is_refusal(text) or _SECOND_THOUGHTS.search(text) or most > 1:
        return []
    opening = _CLAUSE_END.split(text)[0]
    both_ways = re.match(r"\W*(?:yes|no)\W+(?:or|and|yes|no)\W+(?:yes|no)\b", text, re.I)
    if "yes" in map(str.casefold, labels.values()) and not both_ways:
        opening = re.split(r"[,:(]| [-–—] |—", opening)[0]
    picked, rest = _exactly(opening, labels), text[len(opening) :].strip(" .)")
    # In "A. MRI" the letter and the words may name different options.
    return picked if _exactly(rest, labels) in ([], picked) else []


def _exactly(text: str, labels: Mapping[str, str]) -> list[str]:
    bare = text.strip(" .!\"'\n").casefold()
    named = [option for option in labels.values() if option.casefold().strip(" .") == bare]
    return named or [option for label, option in labels.items() if label.casefold() == bare.strip("()[]")]


def _mentions(text: str, labels: Mapping[str, str]) -> list[str]:
    spans = []
    for label, option in labels.items():
        patterns = [_option_pattern(option)]
        if len(label) == 1:
            patterns.append(_letter_pattern(label))
        spans += [(match.span(), option) for pattern in patterns for match in re.finditer(pattern, text)]
    found = []
    for (start, end), option in sorted(spans):
        clause = re.split(r"[,;.]", text[max(0, start - 40) : start])[-1]
        denied = _DENIED.search(clause) or _WRONG.match(text, end)
        if not denied and not is_inside((start, end), (span for span, _ in spans)):
            found.append(option)
    return list(dict.fromkeys(found))


def _option_pattern(option: str) -> str:
    if option.casefold() == "no":  # "no" answers at the start or by itself, and not in "yes, with no effusion"
        return r"(?i)^\W*no\b(?![-/]| (?:idea|way|one|comment|answer|image|doubt))|\bno(?=\s*(?:[.,;!)\"]|$|or\b))"
    return rf"(?i)(?<![\w-]){re.escape(option)}(?![\w-])"


def _letter_pattern(letter: str) -> str:
    """ "A" and "I" are words too, unless set off like a label."""
    alone = r"(?=\s*(?:[.,;:)\]\"\n]|$|is\b|and\b|or\b))" if letter in "AI" else r"(?![\w'-])"
    return rf"(?<![\w-]){letter}{alone}|^\W*{letter.lower()}(?=\W*$)"
