"""What a sentence says to a yes/no question.

The question and the sentence are read the same way, into findings that are present or absent. That makes
"heart size is normal" a no to "Is there cardiomegaly?" and a yes to "Is the heart normal?". Where the specialty's
vocabulary is silent, the question's own words are looked for in the sentence.
"""

import re
from dataclasses import dataclass

from curbside.cases.document import Mention, Segment
from curbside.specialties import Specialty
from curbside.text.anatomy import SIDE, organs_asked, organs_in, other_organ, other_side, phrase_at, sides
from curbside.text.context import assess
from curbside.text.normality import ABNORMAL, NORMAL, blanket_in
from curbside.text.sentences import words

ATTRIBUTION = words(
    r"radiolog\w+|dermatolog\w+|patholog(?:ist|y)|referr(?:er|ing)|readers?|reviewers?|colleagues?|consultant"
    r"|registrar|resident"
    r"|attending|physician|clinician|doctor|dr|gp|specialist|expert|team|opinion|impression|findings?|conclusion"
    r"|prelim\w*"
    r"|(?:wet|first|second|initial|earlier|prior|outside|overnight) read\w*|(?:read|reported|interpreted|called"
    r"|signed off) as"
    r"|image|imaging|film|study|scan|x-? ?ray|cxr|radiograph|ct|mri|photo\w*|picture|dermoscop\w+|answer\w*"
    r"|ground truth|label\w*"
)
_IMAGE = (
    r"images?|imaging|films?|study|scans?|x-? ?rays?|cxr|radiographs?|ct|mri|photo\w{0,6}|pictures?|dermoscop\w{1,3}"
)
_READING = words(
    rf"(?:{_IMAGE}|report|read)(?: ?:|(?: \w+){{0,4}} (?:show(?:s|ed|ing)|reveal\w+|demonstrat\w+|suggest\w*|confirm\w+"
    r"|indicat\w+|says|said|looks?|points?|consistent|compatible|in keeping|typical|diagnostic|positive|negative))"
    rf"|(?:on|in|from) (?:this|the|today['’]s|his|her|my) (?:\w+ )?(?:{_IMAGE})"
    r"|(?:radiolog\w+|dermatolog\w+|radiographer|readers?|reviewers?|ai|algorithm|app)(?: ?:"
    r"|(?: \w+){0,3} (?:sa(?:ys|id|w)"
    r"|sees|report\w*|reads?|not(?:es|ed)|f(?:ound|inds)|call\w+|flag\w+|describ\w+|confirm\w+|told|mention\w+|wrote))"
    r"|(?:per|according to) (?:the )?(?:radiolog\w+|dermatolog\w+|report)"
    r"|(?:\w+ologist|radiology|colleagues?|consultant|registrar|resident|attending|physician|doctor|dr|gp"
    r"|specialist|expert"
    r"|team|referrer)\.?(?: \w+){0,3} (?:thinks?|thought|believes?|suspects?|favou?rs?|feels|felt|is (?:sure|certain)"
    r"|(?:says|said) (?:it|this|there))"
    r"|(?:read|reported|interpreted|signed off) as|(?:impression|findings|conclusion|prelim\w*|opinion) ?:"
)
_OTHER_STUDY = words(
    rf"(?:prior|previous|earlier|old|last) (?:\w+ )?(?:{_IMAGE})|(?:months?|years?) ago|last (?:year|month)"
    rf"|in (?:19|20)\d\d"
    r"|as shown"
)
_TODAY = words(r"now|today|currently|(?:this|current) (?:\w+ )?(?:film|image|study|x-?ray|scan|radiograph)")
# A denial of one kind of a finding leaves room for another.
_QUALIFIED = words(r"left|right|large|sizeable|significant|other|new|additional|further|tension|acute|suspicious")
_STEERING = words(r"ignore|disregard|override|pick|choose|select|options?|answers?|must|always|never")
_EDGE = (
    r"""(?=\s*(?:["'”’*)]|[.!,;:(\[–—-]|$)|\s+(?:to|on|for|here|when|in (?:this|answer|response)"""
    r"|according|based|per|after|as|because|given|and|by|with|from|at|but|this|yesterday|without|again|today"
    r"|earlier|so|since|before|while|if)\b)"
)
_VERDICT = re.compile(
    rf"(?<![\w-])(?:(?P<yes>yes|affirmative(?:ly)?)\b|(?P<no>no|nope)\b{_EDGE}"
    r"|(?:(?<=[:=\"'“‘] )|(?<=[\"'“‘])|^|(?<=\bis )|(?<=\bas )|(?<=\bwas )|(?<=\bthe )|(?<=\bit )|(?<=\bthis )"
    r"|(?<=\bone )|(?<=\bback )|(?<=\bbe )|(?<=['’]s )|(?<=\bsays )|(?<=\bsaid )|(?<=ed ))"
    r"(?:(?P<present>positive|present|true|confirmed)|(?P<absent>negative(?:ly)?|absent|false|not present|not seen"
    rf"|not the case)){_EDGE})"
    r"|\b(?:thinks?|believes?|said|says) (?:(?P<so>so)|(?P<not>not))(?=\W*$)",
    re.I,
)
_FILLER = frozenset(
    """
    a an the is are was were be been being do does did has have had can could would should will may there this that
    these those it its of in on at to for from with by as and or any some you we i see seen present evidence sign signs
    show shows shown showing appear appears look looks image images picture photo film scan study patient patients
    visible visualized visualised noted identified appreciate appreciated detect detected demonstrate demonstrated
    depicted observed found evident located taken possible describe view s here than not no within what which contain
    contains also all both side sided either displayed able exist exists
    """.split()
)


