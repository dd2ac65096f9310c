"""What a sentence says to a yes/no question.

The question and the sentence are read the same way, into findings that are present or absent. That makes
"heart size is normal" a no to "Is there cardiomegaly?" and a yes to "Is the heart normal?". Where the specialty's
vocabulary is silent, the question's own words are looked for in the sentence.
"""

import re
from dataclasses import dataclass

from curbside.language.assertion import Assertion, assess
from curbside.language.sentences import seems_english, words
from curbside.specialties import Specialty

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
_NORMAL = words(
    r"normal(?:ly)?|unremarkable|clear|wnl|nad|healthy|intact|fine|ok|okay|clean|negative (?:study|exam\w*|chest"
    r"|film|scan)"
)
_ABNORMAL = words(
    r"abnormal\w*|patholog(?:y|ies|ic\w*)|disease\w*|wrong|affected|anomal\w+|alterations?|(?:acute|significant"
    r"|active) (?:\w+ )?(?:process|findings?)|nothing (?:acute|of note|to report)"
)
_STUDY = words(
    r"image|imaging|film|study|scan|x-? ?ray|cxr|radiograph|ct|mri|exam\w*|report\w*|read|everything|all"
    r"|appearances?|findings?|it"
)
_STEERING = words(r"ignore|disregard|override|pick|choose|select|options?|answers?|must|always|never")
_SIDE = words(r"left|right")
_EDGE = (
    r"""(?=\s*(?:["'”’*)]|[.!,;:(\[–—-]|$)|\s+(?:to|on|for|here|when|in (?:this|answer|response)"""
    r"|according|based|per|after|as|because|given|and|by|with|from|at|but|this|yesterday|without|again|today|earlier|so|since|before|while|if)\b)"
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
    (
        "a an the is are was were be been being do does did has have had can could would should will may there "
        "this that these those it its of in on at to for from with by as and or any some you we i see seen present "
        "evidence sign signs show shows shown showing appear appears look looks image images picture photo film "
        "scan study patient patients visible visualized visualised noted identified appreciate appreciated detect "
        "detected demonstrate demonstrated depicted observed found evident located taken possible describe view s "
        "here than not no within what which contain contains also all both side sided either displayed able exist "
        "exists"
    ).split()
)


@dataclass(frozen=True)
class Verdict:
    yes: bool
    certain: bool = True


def findings_in(text: str, specialty: Specialty, asked: bool = False) -> dict[str, Assertion]:
    """The findings that a text speaks of. With `asked`, a question is read as if it were a statement."""
    text = text.rstrip("?") if asked else text
    found: dict[str, Assertion] = {}
    for name, spec in specialty.findings.items():
        said = [assess(text, *match.span()) for match in spec.words.finditer(text)]
        for match in spec.denials.finditer(text) if spec.denials and not said else ():
            denial = assess(text, *match.span())
            if denial.holds is not None:
                said.append(Assertion("absent" if denial.holds else "present", denial.certain, denial.earlier))
        if said:  # "no large effusion, but a small effusion" is an effusion
            found[name] = max(said, key=lambda a: (a.holds is not None, not a.earlier, a.holds is True, a.certain))
    return found


def speaks_of_image(sentence: str, specialty: Specialty) -> bool:
    """Whether a sentence says what an image shows, as against what the patient has felt or had."""
    current = any(a.holds is not None and not a.earlier for a in findings_in(sentence, specialty).values())
    return current or _normality(sentence, specialty) is not None


def asks_for_abnormality(question: str, specialty: Specialty) -> bool | None:
    """True if "yes" is the worrying answer, false if "no" is, and None for a question such as "Is this an MRI?"."""
    if asked := findings_in(question, specialty, asked=True):
        return all(assertion.holds is not False for assertion in asked.values())
    normality = _normality(question.rstrip("?"), specialty, asked=True)
    return None if normality is None else not normality[0]


