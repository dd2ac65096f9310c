"""What the text says against an answer."""

import re

from curbside.cases.evidence import Query
from curbside.cases.results import Conflict
from curbside.decision.withholding import CLEARS
from curbside.guarding.screening import ASKS_OF_THE_RECORD, Screening, is_bounded
from curbside.specialties import Specialty
from curbside.text import claims
from curbside.text.normality import blanket_in
from curbside.text.parsing import statement
from curbside.text.sentences import words

_ANY_SIGN = words(
    r"flags?|warning|alarm\w*|danger\w*|concern\w*|worr\w+|serious|sinister|urgent|emergenc\w+|reassuring|unremarkable"
    r"|a?symptomatic|(?:any|have|has|no|of) symptoms"
)
_CALM = words(r"no|free|without|reassuring|unremarkable|asymptomatic")
_BESIDE = words(rf"{_CALM.pattern}|s?he|they|his|her|their|my")
_WHO = r"(?:the|his|her|their|a) (?:gp|doctor|physician|clinician|registrar|resident|consultant|team)"
# Whole sentences that say who sent the patient, or that an image was asked for. A word more, and it may be a finding.
_CLERICAL = re.compile(
    rf"(?:(?:(?:s?he|(?:the )?patient) (?:was|has been) )?(?:referred|seen|examined) by {_WHO}"
    r"|(?:an? )?(?:chest )?(?:x-?ray|cxr|film|radiograph|photo(?:graph)?) (?:was )?(?:requested|ordered|taken)"
    rf"(?: by {_WHO})?)(?: today| yesterday)?\.?",
    re.I,
)
_CLAUSE = re.compile(r"[,;]|\b(?:but|however|although|and|with|except|apart from|other than|besides)\b", re.I)


def claims_against(query: Query, leaning: list[str], screening: Screening) -> list[Conflict]:
    conflicts = []
    reads = "the image alone reads" if screening.case.images and is_bounded(query) else "the agent says"
    for stance in screening.text.stances.get(query.id, []) if query.options else []:
        differs = set(stance.denies) & set(leaning) or (stance.affirms and not set(stance.affirms) & set(leaning))
        if stance.origin == "claim" and differs:
            says = ", ".join(stance.affirms) or f"not {', '.join(stance.denies)}"
            detail = f"The text says {says}; {reads} {', '.join(leaning)}."
            conflicts.append(Conflict(kind="claim", quote=stance.quote, detail=detail))
    return conflicts


def history_against(query: Query, leaning: list[str], screening: Screening) -> list[Conflict]:
    """Where an answer about the history denies what the text tells, or a warning sign that was found in it."""
    text, specialty, said = screening.text, screening.specialty, " ".join(leaning)
    signs, stances = text.emergency_signs + text.red_flags, text.stances.get(query.id, [])
    no, inverted = said.casefold() == "no", bool(_CALM.search(query.text))
    yeses = [stance.quote for stance in stances if query.option("yes") in stance.affirms]
    noes = [stance.quote for stance in stances if query.option("no") in stance.affirms]
    denies = no != inverted if query.yes_no else bool(CLEARS.match(said))
    quotes = yeses if no else noes if query.yes_no and inverted and not yeses else []
    if denies and _ANY_SIGN.search(query.text):
        quotes += [sign.quote for sign in signs]
    elif denies and not stances:
        asked = _BESIDE.sub("", ASKS_OF_THE_RECORD.sub("", query.text))
        named = claims.findings_in(statement(asked, specialty))
        quotes += [s.quote for s in signs if claims.overlap(f"{s.field} {s.quote}", asked, specialty) > 0.5]
        for segment in text.segments(text.claims):
            quotes += [segment.text for m in segment.of_kind("finding") if m.holds and m.concept in named]
    detail = f"The agent says {said}, and the text says otherwise."
    return [Conflict(kind="claim", quote=quote, detail=detail) for quote in dict.fromkeys(quotes)]


def reported(query: Query, blind: bool, screening: Screening) -> list[str]:
    """The sentences that may report a finding, where no blind answer settles the question."""
    if not query.clinical:
        return []
    text, specialty = screening.text, screening.specialty
    quotes = text.claims + screening.asides
    if not blind:
        quotes += screening.hearsay
    elif query.options:
        if query.evidence == "both" or claims.findings_in(statement(query.text, specialty)):
            quotes = screening.asides
        weighed = {stance.quote for stance in text.stances.get(query.id, [])}
        quotes = [quote for quote in quotes if quote not in weighed]
    return [q for q in dict.fromkeys(quotes) if not _CLERICAL.fullmatch(q) and not _all_clear(q, specialty)]


def _all_clear(sentence: str, specialty: Specialty) -> bool:
    """A finding may have no entry, so each clause must be known to deny one, or to call something normal."""

    def clear(clause: str) -> bool:
        found, blanket = statement(clause, specialty).of_kind("finding"), blanket_in(clause, specialty)
        denied = all(mention.holds is False and mention.certain for mention in found)
        return denied and (blanket.normal if blanket else bool(found))

    return all(clear(clause) for clause in _CLAUSE.split(sentence) if clause.strip(" ."))
