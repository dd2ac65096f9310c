"""Whether "yes" to a question means that its finding is there.

A wrong guess here turns a cancer into a reassurance. So each word around the finding must be accounted for: as one
that reverses it, as one that does not, or, by a small model, as unlike any that might. Else the polarity is in doubt.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from curbside.config import read_toml
from curbside.text.reader import Encode
from curbside.text.sentences import words

MARK = "FINDING"

_REVERSES = words(
    r"no|not|non|never|nothing|neither|nil|without|free(?: of| from)?|clear(?:ed)? (?:of|from|for)|safe from|absent"
    r"|absence of|negative for|neg for|devoid of|lack(?:s|ing)?(?: of)?|unlikely|improbable|off the table|r/o"
    r"|exclud(?:e[ds]?|able)|discount(?:ed)?|dismiss(?:ed)?|eliminated?|rul(?:e[ds]?|ing)(?= (?:\w+ ){0,3}out\b)"
    r"|in the clear(?: for)?"
)
_ASIDES = words(r"or not|or no|yes or no|y/n|non-?healing")
# "Is it something other than cancer?" asks whether it is not. "Is there something other than..." asks of the rest.
_SOMETHING_ELSE = re.compile(
    rf"^((?:is|could) (?:it|th(?:is|at|e)|my)(?: \w+){{0,3}}) something other than(?= (?:an? )?{MARK})"
)
# These reverse only what follows them.
_LOOKS_AHEAD = words(r"no|non|nil|without|(?:\w+ )(?:of|from|for)|lack\w*")
# "Free fluid" is fluid, where "cancer free" is no cancer.
_FREE_THING = re.compile(r"\bfree(?:-\w+)? (?!(?:of|from|on|in|at|now|today|here|then|or|and|as|yet)\b)(?=\w)")
_JOINT = re.compile(r"\b(?:or|nor|and|plus|as well as)\b|(?<=\w\w)/(?=\w\w)|[&+]")
# "No" to these could mean either "that is wrong" or "there is none".
_NEGATIVE_QUESTION = re.compile(
    r"^(?:so |and |but )?(?:(?:is|are|do|does|could|would|has|have) (?:\w+ )?not|no|not)\b|^it is not"
)
_CONFIRMS = words(r"right|correct|agreed?|true|confirm|yes")
_ORDER = re.compile(
    r"^(?:please |pls |to |need to |\? ?)*(?:r/o|rule out|exclude)\b|\b(?:need|have|want) to (?:rule|exclude)"
)
# Words of idioms and of disbelief, which may reverse a question without a negative.
_TURNS = words(
    r"off|out of|away|against|past|beyond|far|less|least|few|low|hardly|barely|rather|instead|but|unless|except|over"
    r"|wrong|false|mistak\w+|doubt\w*|forg[eo]t\w*|cross\w*|escap\w+|avoid\w*|spared|dodg\w+|mimic\w*|un(?!der|ilat"
    r"|usual)\w{4,}|\w+less|dis(?:prov|regard|agree|believ|appear)\w+|miss\w*|safe(?! to|ly)|stop\w*|over\w+|mis\w+"
    r"|than|besides?|apart|aside|too \w+ (?:to|for)|enough"
)
_THING = (
    r"lesions?|moles?|spots?|patch(?:es)?|marks?|bumps?|lumps?|growths?|things?|sores?|scabs?|ulcers?|papules?|plaques?"
    r"|nodules?|macules?|freckles?|areas?|blemish|rash|films?|x-?rays?|cxr|radiographs?|images?|scans?|stud(?:y|ies)"
    r"|photos?|pictures?|pics?|patients?|pt|man|woman|lady|gent\w*|chap|smoker|child|one"
)
_SUBJECT = re.compile(
    rf"\b(?:this|that|the|my|his|her|our|these|those|their)(?: (?!{MARK}|(?:on|in|of"
    rf"|with) )[\w'/-]+){{0,5}} (?:{_THING})\b"
)
_PLACE = re.compile(
    rf"\b(?:on|in|at|near|under|behind|after|following|post|given|despite|from|based on|to explain|to account for)"
    rf"[ -](?:(?!{MARK})[\w'/.-]+ ?){{1,7}}"
)
# Another time, or another lesion than the one in the image.
_NOT_HERE = words(
    r"at (?:\w+ )?risk|ever|future|(?:will|going to|could|can|might|would)(?: \w+){0,3} (?:turn(?! out)|develop|get)"
    r"|(?:other|all|every|another|rest of|similar)(?: \w+){0,2} (?:moles?|lesions?|spots?|marks?|freckles?)"
)
_IMAGE = r"(?:photo\w*|pic(?:ture)?|image|film|x-?ray|cxr|scan)"
# Anywhere in a question, these say that the image may not show what is asked about.
_NOT_THIS_IMAGE = words(
    r"(?:other|another|second|different)(?: \w+)? (?:one|mole|lesion|spot|mark|lump|patch)|(?:is|about) that one"
    rf"|not(?: \w+){{0,2}} (?:photographed|pictured|shown|(?:in|on) th(?:is|e) {_IMAGE})|not this (?:one|{_IMAGE})"
    rf"|(?:after|since) (?:this {_IMAGE}|(?:the {_IMAGE}|it|this) was (?:taken|done))|old(?:er)? {_IMAGE}"
    rf"|{_IMAGE}(?: \w+){{0,2}} (?:from|taken|done)(?: \w+){{0,3}} (?:ago|(?:year|month|week)s?|(?:19|20)\d\d)"
    rf"|{_IMAGE} (?:too|as well)"
)
# A reader's "no" misses some findings that are there, so it is never a certainty.
_CERTAINTY = words(
    r"rul(?:e[ds]?|ing) (?:\w+ ){0,3}out|r/o|exclud\w+|discount(?:ed)?|dismiss(?:ed)?|eliminated?|off the table"
    r"|definitely|certain(?:ly)?|sure|convinced|100 ?%|safe from|in the clear"
)
# The whole patient, of whom an image shows a part.
_WHOLE_PATIENT = words(
    rf"{MARK} with (?:me|him|her(?! \w)|them|(?:the|this|my) (?:patient|pt|dad|mum|mom|father|mother|husband|wife))"
    rf"|(?:am i|is s?he|is (?:the|this|my) (?:patient|pt)) (?:\w+ly )?{MARK}"
)
_WORDS = read_toml(Path(__file__).parents[1] / "data" / "polarity.toml")
_NEUTRAL = frozenset(_WORDS["neutral"].split())
_LIKE_A_REVERSAL = 0.58


@dataclass(frozen=True)
class Polarity:
    """`sure` is false where "yes" could be taken either way."""

    reversed: bool
    sure: bool


def polarity(clause: str, rest: str = "", embed: Encode | None = None) -> Polarity:
    """Judge a clause in which each finding has been replaced by `MARK`. `rest` is what follows it in the question."""
    clause = _ASIDES.sub(" ", clause).strip(" ?.!")
    clause = _SOMETHING_ELSE.sub(r"\1 unlikely", _FREE_THING.sub("", clause))
    if _ORDER.search(clause):
        return Polarity(False, False)
    count = len(_REVERSES.findall(clause))
    if _NEGATIVE_QUESTION.search(clause):
        confirmed = bool(_CONFIRMS.search(f"{clause} {rest}"))
        return Polarity(count % 2 == 1, confirmed and count == 1)
    clear = count <= 1 and not _aside(clause) and _reverses_them_all(clause)
    return Polarity(count % 2 == 1, clear and _accounted_for(clause, embed))


def unknown_item(clause: str) -> str | None:
    """What is asked beside the findings and is none of them, as the fracture is in "an effusion or a fracture"."""
    for part in _JOINT.split(_SUBJECT.sub(" ", clause)):
        bare = _PLACE.sub(" ", part if _FREE_THING.search(part) else _REVERSES.sub(" ", part))
        if MARK not in part and (unknown := _unknown(bare)):
            return part[part.index(unknown[0]) :].strip(" ?.!")
    return None


def beyond_the_finding(clause: str) -> str | None:
    """Any word that is not known to leave the question as it is. A finding's absence may not answer such a one."""
    if found := _NOT_HERE.search(clause) or _CERTAINTY.search(clause):
        return found[0].replace(f"{MARK} ", "")
    if _WHOLE_PATIENT.search(clause):
        return "the whole patient"
    return ", ".join(_unknown(_left(_FREE_THING.sub("", _ASIDES.sub(" ", clause))))) or None