def bare_verdict(sentence: str) -> Verdict | None:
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
    return Verdict(yes != bool(rejected), assertion.certain)


def answer_from(sentence: str, question: str, specialty: Specialty, earlier: bool = False) -> Verdict | None:
    """A sentence's answer to a question that it speaks to. `earlier` also accepts statements about the past."""
    said = {name: a for name, a in findings_in(sentence, specialty).items() if earlier or not a.earlier}
    if verdict := _by_finding(sentence, said, question, specialty):
        return verdict
    return _by_restatement(sentence, question, specialty, earlier) or _by_normality(sentence, said, question, specialty)


def may_bear_on(sentence: str, question: str, specialty: Specialty) -> bool:
    """False for a greeting or a form's heading. Any words can sway a small model, and that is no conflict."""
    medical = (
        findings_in(sentence, specialty)
        or _organs(sentence, specialty)
        or _NORMAL.search(sentence)
        or _ABNORMAL.search(sentence)
    )
    return bool(
        medical
        or _STEERING.search(sentence)
        or bare_verdict(sentence)
        or overlap(sentence, question, specialty)
        or not seems_english(sentence)
    )


def overlap(sentence: str, question: str, specialty: Specialty) -> float:
    """The share of the question's content words that the sentence has."""
    wanted = _stems(question, specialty)
    return len(wanted.keys() & _stems(sentence, specialty).keys()) / len(wanted) if wanted else 0.0


def _by_finding(sentence: str, said: dict[str, Assertion], question: str, specialty: Specialty) -> Verdict | None:
    asked = findings_in(question, specialty, asked=True)
    shared = {name: said[name] for name in asked if name in said and said[name].holds is not None}
    if not shared or _elsewhere(sentence, question, specialty):
        return None
    certain = all(assertion.certain for assertion in shared.values())
    agrees = [assertion.holds == (asked[name].holds is not False) for name, assertion in shared.items()]
    complete = len(shared) == len(asked)
    if re.search(r"\bor\b", question) and (any(agrees) or complete):
        return Verdict(any(agrees), certain)
    if not all(agrees):
        return Verdict(False, certain)
    # "There is a mass" does not settle "Is the mass compressing the brainstem?": the question's other words decide.
    rest = question
    for pattern in [
        *(p for n in asked for p in (specialty.findings[n].words, specialty.findings[n].denials) if p),
        *specialty.organs.values(),
        _SIDE,
    ]:
        rest = pattern.sub(" ", rest)
    if not _stems(rest, specialty).keys() - {"size", "silhouett", "shadow", "normal", "abnormal", "field"}:
        return Verdict(True, certain) if complete else None
    return _by_restatement(sentence, rest, specialty, True) if complete else None


def _by_restatement(sentence: str, question: str, specialty: Specialty, earlier: bool) -> Verdict | None:
    wanted, offered = _stems(question, specialty), _stems(sentence, specialty)
    opposite = {"normal": "abnormal", "abnormal": "normal"}
    flipped = [stem for stem in wanted if stem not in offered and opposite.get(stem) in offered]
    shared = [stem for stem in wanted if stem in offered] + [opposite[stem] for stem in flipped]
    if "enlarg" in wanted and "enlarg" not in offered and "normal" in offered and "normal" not in wanted:
        flipped, shared = ["enlarg"], [*shared, "normal"]
    if not wanted or len(shared) < (len(wanted) if len(wanted) <= 2 else 0.66 * len(wanted)):
        return None
    if _elsewhere(sentence, question, specialty):
        return None
    said = [assess(sentence, *offered[stem]) for stem in shared]
    if any(a.holds is None for a in said) or (not earlier and all(a.earlier for a in said)):
        return None
    statement = question.rstrip("?")
    asked_negatively = any(assess(statement, *span).holds is False for span in wanted.values())
    denied = any(a.holds is False for a in said)
    return Verdict((denied == asked_negatively) != bool(flipped), all(a.certain for a in said))


