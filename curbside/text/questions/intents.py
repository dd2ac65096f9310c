"""What a question asks for: by the trained reader, or where that is absent or unsure, by the plainest wordings."""

import re

from curbside.specialties import Specialty
from curbside.text.reader import Encode, TextReader
from curbside.text.sentences import words

# Its answer reassures, so this one is known by its whole wording, and never by likeness.
_REASSURE = re.compile(
    r"(?:can|may|is it (?:ok|okay|safe) to)(?: i| we)? reassure(?: (?:her|him|them|(?:the|my|this) patient))?\W*"
)
# The first that fits.
_FLOOR = {
    "draft": words(r"(?:draft|write)(?: \w+){0,2} report"),
    "differential": words(r"what else (?:could|might) (?:it|this) be|differentials?|ddx"),
    "ask": words(r"what(?: \w+)? should (?:i|we) ask"),
    "next_step": words(r"what (?:should|do) (?:i|we) do|next steps?"),
    "why": words(r"^why(?: do you \w+ (?:so|that))?(?=\W*$)"),
    "management": words(
        r"refer\w*|urgent\w*|emergency|ambulance|admit\w*|discharg\w+|home|treat\w*|manag\w+|biops\w+|excis\w+"
        r"|remov\w+|surgery|drain(?:ed|ing)|antibiotics?|follow[- ]?up|wait\w*|ignore|prognosis|reassur\w+|serious"
        r"|dangerous|worr(?:y|ied)|(?:safe|ok|okay|fit) (?:to|for) (?!say|assume|call)\w+"
        r"|(?:should|need to) \w+ (?:see|go|have|be)|be (?:ok|okay|fine|al(?:l )?right)"
        r"|(?:am i|is (?:s?he|my \w+(?<!heart)(?<!chest)(?<!lung)(?<!film)(?<!ray)(?<!mole)))"
        r" (?:ok|okay|fine|al(?:l )?right|healthy)"
    ),
    "comparison": words(
        r"better|worse|compared?|interval|(?:un)?changed|any change|improv\w+|worsen\w+|resolved"
        r"|still (?:there|present)|in (?:19|20)\d\d"
        r"|(?:than|since) (?:\w+ ){0,2}(?:prior|previous|last|earlier|before)|(?:is|are) (?:\w+ ){1,3}new"
    ),
    "diagnosis": words(r"diagnosis|what (?:is|could) (?:this|it)(?: \w+)?(?=\W*$)|what does (?:\w+ ){1,3}show"),
    "history": words(r"^(?:does|is) it (?:itch\w*|hurt|painful)|onset|how long (?:has|have)|when did"),
}
_LIKENESS = 0.55


def intent_of(question: str, said: str, reader: TextReader | None) -> str | None:
    """An intent or a request. `said` is the question made plain."""
    if _REASSURE.fullmatch(said):
        return "reassure"
    learnt = reader.intent(question) if reader else None
    return learnt or by_floor(said)


def by_floor(said: str) -> str | None:
    return next((kind for kind, pattern in _FLOOR.items() if pattern.search(said)), None)


def nearest(question: str, specialty: Specialty, region: str | None, embed: Encode) -> str | None:
    """The key of the specialty's example question that is nearest in meaning, if any is near."""
    examples = [(kind, text) for kind, texts in specialty.question_examples.items() for text in texts]
    examples += [("other", t.text) for t in specialty.questions.values() if not t.finding and t.intent != "diagnosis"]
    if not specialty.question_examples:
        return None
    likeness = embed([example for _, example in examples]) @ embed([question])[0]
    kind = examples[int(likeness.argmax())][0]
    elsewhere = kind in specialty.questions and region and not specialty.questions[kind].applies_to(region)
    return kind if likeness.max() >= _LIKENESS and not elsewhere else None