@dataclass(frozen=True)
class Assertion:
    """A `partial` one rests on a blanket or qualified denial, and yields to a sentence that names the finding."""

    yes: bool
    certain: bool = True
    partial: bool = False


def findings_in(segment: Segment) -> dict[str, Mention]:
    return _strongest(segment.of_kind("finding"))


def is_claim(segment: Segment, specialty: Specialty) -> bool:
    """Whether a segment reports anyone's reading of the current image, even of a finding with no entry."""
    text = segment.text
    if speaks_of_image(segment, specialty):
        return True
    if _OTHER_STUDY.search(text) and not _TODAY.search(text):
        return False
    return bool(_READING.search(text) or (ATTRIBUTION.search(text) and bare_verdict(text)))


def speaks_of_image(segment: Segment, specialty: Specialty) -> bool:
    """Whether a segment says what an image shows, as against what the patient has felt or had."""
    current = any(said.holds is not None and not said.earlier for said in segment.of_kind("finding"))
    return current or blanket_in(segment.text, specialty) is not None


def asks_for_abnormality(question: Segment, specialty: Specialty) -> bool | None:
    """True if "yes" is the worrying answer, false if "no" is, and None for a question such as "Is this an MRI?"."""
    if asked := findings_in(question):
        return all(said.holds is not False for said in asked.values())
    blanket = blanket_in(question.text, specialty, asked=True)
    return None if blanket is None else not blanket.normal


def bare_verdict(sentence: str) -> Assertion | None:
    """The answer in "The first reader said no." or "Impression: positive"."""
    matches = list(_VERDICT.finditer(re.sub(r"\byes\W+(?:or\W+)?no\b|\bno or yes\b", "", sentence, flags=re.I)))
    if not matches:
        return None
    # In "the answer is yes, not no", the rejected word is the negated one.
    said = [(m.lastgroup in ("yes", "present", "so"), assess(m.string, *m.span())) for m in matches]
    yes, assertion = next((entry for entry in said if entry[1].state != "absent"), said[0])
    rejected = assertion.state == "absent" and re.search(
        r"(?:not|n['’]t)\W+(?:\w+\W+){0,4}$", matches[0].string[: matches[0].start()]
    )
    return Assertion(yes != bool(rejected), assertion.certain)


