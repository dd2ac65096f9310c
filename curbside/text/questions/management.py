"""Questions about what to do. No image reader has been shown to know that."""

import re

from curbside.cases.results import Urgency
from curbside.text.sentences import words

_EMERGENCY = words(
    r"emergency|a ?& ?e|er|ed|999|911|ambulance|life[- ]threatening|immediate\w*|right now|tonight|today"
)
_ESCALATES = words(
    r"refer\w*|2ww|urgent\w*|see|seen|checked|looked|assess\w+|review\w*|worr(?:y|ied|ying)|concern\w*|escalat\w+"
    r"|attention"
)
_WAITS = words(r"wait|leave|ignore|discharged?|home|reassured?")
_DELAYS = re.compile(
    r"^(?:(?:can|could|should|may) (?:i|we|s?he|they|it|this|the \w+) (?:safely |just )?|(?:is it |is s?he )?(?:safe"
    r"|ok|okay|fine) (?:to|for) )(?:wait(?! (?:in|at|here|less))|(?:cancel|delay|postpone) the (?:referral"
    r"|appointment|biopsy)|(?:be )?discharged?\W*$|go home\W*$)"
)
_SHORT = words(r"tomorrow|morning|\w+day|hours?|weekend|discharged?|home")
_EASES = words(
    r"safe\w*|ok(?:ay)?|fine|al(?:l )?right|enough|suffic\w+|routine\w*|just|only|reasonable|avoid|skip|stop|fit|relax"
)
_NEGATES = words(r"no|not|never|nothing|without|unnecessar\w+|non|or|instead|rather")
# The impression answers only a question that is made wholly of these words and the cues above.
_PLAIN = frozenset(
    """
    a an the this that it he she they i we my his her our you him them me is are am be do does should must would will
    can could need needs needed require requires required warrant warrants warranted necessary indicated recommend
    advise think to for by about of at with on in go get have make call send take there any anything something cause
    reason patient pt lesion mole spot film x-ray doctor gp dermatologist dermatology derm specialist clinician
    someone hospital radiologist respiratory physician soon promptly prompt quickly asap medical further room
    department safe safely ok okay fine alone until next week weeks month months few couple year so please
    """.split()
)


def cautious_answer(said: str) -> tuple[str | None, Urgency | None]:
    """The yes or no that does not reassure, if that is clear, and the urgency at which the impression gives it."""
    if _NEGATES.search(said):
        return None, None
    if _DELAYS.search(said):
        return "no", "emergency" if _EMERGENCY.search(said) or _SHORT.search(said) else "review"
    emergency, escalates, waits = (bool(cue.search(said)) for cue in (_EMERGENCY, _ESCALATES, _WAITS))
    left = _WAITS.sub(" ", _ESCALATES.sub(" ", _EMERGENCY.sub(" ", said)))
    understood = set(re.findall(r"[a-z-]+", left)) <= _PLAIN
    if waits or _EASES.search(said):
        if emergency or escalates:
            return None, None
        return "no", "review" if waits and understood and re.match(r"can|could|is it", said) else None
    if understood and (emergency or escalates) and not re.match(r"can|could", said):
        return "yes", "emergency" if emergency else "review"
    return ("yes" if re.match(r"should|(?:do|does)\b.*\b(?:need|require)", said) else None), None
