"""Where a denial ends in text that has no punctuation, as in "no fever no cough crushing chest pain"."""

import re

# What notes commonly deny. A denial is complete once it has reached one of these.
_THING = (
    r"(?:fevers?|temperature|chills|sweats|cough|sputum|wheez(?:e|ing)|pain(?:ful)?|itch(?:y|ing|iness)?|sore|tender"
    r"(?:ness)?|bleeding|discharge|swelling|rash|trauma|injury|nausea|vomiting|diarrho?ea|headaches?|dizziness"
    r"|dyspno?ea|breathlessness|sob|cp|ha?emoptysis|palpitations|(?:weight|wt) loss|allergies|meds|medications?|pmhx?"
    r"|diabetes|hypertension|asthma|cancer|smoking|alcohol"
    r"|symptoms|complaints|travel|effusions?|pneumothorax|ptx|o?edema|consolidation|pneumonia|atelectasis"
    r"|cardiomegaly|infiltrates?|fractures?|nodules?|mass(?:es)?|abnormalit(?:y|ies))"
)
# Words that carry on the phrase, where any other begins a new statement.
_GOES_ON = (
    r"(?:n?or|and|but|of|in|on|at|to|for|from|with|within|without|by|as|than|that|which|when|while|after|before|since"
    r"|until|till|over|under|into|along|about|above|below|behind|around|near|due|per|so|if|though|versus|vs|n?either"
    r"|is|are|was|were|has|have|had|can|could|may|no|not|nil|denies|yes|seen|noted|identified|reported|detected|present"
    r"|absent|visible|evident|apparent|demonstrated|appreciated|visuali[sz]ed|observed|found|associated|related"
    r"|suggest\w+|suspicious|concerning|worrisome|consistent|typical|compatible|indicat\w+|larger|greater|bigger"
    r"|radiat\w+|causing|involving|like|effect|lesions?|line|formation|history|hx|relief|today|now|yet|here|anywhere|up)"
)
_DENIAL = re.compile(
    rf"\b(?:no|not|nil|denies|denied|without)(?: (?!n?or\b|no\b|not\b)[\w/-]+){{0,3}}? {_THING}"
    rf"(?= +(?!{_GOES_ON}\b)\w)",
    re.I,
)
_ITEM = rf"(?:(?:focal|pleural|pulmonary|chest|night|airspace|rib|acute) )?{_THING}"
_CLOSED_LIST = re.compile(rf"(?:,? {_ITEM}){{1,8}},? (?:n?or|and)\b", re.I)
_BARE_LIST = re.compile(rf"(?: {_ITEM}){{1,8}}(?: seen| identified)?\s*(?:[,.;]|$)", re.I)
_DENIES = re.compile(r"\b(?:no|not|nil)\b", re.I)


def end_denials(sentence: str) -> str:
    """Put a semicolon where a denial is followed by something that it may not be meant to deny."""

    def end(denial: re.Match[str]) -> str:
        # Someone who writes "no" before each thing would have written it before the next one too.
        repeated = _DENIES.search(sentence, max(0, denial.start() - 40), denial.start())
        listed = _CLOSED_LIST.match(sentence, denial.end()) or (
            not repeated and _BARE_LIST.match(sentence, denial.end())
        )
        return denial[0] if listed else denial[0] + ";"

    return _DENIAL.sub(end, sentence)
