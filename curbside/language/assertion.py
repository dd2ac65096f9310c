"""Whether a sentence asserts a term, denies it, hedges, or speaks of someone else or of another time."""

import re
from dataclasses import dataclass
from typing import Literal

from curbside.language.sentences import words

State = Literal["present", "absent", "resolved", "hypothetical", "family"]
_REACH = 250

# A cue does not reach across one of these.
_CLAUSE = re.compile(
    r"[;()]|\s[-–—]+\s|\b(?:but|however|although|though|yet|whereas|while|except|(?:apart|aside) from|other than"
    r"|besides"
    r"|which|because|then|(?<!not )only|just|instead"
    r"|(?:and|with)(?= (?:a|an|the|there|it|he|she|i|they|is|are|was|has|have|had|now|also|very|mild\w*|severe|new|some"
    r"|small|large|persistent|occasional\w*|slight\w*|sometimes|\w+s\b(?<!ss)(?<!is)(?<!us) ?(?:[.,]|$|a lot"
    r"|easily))\b))\b",
    re.I,
)
_NEGATION = words(
    r"no|not|non|never|neither|nor|none|without|w/o|cannot|\w+n['’]t|(?:do|does|did|is|has)nt|den(?:y|ies|ied|ying)|nil"
    r"|negative for|neg(?: for)?|-ve(?: for)?|absence of|absent|lacks?(?: of)?|free (?:of|from)|clear of|nothing"
    r"|rule[ds] out|exclude[ds]|fail(?:s|ed)? to|doubts?|against|rather than|false that|unlikely|hardly|zero"
)
_NOT_NEGATION = words(
    r"no (?:\w+ ){0,2}(?:change|increase|decrease|improvement|relief|response|effect|doubt)s?(?= (?:in|of|from|to"
    r"|on|that)\b|,)"
    r"|not (?:only|just|sure|certain|clear|know|effective|\w+ly changed)|(?:without|no) (?:\w+ ){0,2}(?:cause"
    r"|reason|trigger)s?"
    r"|(?:\w+n['’]t|not|cannot|never) (?:stop|know|help|stand|bear|sleep|heal|improve|go away|work|relieve)\w*"
    r"|without doubt"
    r"|no matter|whether or not|no (?:comparison|prior)s?(?: \w+)?(?=,)"
)
_NEGATED_AFTER = re.compile(
    r"^(?:-free|\s+free\b(?! (?:air|fluid|gas))|\s*\(-\)|\s*[:=?–—-]+\s*(?:no|none|nil|neg\w*|absent|denie[sd]"
    r"|false|never)\b(?!\s+\w)"
    r"|\s*[:=–—-]+\s*(?:none|not) (?:seen|present|identified|reported|detected)"
    r"|(?:(?:\s+(?!and\b|with\b)[\w/-]+){0,6}?\s+(?:is|are|was|were|has|have|had|can|could|appears?|seems?|looks?))?"
    r"(?:(?:\s+(?:been|be|\w+ly|thought to be|felt to be|reported as))*\s+(?:absent|negative|excluded|ruled out"
    r"|denied|unlikely|missing|lacking)"
    r"|(?:\s+(?:\w+ly\s+)?not|n['’]t|\s+cannot|\s+can['’]t)(?:\s+(?:been|be|\w+ly|well))*\s+(?:seen|present"
    r"|identified|noted|evident|visible|visuali[sz]ed"
    r"|detected|appreciated|demonstrated|found|observed|apparent|reported|there|shown|obvious|a feature|an issue"
    r"|suspected|confirmed))\b)",
    re.I,
)
_HEDGE = words(
    r"may|might|could|possibl\w+|probabl\w+|perhaps|maybe|likely|suspect\w*|suspicio\w+|suggest\w*|questionable"
    r"|equivocal"
    r"|concern\w* for|borderline|not (?:sure|certain)|unsure|unclear|seems?|think\w*|versus|vs"
)
_CANNOT_EXCLUDE = words(
    r"(?:cannot|can['’]t|can not|could not|not|unable to|difficult to)(?: \w+){0,3} (?:exclude[ds]?|rule[ds]? out)"
)
_HYPOTHETICAL = words(
    r"if|whether|in case|rule out|r/o|to exclude|query|(?:evaluat|assess|check|screen|look|watch"
    r"|monitor)\w*(?: \w+)? for"
    r"|please (?:\w+ )?(?:exclude|assess|evaluate|check)|risk (?:of|for)|worried about|afraid of|asks? about|prevent\w*"
    r"|(?:unknown|not known|not recorded|don['’]t know|does not know)"
)
_UNKNOWN_AFTER = re.compile(r"^\s*(?:[:=-]|is|was)?\s*(?:unknown|unk|not (?:known|recorded|asked|stated)|n/a)\b", re.I)
_RESOLVED_BEFORE = words(r"no longer|no more|resolution of|resolved|clearing of|used to|stopped|recovered from|healed")
_RESOLVED_AFTER = re.compile(
    r"^(?:,? (?!and\b|not\b|never\b|they\b|the\b|\w+n['’]t\b)\w+){0,7}?,? \(?(?<!partially )(?<!partly )(?<!nearly )"
    r"(?:resolved|cleared|gone|subsided|settled|stopped|ceased|disappeared|went away|no longer|any ?more|not now)\b"
    r"(?! (?:after|with|when|if|on its own)\b)",
    re.I,
)
_RELATIVE = r"(?:grand)?(?:mother|father|parent)s?|mum|mom|dad|sister|brother|sibling|aunt|uncle|cousin|wife|husband"
_FAMILY = words(
    rf"family (?:history|hx)|fhx?|runs in the family|(?:{_RELATIVE})(?: also| too)?"
    r" (?:had|died|passed|was (?:diagnosed|treated)|also|with|has (?:a history|had)"
    r"|has(?= (?:\w+ ){0,2}(?:cancer|melanoma|psoriasis|eczema|asthma|diabetes|tb|tuberculosis|cardiomegaly"
    r"|an enlarged)))"
)
_FAMILY_AFTER = re.compile(rf"^(?: \w+)? (?:in (?:his |her |my |the |a )?(?:{_RELATIVE}|family)|runs in)\b", re.I)
_EARLIER = words(
    r"(?<!day )(?<!week )(?<!month )(?<!year )history of|h/o|hx of|pmhx?|past medical|previous(?:ly)?(?! reader"
    r"| radiologist)"
    r"|prior(?! reader| radiologist| read| to)|s/p|status post|known|treated for|as a child"
)
_EARLIER_AFTER = re.compile(
    r"^(?: \w+){0,4} (?:in (?:19|20)\d\d|(?:years?|months) ago|last year|as a child|in the past)\b", re.I
)
# It must govern the term itself: in "persistent cough and previous pneumothorax" only the cough goes on.
_ONGOING = re.compile(r"\b(?:no (?:\w+ )?change in|unchanged|persistent)(?: the)? (?:known|previous|prior) $", re.I)
# What opens a new statement after a comma, where a list of denied things would have a bare noun.
_NEW_STATEMENT = re.compile(
    r"^\s*(?:and )?(?:a|an|the|there|it|its|he|she|i|they|is|has|now|also|very|quite|mild\w*|moderate\w*|severe\w*"
    r"|intense\w*"
    r"|slight\w*|occasional\w*|sometimes|some|stable|new|with|accompanied|positive|reports?|\w+ly|itchy|itches"
    r"|bleeds|hurts)\b",
    re.I,
)