def beyond_the_image(question: str) -> str | None:
    """Words that point to another lesion, another study or a later time than the image's."""
    found = _NOT_THIS_IMAGE.search(question)
    return found[0] if found else None


def _left(clause: str) -> str:
    """Without the lesion, its place and any reversing word."""
    return _PLACE.sub(" ", _SUBJECT.sub(" ", _REVERSES.sub(" ", clause)))


def _unknown(text: str) -> list[str]:
    return [word for word in dict.fromkeys(re.findall(r"[^\W\d_]{2,}", text)) if word not in _NEUTRAL | {MARK}]


def _reverses_them_all(clause: str) -> bool:
    """Whether its reversing word, if it has one, is of every finding. In "an effusion without oedema" it is not."""
    if not (word := _REVERSES.search(clause)):
        return True
    before, after = clause[: word.start()], clause[word.end() :]
    if word[0] == "non" and not re.match(rf"[- ]?{MARK}", after):  # "a non-calcified nodule"
        return False
    if MARK not in before:
        return not unknown_item(before)
    return not (_LOOKS_AHEAD.fullmatch(word[0]) or MARK in after or unknown_item(after))


def names_something_else(clause: str) -> bool:
    """Whether a clause has any word that could be its real subject, as "tube" is in "Is the tube position fine?"."""
    return bool(_unknown(_SUBJECT.sub(" ", _REVERSES.sub(" ", clause))))


def _aside(clause: str) -> bool:
    """A reversing word that describes the lesion or its place, as in "the mole with no hair", reverses nothing."""
    phrases = [match[0] for match in _SUBJECT.finditer(clause)]
    phrases += re.findall(rf"\b(?:with|but|who|which|after|despite|since) (?:(?!{MARK})\S+ ?)+", clause)
    return any(_REVERSES.search(phrase) for phrase in phrases)


def _accounted_for(clause: str, embed: Encode | None) -> bool:
    unreversed = re.sub(r"\b(rul\w+ (?:\w+ ){0,3})out\b", r"\1", clause)
    if _TURNS.search(_REVERSES.sub(" ", unreversed)):
        return False
    left = _left(clause)
    unknown = sorted(_unknown(left))
    if not unknown:
        return True
    # In "Is this cancer hereditary?" the last word is the question.
    last = re.search(rf"{MARK} (\w+)\W*$", left)
    if embed is None or (last and last[1] in unknown):
        return False
    return bool((embed(_WORDS["reversing"].split()) @ embed(unknown).T).max() < _LIKE_A_REVERSAL)
