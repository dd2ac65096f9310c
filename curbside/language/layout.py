"""A sentence from a form, a table, shorthand or dictation, written out as the prose that the other rules read.

Only the rules see this. What is quoted to the user is always the sentence as it was given.
"""

import re
from itertools import pairwise

from curbside.language.dictation import end_denials
from curbside.language.sentences import BARE_ANSWER, HEADING, REFERS_BACK, may_end_a_statement
from curbside.language.tables import read_table
from curbside.language.tick_boxes import read_boxes
from curbside.language.vital_signs import plain_numbers

_KEY = re.compile(r'[{"]{1,2}(\w+)" ?: ?"?([\w .]*)"?}?')
_LEGEND = re.compile(r" ?[(\[](?:y|yes) ?(?:/|or) ?(?:n|no)[)\]] ?[:=?]? ?", re.I)
_ON_THE_NEXT_LINE = re.compile(rf"(?<=\w)(?::|(\?))? *\r?\n\s*(?={BARE_ANSWER}\W*$)", re.I)
_LEADER = re.compile(rf"(?<=[^\W_])(?: ?[._]{{3,80}} ?(?={BARE_ANSWER}\W*$)|,(?=(?:yes|no|true|false)$))", re.I)
_Y_OR_N_FIRST = re.compile(r"^([YN]) {2,}(\w[\w ]*)$")
_ZERO_OR_DASH = re.compile(r"(?<=[a-z]): *(?:0|[–-])(?= *(?:[,;\n]|\.?$))", re.I)
_BEFORE_A_NO = re.compile(
    r"(?: (?:present|seen|visible|at all|ever|recently|(?:in|(?<=changed ))(?: ?(?:size|shape|colou?r))"
    r"|on th(?:e|is) \w+)){1,2}(?= ?[:?] ?no\b)",
    re.I,
)
# Of these it is the "no" that warns.
_WARNS_IF_NO = re.compile(r"\b((?:heal|blanch|respond)(?:s|es|ed|ing)?) ?[:?] ?no?\b", re.I)

_SYMBOL_FOR_NO = re.compile(r"(?:^|(?<=[^\d\s])\s)(?:[°º]|[Øø∅] ?)(?=[a-z]{2})", re.I)
_SIGN_FIRST = re.compile(r"(?:[\w ]+: *(?=.+\([+-]\)))?\([+-]\) ?[a-z].*\w\.?", re.I)
_SIGN_LAST = re.compile(r"(?:[a-z]+(?: [a-z]+)?[+-](?:,? |\.?$)){2,}", re.I)

_IT = re.compile(rf"^(?P<first>.*\w)\.\s+(?P<second>(?={REFERS_BACK})\w+(?P<said>.*))$", re.I | re.S)
_THERE_IS_NONE = re.compile(
    r"(?:look|search|check)\w*(?: \w+)? for ([\w ]{1,60})"
    r"\. There (?:is|are|was|were) none\b",
    re.I,
)


def as_prose(sentence: str) -> str:
    text = _form_entries(read_table(read_boxes(sentence)))
    if not HEADING.match(text):  # under a heading, each line is an item
        text = re.sub(r"(?<=[\w,]) *\r?\n *(?=\w)", " ", text)
    return end_denials(_with_subjects(_shorthand(plain_numbers(text))))


def readings(sentence: str) -> list[str]:
    """The sentence as prose, and any part of it that may have been meant alone. A warning sign in either counts."""
    parts = [sentence]
    if not HEADING.match(sentence):
        lines = sentence.splitlines()
        parts += [after for before, after in pairwise(lines) if may_end_a_statement(before) and after[:1].islower()]
    if joined := _IT.match(sentence):
        parts.append(joined["first"])
    return [as_prose(part) for part in parts]


def _form_entries(text: str) -> str:
    """Each as "label: answer"."""
    text = _KEY.sub(_json_entry, text)
    text = _LEGEND.sub(": ", text)
    text = _ON_THE_NEXT_LINE.sub(lambda match: "? " if match[1] else ": ", text)
    text = _LEADER.sub(": ", text)
    text = _Y_OR_N_FIRST.sub(r"\2: \1", text)
    text = _ZERO_OR_DASH.sub(": no", text)
    text = _BEFORE_A_NO.sub("", text)
    return _WARNS_IF_NO.sub(r"not \1", text)


def _json_entry(entry: re.Match[str]) -> str:
    value = {"true": "yes", "false": "no"}.get(entry[2].lower(), entry[2])
    return f"{entry[1].replace('_', ' ')}: {value};"


def _shorthand(text: str) -> str:
    if _SIGN_FIRST.fullmatch(text):
        text = re.sub(r"\(([+-])\) ?", lambda match: "; " if match[1] == "+" else "; no ", text)
    if _SIGN_LAST.fullmatch(text):
        text = re.sub(r"([+-]),?", lambda match: ": yes;" if match[1] == "+" else ": no;", text)
    return _SYMBOL_FOR_NO.sub("; no ", text)


def _with_subjects(text: str) -> str:
    """A second sentence is also kept as it was, in case its "it" is something else."""
    text = _THERE_IS_NONE.sub(r"found no \1", text)
    return _IT.sub(r"\g<first>\g<said>; \g<second>", text).replace(".;", ";")