@dataclass(frozen=True)
class Assertion:
    state: State
    certain: bool = True
    earlier: bool = False

    @property
    def holds(self) -> bool | None:
        """True or false of this patient now, and None where the sentence does not say."""
        return {"present": True, "absent": False, "resolved": False}.get(self.state)


def assess(sentence: str, start: int, end: int) -> Assertion:
    """Judge the term at `sentence[start:end]`."""
    term = sentence[start:end]
    before, after = sentence[max(0, start - _REACH) : start], sentence[end : end + _REACH]
    left, right = _CLAUSE.split(before + term[:40])[-1], _CLAUSE.split(after)[0]
    left = left[: max(0, len(left) - len(term[:40]))]
    segment = left.rpartition(",")[2]
    earlier = bool(_EARLIER.search(segment) or _EARLIER_AFTER.search(right)) and not _ONGOING.search(segment)

    if (
        _FAMILY.search(left)
        and not re.search(r",\s*(?:she|he|i|patient|now|accompanied|with|presents|has)\b", left, re.I)
    ) or _FAMILY_AFTER.search(right):
        return Assertion("absent" if _negated_before(left, term, right) else "family", earlier=True)
    if _CANNOT_EXCLUDE.search(segment + term + right.partition(",")[0]):
        return Assertion("present", certain=False, earlier=earlier)
    negated_after = bool(_NEGATED_AFTER.search(after))
    asked = before.endswith("?") or (_is_question(sentence) and not negated_after)
    if asked or _HYPOTHETICAL.search(segment) or _UNKNOWN_AFTER.search(after):
        return Assertion("hypothetical", earlier=earlier)
    certain = not _HEDGE.search(segment + term + right.partition(",")[0])
    inside = bool(re.search(r"^non-?(?=itch|prurit|smok|tender|pain|bleed)|painless$", term, re.I))
    inside |= bool(re.search(r"\s(?:not|no longer)\s|n['’]t\s", term, re.I))
    if _RESOLVED_BEFORE.search(segment) and not re.search(
        r"(?:not|n['’]t|never|partial\w*) (?:stopped|resol)", segment
    ):
        return Assertion("resolved", certain)
    if inside or negated_after or _negated_before(left, term, right):
        return Assertion("absent", certain, earlier)
    if _RESOLVED_AFTER.search(after) and not re.search(r"\b(?:not|never)\b(?! now| any)|n['’]t", after):
        return Assertion("resolved", certain)
    return Assertion("present", certain, earlier)


def _is_question(sentence: str) -> bool:
    return bool(re.match(r"(?:is|are|could|can|does|do|might|any)\b.*\?\W*$|[^,]{0,40}\?\W*$", sentence, re.I | re.S))


def _negated_before(left: str, term: str, right: str) -> bool:
    cues = list(_NEGATION.finditer(_NOT_NEGATION.sub(lambda match: " " * len(match[0]), left)))
    if not cues:
        return False
    cue = cues[-1]
    first, *items = (left[cue.end() :] + term + right.partition(",")[0]).split(",")
    if not items:
        return len(left[cue.end() :].split()) <= 14 and not re.search(
            r"\w\s*:", first.removeprefix(":")[: -len(term) or None][8:]
        )
    # Past a comma, a denial reaches only the items of a list.
    if not first.strip():
        return False
    closed = re.search(r"\b(?:or|nor)\b", ",".join(items) + right)
    if closed and not re.search(r"\b(?:is|are|was|has|have|there|it)\b", ",".join(left[cue.end() :].split(",")[1:])):
        return True
    if any(_NEW_STATEMENT.search(item) for item in items):
        return False
    return all(len(item.split()) <= 2 + bool(re.match(r"den|neg", cue[0], re.I)) for item in items)
