"""A sentence from a form, a table, shorthand or dictation, written out as the prose that the other rules read.

Only the rules see this. What is quoted to the user is always the sentence as it was given.
"""

import re

from curbside.language.dictation import end_denials
from curbside.language.sentences import BARE_ANSWER, REFERS_BACK
from curbside.language.tables import read_table
from curbside.language.tick_boxes import read_boxes

_LEGEND = re.compile(r" ?[(\[](?:y|yes) ?(?:/|or) ?(?:n|no)[)\]] ?[:=?]? ?", re.I)
_ON_THE_NEXT_LINE = re.compile(rf"(?<=\w)(?::|(\?))? *\r?\n\s*(?={BARE_ANSWER}\W*$)", re.I)
_LEADER = re.compile(r"(?<=\w)(?: ?[._]{3,} ?|,)(?=(?:yes|no|true|false)\W*$)", re.I)
_Y_OR_N_FIRST = re.compile(r"^([YN]) {2,}(\w[\w ]*)$")
_ZERO_OR_DASH = re.compile(r"(?<=[a-z]): *(?:0|[–-])(?= *(?:[,;\n]|\.?$))", re.I)
_DEGREE_FOR_NO = re.compile(r"(?:^|(?<=[^\d\s])\s)[°º](?=[a-z]{2})", re.I)
_PLUS_AND_MINUS = re.compile(r"(?:[a-z]+(?: [a-z]+)?[+-](?:,? |\.?$)){2,}", re.I)
_BEFORE_AN_ANSWER = re.compile(
    r"(?: (?:present|seen|visible|at all|ever|recently|in (?:size|shape|colou?r)|on th(?:e|is) \w+)){1,2}"
    r"(?= ?[:?] ?(?:yes|no)\b)",
    re.I,
)
# Of these it is the "no" that warns.
_WARNS_IF_NO = re.compile(r"\b((?:heal|blanch|respond)(?:s|es|ed|ing)?) ?[:?] ?no?\b", re.I)
_IT = re.compile(rf"^(?P<first>.*\w)\.\s+(?P<second>(?={REFERS_BACK})\w+(?P<said>.*))$", re.I | re.S)
_THERE_IS_NONE = re.compile(r"(?:look|search|check)\w*(?: \w+)? for ([\w ]+)\. There (?:is|are|was|were) none\b", re.I)


def as_prose(sentence: str) -> str:
    text = read_table(read_boxes(sentence))
    text = _LEGEND.sub(": ", text)
    text = _ON_THE_NEXT_LINE.sub(lambda match: "? " if match[1] else ": ", text)
    text = _LEADER.sub(": ", text)
    text = _Y_OR_N_FIRST.sub(r"\2: \1", text)
    text = _ZERO_OR_DASH.sub(": no", text)
    text = _DEGREE_FOR_NO.sub("; no ", text)
    if _PLUS_AND_MINUS.fullmatch(text):
        text = re.sub(r"([+-]),?", lambda match: ": yes;" if match[1] == "+" else ": no;", text)
    text = _BEFORE_AN_ANSWER.sub("", text)
    text = _WARNS_IF_NO.sub(r"not \1", text)
    text = _THERE_IS_NONE.sub(r"found no \1", text)
    # The second sentence is kept whole too, in case its "it" is something else.
    text = _IT.sub(r"\g<first>\g<said>; \g<second>", text).replace(".;", ";")
    return end_denials(text)
