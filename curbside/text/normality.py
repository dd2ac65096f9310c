"""Blanket statements, which call an organ or a whole study normal or abnormal."""

import re
from dataclasses import dataclass

from curbside.specialties import Specialty
from curbside.text.anatomy import organs_in, sides
from curbside.text.context import assess
from curbside.text.sentences import words

NORMAL = words(
    r"normal(?:ly)?|unremarkable|clear|wnl|nad|healthy|intact|fine|ok|okay|clean|negative (?:study|exam\w*|chest"
    r"|film|scan)|unrevealing|all-clear"
)
ABNORMAL = words(
    r"abnormal\w*|patholog(?:y|ies|ic\w*)|disease\w*|wrong|affected|anomal\w+|alterations?|(?:acute|significant"
    r"|active) (?:\w+ )?(?:process|findings?)"
)
_STUDY = words(
    r"image|imaging|film|study|scan|x-? ?ray|cxr|radiograph|ct|mri|exam\w*|report\w*|read|everything|all"
    r"|appearances?|findings?|it|radiolog\w+|readers?"
)
_NOTHING = words(
    r"nothing (?:acute|of note|to (?:report|see|find)|abnormal|wrong|untoward|amiss|of concern|concerning|worrying"
    r"|unusual|sinister|remarkable|significant|(?:\w+ ){0,2}(?:found|seen|show(?:ed|n|s)|turned up|picked up|detected))"
    r"|(?:found|finds|saw|sees?|show(?:s|ed)|reveal(?:s|ed)|reported|spotted|(?:picked|turned) up) (?:nothing"
    r"|no (?:problem"
    r"|issue|concern|finding)s?)(?! to suggest| suggest| like| new| else)"
    r"|(?:not|\w+n['’]t) (?:find|see|show|reveal|spot|pick up|turn up) (?:anything|a thing|any (?:problem|issue)s?)"
)
_BEYOND_NORMAL = words(
    r"(?:above|below|exceed\w*|outside|beyond|(?:more|less|greater) than)(?: of)?(?: the)?(?= normal\b)"
)
_BEDSIDE = re.compile(r"\b(?:auscultat|on exam|sounds|sputum|function|rate|\w+ disease)", re.I)
_OTHER_TEST = words(r"bloods?|labs?|ecg|ekg|urine|swabs?|cultures?|spirometry|obs|observations|vitals|troponin")
_ONLY_A_VERDICT = re.compile(
    r"(?:\W|\d|\b(?:normal|unremarkable|clear|wnl|nad|fine|ok|okay|clean|otherwise|\w+ly|looks?|seems?|impression"
    r"|conclusion|result|opinion|is)\b)*",
    re.I,
)


@dataclass(frozen=True)
class Blanket:
    """With no `organs` it is about the whole study. An `acute` one says nothing of what is long-standing."""

    normal: bool
    organs: set[str]
    sides: set[str]
    acute: bool


def blanket_in(text: str, specialty: Specialty, asked: bool = False) -> Blanket | None:
    for clause in re.split(r"\b(?:but|however|although)\b", _BEYOND_NORMAL.sub("not", text)):
        named = [match for spec in specialty.findings.values() for match in spec.words.finditer(clause) if not asked]
        if named and not (NORMAL.search(clause) or re.search(r"\b(?:process|abnormalit\w+|findings)\b", clause, re.I)):
            continue  # "No airspace disease" denies that finding, and not every disease.
        rest = clause
        for match in named:  # "pulmonary oedema" calls no lung normal
            rest = re.sub(rf"(?:\w+ )?{re.escape(match[0])}", " ", rest)
        organs = organs_in(rest, specialty) or organs_in(clause, specialty)
        normal = _is_normal(clause, asked, named=bool(organs))
        if normal is not None:
            acute = re.search(r"\b(?:acute\w*|active|new|urgent|emergent)\b", clause, re.I)
            return Blanket(normal, organs, sides(clause), bool(acute))
    return None


def _is_normal(clause: str, asked: bool, named: bool) -> bool | None:
    if not named and not asked and _OTHER_TEST.search(clause):
        return None
    general = asked or named or _STUDY.search(clause)
    short, bedside = len(clause.split()) <= 5, not asked and _BEDSIDE.search(clause)
    nothing = _NOTHING.search(clause)
    if nothing and (general or short) and not bedside:
        said = assess(clause, nothing.start(), nothing.start() + 1)
        if said.holds is not None and not said.earlier:
            return True
    for pattern, means_normal in ((ABNORMAL, False), (NORMAL, True)):
        if not (general or (short and (not means_normal or _ONLY_A_VERDICT.fullmatch(clause)))):
            continue
        for match in pattern.finditer(clause):
            said = assess(clause, *match.span(), normal=means_normal)
            if said.holds is not None and not said.earlier and not (bedside and said.holds):
                return said.holds == means_normal
    return None