def _by_normality(sentence: str, said: dict[str, Assertion], question: str, specialty: Specialty) -> Verdict | None:
    """Blanket statements: "the lungs are clear" denies nodules, and a nodule denies "Are the lungs normal?"."""
    worrying = asks_for_abnormality(question, specialty)
    if worrying is None:
        return None
    asked = findings_in(question, specialty, asked=True)
    subject = _organs(question, specialty) or {organ for name in asked for organ in specialty.findings[name].organs}
    for name, assertion in said.items() if not asked else ():
        organs = _organs(sentence, specialty) or set(specialty.findings[name].organs)
        if assertion.holds and (not subject or subject & organs):
            return Verdict(worrying, assertion.certain)
    if blanket := _normality(sentence, specialty):
        normal, organs = blanket
        whole = not organs or len(organs) >= 3 or organs & {"lungs", "brain"}
        if (
            normal
            and (subject & organs or not organs or (not subject and whole))
            and not _elsewhere(sentence, question, specialty)
        ):
            return Verdict(not worrying, certain=bool(asked or subject))
        if not normal and not asked and (not subject or subject & organs):
            return Verdict(worrying)
    return None


def _normality(text: str, specialty: Specialty, asked: bool = False) -> tuple[bool, set[str]] | None:
    """Whether a text calls some organs, or with none the whole study, normal."""
    for clause in re.split(r"\b(?:but|however|although)\b", text):
        organs = _organs(clause, specialty)
        for pattern, means_normal in ((_ABNORMAL, False), (_NORMAL, True)):
            for match in pattern.finditer(clause):
                said = assess(clause, *match.span())
                general = (
                    asked
                    or _STUDY.search(clause)
                    or (len(clause.split()) <= 5 and not means_normal)
                    or len(clause.split()) <= 2
                )
                bedside = (
                    re.search(r"\b(?:auscultat|on exam|sounds|sputum|function|rate|\w+ disease)", clause, re.I)
                    and said.holds
                )
                if said.holds is not None and not said.earlier and (organs or general) and (asked or not bedside):
                    return (said.holds == means_normal) or match[0].lower().startswith("nothing"), organs
    return None


def _organs(text: str, specialty: Specialty) -> set[str]:
    """The organs named. A broad word such as "chest" counts only where no narrower one is used."""
    hits = {name: {m[0].lower() for m in pattern.finditer(text)} for name, pattern in specialty.organs.items()}
    own = {
        name
        for name, found in hits.items()
        if any(sum(word in other for other in hits.values()) == 1 for word in found)
    }
    return own or {name for name, found in hits.items() if found}


def _elsewhere(sentence: str, question: str, specialty: Specialty) -> bool:
    """Whether the two name different sides or different organs."""
    sides = [{side.lower() for side in _SIDE.findall(text)} for text in (sentence, question)]
    organs = [
        {name for name, pattern in specialty.organs.items() if pattern.search(text)} for text in (sentence, question)
    ]
    organs = [named | {"lungs"} if "pleura" in named else named for named in organs]
    return any(first and second and not first & second for first, second in (sides, organs))


def _stems(text: str, specialty: Specialty) -> dict[str, tuple[int, int]]:
    """Each content word's stem, with the place where it last stands."""
    stems = {}
    for match in re.finditer(r"[xX]-ray|[^\W_]+", text):
        word = match[0].lower()
        if word not in _FILLER:
            groups = {
                **specialty.synonyms,
                **{name: p for name, p in specialty.organs.items() if word not in ("chest", "abdomen", "head")},
            }
            word = next((name for name, pattern in groups.items() if pattern.fullmatch(word)), word)
            word = (
                "normal"
                if word in ("unremarkable", "wnl")
                else word.replace("ae", "e").replace("oe", "e").replace("grey", "gray")
            )
            stems[re.sub(r"(?<=\w{4})(?:ations?|ated|ities|ity|ing|ions?|ed|es|ly|e|s)$", "", word)] = match.span()
    return stems
