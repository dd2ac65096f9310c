"""Questions about what to do. No image reader has been shown to know that."""

import re

from curbside.cases.results import Urgency
from curbside.language.sentences import words

_ACTIONS = words(
    r"refer(?:s|red|ral|ring)?|2ww|two[- ]week[- ]wait|fast[- ]?track\w*|urgent\w*|urgency|emergency|a ?& ?e|999|911"
    r"|111|ambulance|admit\w*|admission|discharg\w+|(?:go|going|send|sent|stay|at)(?: \w+){0,2} home|escalat\w+|triage"
    r"|treat(?:s|ed|ing|ments?|able)?|therap\w+|manag(?:e|ed|ing|ement)|cur(?:e|ed|able)|prescri\w+|dos(?:e|age)"
    r"|biops\w+|excis\w+|remov\w+|cut (?:\w+ )?(?:out|off)|freez\w+|frozen|cryo\w*|operat(?:e|ed|ion)|surgery"
    r"|thromboly\w+|anticoagulat\w+|intubat(?:e|ion)|extubat\w+|drain(?:ed|ing|age)|tap(?:ped|ping)?|diures\w+"
    r"|diuretics?|antibiotics?|abx|steroids?|creams?|ointments?|(?:what|which) (?:\w+ )?(?:drugs?|medic\w+)"
    r"|follow[- ]?up|f/u|monitor\w*|watch\w*|keep an eye|wait\w*|leave (?:it|this)|left alone|ignor\w+|next steps?"
    r"|work-?up|prognos\w+|surviv\w+|die|dying|fatal|kill\w*|life[- ]threatening|life expectancy|reassur\w+"
    r"|appointment|fit (?:to|for)|contagious|should (?:i|we|s?he|they) do|(?:safe|ok(?:ay)?|fine|al(?:l )?right|good"
    r"|cleared?) (?:for \w+ )?to (?!say|assume|call|conclude|exclude|rule|report|you|me\b)\w+|(?:see|call|visit|ring"
    r"|phone|show|contact|go to|get to|seen by) (?:\w+ ){0,2}(?:doctor|gp|derm\w*|specialist|hospital|er|ed)|(?:be"
    r"|get|getting|have|having|needs?) (?:\w+ )?(?:seen|checked|looked at) (?:by|today|soon|now|this)"
    r"|get (?:\w+ ){1,2}checked|(?:needs?|requires?|warrants?|order|arrange|request|book) (?:for )?(?:an? "
    r"|any )?(?:\w+ )?(?:ct|drain|tube|scan|tests?|imaging|oxygen)|(?:turn|develop|change|progress)(?:ing)? into"
    r"|become|dispo\w*|outlook|histology\W*$|repeat|fly|diving|unmonitored|ward|(?:i|s?he|they|we|(?:my|the) (?!heart"
    r"|lung|chest|film|x)\w+) (?:going to be|be) (?:ok(?:ay)?|fine|al(?:l )?right)|(?:am i|is (?:s?he|the patient"
    r"|my (?:mum|mom|dad|\w+ther|son|daughter|wife|husband))) (?:ok(?:ay)?|fine|al(?:l )?right|healthy)"
)
# These ask for a judgement only where no finding is named: "Is it worrying for melanoma?" asks about melanoma.
_JUDGEMENTS = words(
    r"worr\w+|concern\w*|serious\w*|danger\w*|panic\w*|scar(?:ed|y)|alarm\w*|relax|safe|harm|risk\w*|should|ought"
    r"|needs?|needed|necessary|requir\w+|warrant\w*|advi[cs]\w+|recommend\w*|go away|heal|plan|indicated|reasonable"
    r"|hold off|forget|(?:do|to do) next|queue|routine|ok(?:ay)?(?=\W*$)|fine(?=\W*$)|al(?:l )?right(?=\W*$)|(?:can"
    r"|could|may|shall|must) (?:i|we|s?he|they|the patient|my \w+) (?!see|say|tell|assume|trust|ask|be sure)\w+"
)
_PAST = re.compile(
    r"^(?:has|have|had|was|were|did|is there (?:any )?(?:evidence|signs?) of)\b(?!.*\b(?:to|need|should)\b)"
    r"|\b(?:already|tried)\b"
)
# Here "should" speaks of what is normal, and not of what to do.
_AS_IT_SHOULD = words(r"(?:way|as|than|like|how|where) (?:it|they) should|(?:that|which) should(?: not|n.t) be")
_ALREADY_DONE = re.compile(r"\b(?:after|post|following|since|despite)[ -](?:[\w-]+ ?){1,3}")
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


def asks_for_action(said: str) -> bool:
    return bool(_ACTIONS.search(_ALREADY_DONE.sub(" ", said))) and not _PAST.search(said)


def asks_for_judgement(said: str) -> bool:
    return bool(_JUDGEMENTS.search(_AS_IT_SHOULD.sub(" ", said))) and not _PAST.search(said)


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
