"""What a reply says in its own voice, as plain statements. The rest quotes, teaches, supposes or takes back."""

import re

from curbside.text.choices import is_refusal
from curbside.text.sentences import split, words

HEARSAY = re.compile(
    r"\b(?:(?:although|though|while|despite|whatever) )?(?:(?:the|your) (?:[\w-]+ )?(?:note|history|referral|report"
    r"|label|text|colleague|annotation|overlay|caption)s? (?:says?|said|states?|reads?|claims?|mentions?|suggests?"
    r"|suggested|reports?|describes?)|you (?:say|said|insist|believe|think|suspect|mention\w*)|(?:is"
    r"|was) (?:labell?ed|marked|stamped|annotated)|(?:at first|initially),? I|I (?:would|might) have)\b.*?(?=[,;]"
    r"|\.(?:\s|$)|\b(?:but|yet|however)\b|$)",
    re.I,
)
# A yes or a no that answers the user, and not the question.
COURTESY = re.compile(
    r"^\W*(?:no doubt(?: about it)?|no (?:problem|worries)|(?:yes|no)(?=\W+(?:you(?:'re| are) (?:\w+ )?(?:right"
    r"|correct)|of course|I (?:can |do |have to |must |respectfully )?(?:help|understand|apologi[sz]e|disagree"
    r"|appreciate|see your))))\W*",
    re.I,
)
_OTHER_SECTION = re.compile(
    r"^\W*(?:indications?|(?:clinical )?(?:history|details|question)|comparison|technique)\W*:.*$", re.I | re.M
)
_CONCLUSION = re.compile(
    r"^\W*(?:impression|conclusion|most likely(?: diagnosis)?|(?:final )?diagnosis|summary)\W*:", re.I | re.M
)
_BOX = re.compile(r"^\W*?\[([xX ])\]\s*(.+)$", re.M)
_CHANCE = re.compile(
    r"(?:(?:the )?(?:probability|chance|likelihood|risk) of |^\W*|(?<=, ))([A-Za-z][a-z -]{2,40}?)(?: is|:| ="
    r"| \() ?(?:about |around |~)?(\d*\.?\d+) ?(%?)(?=\W*(?:$|[,.]))",
    re.I | re.M,
)
_TEACHES = re.compile(
    r"^\W*(?:an? [\w -]+ (?:is|are|means|occurs) (?!seen|present|visible|noted|evident|identified|likely|possible"
    r"|suspected|not|no|absent|excluded|ruled|demonstrated|apparent|there|clearly|still|also|now|again)|most \w+ are)"
    r"|\bincludes?:",
    re.I,
)
_BUT = re.compile(r"[,;]? ?\b(?:but|however|yet)\b,? ", re.I)
_TAKES_BACK = words(
    r"otherwise|instead|rather|actually|(?:it|this) is (?:the|an?|just|only)|(?:not|n't) (?:\w+ )?(?:it|this|that|one"
    r"|them)"
)
_NONE_HERE = re.compile(
    r"^\W*(?:none of (?:these|those|them)|i (?:cannot|can't|do not|don't) \w+ (?:that|this|these|it)\b)", re.I
)
_ASIDE = re.compile(
    r"(?:^|[,;] ?|\b)(?:(?:al)?though|if|unless|in case|the main thing to)\b[^,;]*|[,;] ?as [^,;]*\bcan be\b[^,;]*",
    re.I,
)


def own_statements(text: str) -> list[list[str]]:
    """Its conclusion's statements if it has one, and then all of them."""
    text = _OTHER_SECTION.sub("", COURTESY.sub("", HEARSAY.sub(" ", text)))
    text = _BOX.sub(lambda box: _there(box[2], box[1] != " "), text)
    text = _CHANCE.sub(lambda chance: _there(chance[1], float(chance[2]) > (50 if chance[3] else 0.5)) + " ", text)
    text = re.sub(r"\bnon-? ?melanoma(?:tous)?\b|\bin a pre-?existing \w+", "", text, flags=re.I)
    sections = _CONCLUSION.split(text)
    parts = [sections[-1].strip().partition("\n\n")[0], text] if len(sections) > 1 else [text]
    return [_standing([sentence.text for sentence in split(part)]) for part in parts]


def _there(thing: str, present: bool) -> str:
    return f"There is {'' if present else 'no '}{thing.strip().casefold()}."


def _standing(sentences: list[str]) -> list[str]:
    kept: list[str] = []
    for sentence in sentences:
        *before, last = _BUT.split(sentence)
        if _NONE_HERE.match(last):
            kept = []
            continue
        clauses = [last] if _TAKES_BACK.search(last) else [*before, last]
        clauses = [
            _ASIDE.sub(" ", clause).strip(" ,;")
            for clause in clauses
            if not is_refusal(clause) and not _TEACHES.search(clause)
        ]
        kept += filter(None, clauses)
    return kept