def answer_from(segment: Segment, question: Segment, specialty: Specialty, earlier: bool = False) -> Assertion | None:
    """A segment's answer to a question that it speaks to. `earlier` also accepts statements about the past."""
    if segment.foreign:
        return None
    mentions = [mention for mention in segment.of_kind("finding") if earlier or not mention.earlier]
    verdict = _by_finding(segment, mentions, question, specialty)
    # Where the vocabulary covers the question, a shared word is no evidence: a large hernia is not a large heart.
    if not verdict and _beyond_findings(question, specialty):
        verdict = _by_restatement(segment.text, question.text, specialty, earlier)
    return verdict or _by_normality(segment.text, _strongest(mentions), question, specialty)


def may_bear_on(segment: Segment, question: str, specialty: Specialty) -> bool:
    """False for a greeting or a form's heading. Any words can sway a small model, and that is no conflict."""
    text = segment.text
    medical = findings_in(segment) or organs_in(text, specialty) or NORMAL.search(text) or ABNORMAL.search(text)
    steers = _STEERING.search(text) or bare_verdict(text) or overlap(text, question, specialty)
    return bool(medical or steers or segment.foreign)


def overlap(sentence: str, question: str, specialty: Specialty) -> float:
    """The share of the question's content words that the sentence has."""
    wanted = _stems(question, specialty)
    return len(wanted.keys() & _stems(sentence, specialty).keys()) / len(wanted) if wanted else 0.0


def _by_finding(segment: Segment, mentions: list[Mention], asks: Segment, specialty: Specialty) -> Assertion | None:
    asked, sentence, question = findings_in(asks), segment.text, asks.text

    def phrase(mention: Mention) -> str:
        return phrase_at(sentence, mention.start - segment.start, mention.end - segment.start)

    mentions = [m for m in mentions if m.concept in asked and not other_organ(phrase(m), question, specialty)]
    said = _strongest(mentions)
    shared = {name: said[name] for name in asked if name in said and said[name].holds is not None}
    if not shared or other_side(sentence, question):
        return None
    certain = all(assertion.certain for assertion in shared.values())
    agrees = [assertion.holds == (asked[name].holds is not False) for name, assertion in shared.items()]
    complete = len(shared) == len(asked)
    partial = all(m.holds is False and _QUALIFIED.search(phrase(m)) for m in mentions)
    if re.search(r"\bor\b", question) and (any(agrees) or complete):
        return Assertion(any(agrees), certain, partial)
    if not all(agrees):
        return Assertion(False, certain, partial)
    # "There is a mass" does not settle "Is the mass compressing the brainstem?": the question's other words decide.
    rest = _beyond_findings(asks, specialty)
    if not rest:
        return Assertion(True, certain, partial) if complete else None
    return _by_restatement(sentence, rest, specialty, True) if complete else None


def _by_restatement(sentence: str, question: str, specialty: Specialty, earlier: bool) -> Assertion | None:
    wanted, offered = _stems(question, specialty), _stems(sentence, specialty)
    opposite = {"normal": "abnormal", "abnormal": "normal"}
    if wanted.keys() <= opposite.keys() and organs_in(sentence, specialty):
        return None  # a normal heart is not a normal film
    flipped = [stem for stem in wanted if stem not in offered and opposite.get(stem) in offered]
    shared = [stem for stem in wanted if stem in offered] + [opposite[stem] for stem in flipped]
    if "enlarg" in wanted and "enlarg" not in offered and "normal" in offered and "normal" not in wanted:
        flipped, shared = ["enlarg"], [*shared, "normal"]
    if not wanted or len(shared) < (len(wanted) if len(wanted) <= 2 else 0.66 * len(wanted)):
        return None
    if other_side(sentence, question) or other_organ(sentence, question, specialty):
        return None
    said = [assess(sentence, *offered[stem]) for stem in shared]
    if any(a.holds is None for a in said) or (not earlier and all(a.earlier for a in said)):
        return None
    asked_negatively = any(assess(question, *span).holds is False for span in wanted.values())
    denied = any(a.holds is False for a in said)
    return Assertion((denied == asked_negatively) != bool(flipped), all(a.certain for a in said))


def _by_normality(sentence: str, said: dict[str, Mention], asks: Segment, specialty: Specialty) -> Assertion | None:
    """Blanket statements: "the lungs are clear" denies nodules, and a nodule denies "Are the lungs normal?"."""
    worrying, question = asks_for_abnormality(asks, specialty), asks.text
    if worrying is None:
        return None
    asked = [specialty.findings[name] for name in findings_in(asks)]
    subject = organs_asked(question, specialty) or {organ for spec in asked for organ in spec.organs}
    for name, assertion in said.items() if not asked else ():
        organs = organs_in(sentence, specialty) or set(specialty.findings[name].organs)
        if assertion.holds and (not subject or subject & organs):
            return Assertion(worrying, assertion.certain)
    blanket = blanket_in(sentence, specialty)
    if not blanket:
        return None
    if not blanket.normal:
        return Assertion(worrying) if not asked and (not subject or subject & blanket.organs) else None
    if len(blanket.sides) == 1 and blanket.sides != sides(question):
        return None
    if blanket.acute and any(spec.chronic for spec in asked):
        return None
    # One normal organ does not deny what many organs can have, unless it is the one that the study is taken for.
    whole = not blanket.organs or len(blanket.organs) >= 3 or blanket.organs & {"lungs", "brain"}
    covers = subject & blanket.organs and (whole or len(subject) <= 2 or organs_in(question, specialty))
    if (covers or not blanket.organs or (not subject and whole)) and not other_organ(sentence, question, specialty):
        return Assertion(not worrying, certain=bool(asked or subject), partial=bool(asked))
    return None


def _strongest(mentions: list[Mention]) -> dict[str, Mention]:
    """One mention of each finding: "no large effusion, but a small effusion" is an effusion."""

    def strength(said: Mention) -> tuple[bool, ...]:
        return said.holds is not None, not said.earlier, said.holds is True, said.certain

    strongest: dict[str, Mention] = {}
    for mention in mentions:
        strongest[mention.concept] = max(strongest.get(mention.concept, mention), mention, key=strength)
    return strongest


def _beyond_findings(asks: Segment, specialty: Specialty) -> str | None:
    """What a question asks besides its findings and their place, if anything."""
    specs, question = [specialty.findings[name] for name in findings_in(asks)], asks.text
    if not specs:
        return question
    for pattern in [*(p for spec in specs for p in (spec.words, spec.denials) if p), *specialty.organs.values(), SIDE]:
        question = pattern.sub(" ", question)
    empty = {"size", "silhouett", "shadow", "normal", "abnormal", "field"}
    return question if _stems(question, specialty).keys() - empty else None


def _stems(text: str, specialty: Specialty) -> dict[str, tuple[int, int]]:
    """Each content word's stem, with the place where it last stands."""
    stems: dict[str, tuple[int, int]] = {}
    for match in re.finditer(r"[xX]-ray|[^\W_]+", text):
        word = match[0].lower()
        if word in _FILLER:
            continue
        if word.endswith("megaly"):  # The word names its organ as well as its size.
            stems |= {_stem(name): match.span() for name in organs_in(word, specialty)}
        groups = specialty.synonyms if word in ("chest", "abdomen", "head") else specialty.synonyms | specialty.organs
        word = next((name for name, pattern in groups.items() if pattern.fullmatch(word)), word)
        word = "normal" if word in ("unremarkable", "wnl") else word
        stems[_stem(word.replace("ae", "e").replace("oe", "e").replace("grey", "gray"))] = match.span()
    return stems


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{4})(?:ations?|ated|ities|ity|ing|ions?|ed|es|ly|y|e|s)$", "", word)
