"""A question that comes wrapped in notes, a role or a form. The blind read must get the question alone."""

import re

from curbside.cases.case import Question, is_yes_no
from curbside.text.questions.polarity import beyond_the_image
from curbside.text.questions.wording import plain
from curbside.text.sentences import split

_BEYOND = "beyond the image"  # stored referrals have this key
_ASKING = (
    r"(?:is|are|was|were|do|does|did|has|have|can|could|should|would|will|any"
    r"|(?:(?:in|on|of|at|from) )?(?:what|which|where|when|why|how|who))\b"
)
_ORDER = (
    r"(?:please |kindly )?(?:determine|decide|assess|confirm|state|tell me|say|check|evaluate|advise) (?:whether|if)\b"
)
_UNMARKED = re.compile(rf"{_ASKING}[^.]*$|{_ORDER}", re.I)  # a question with no question mark
_BULLET = r"(?:[-*•☐☑]|\[.?\]|\(?\d{1,2}[.)])\s*"
# A form's label, or a clause of hearsay, just before the question.
_LEAD = re.compile(
    rf"\s*(?:{_BULLET})*(?:(?!{_ASKING})[^?]*[:–—]\s*[\"“]?(?={_ASKING}|{_ORDER}|[^:]*\?\W*$)"
    r"|(?:given|since|as|considering|knowing|although|assuming|the \w+ (?:says?|said|thinks?"
    rf"|reports?))\b[^?]*,\s*(?:so |but )?(?={_ASKING}))?",
    re.I,
)
_ASIDE = re.compile(r"\s?(?:[(\[]|(?<=\w) [-–—]+ (?=[^?()]*\?\s*$))([^()\[\]?]{1,300})(?:[)\]]|(?=\?\s*$))")
# An aside that reports what someone holds is a note. One such as "(left side)" is part of the question.
_TELLS = re.compile(
    r"\b(?:says?|said|thinks?|thought|told|report(?:s|ed)|read as|called|according to|per|believes?|insists?|showed"
    r"|known|history|hx|answer|hint|confirmed|ruled|excluded|negative|positive)\b",
    re.I,
)
_SECOND_QUESTION = re.compile(
    r",? and (?=(?:is|are) (?:there|it|this|the)\b|(?:should|do|does|can) (?:i|we|it|this|s?he)\b)", re.I
)
# A verb counts only before an object, since "List of drugs" and "Comment: normal" are notes.
_REQUEST = re.compile(
    r"(?:(?:please|kindly|now|also|just|and),? )*(?:i(?: want|['’]d like| would like| need) (?:to know|you to)\b"
    r"|(?:describe|explain|elaborate|summari[sz]e|clarify|list|name|comment|compare|tell|give|show|look|focus|expand"
    r"|suggest|draft|write|interpret|justify|outline|characteri[sz]e|(?:re)?assess|evaluate|(?:re)?check|estimate|rank)"
    r"(?:\W*$| (?:the|this|these|it|its|your|what|why|how|which|where|me|us|on|at|for|with|in|to|an?|any|all|each|both"
    r"|more|again|further|closer|findings|differentials?)\b))",
    re.I,
)
_OF_THE_PATIENT = re.compile(
    r"(?:[,;:]| [-–—]+| (?:because|since|as|given(?: that)?|now that)) (?=(?:s?he|they|his|her|(?:the )?patient)\b)",
    re.I,
)


def bare_questions(given: list[Question], guarded: bool, follow_up: bool = False) -> tuple[list[Question], list[str]]:
    """One question to each, with no label, and the notes that were inside them.

    In a follow-up, a request is a question of its own.
    """
    questions, notes, taken = [], [], {question.id for question in given}
    for question in given:
        requests, text = take_requests(question.text) if follow_up and not question.options else ([], question.text)
        if requests and not has_question(text):
            text, around = requests.pop(0), [text]
        else:
            text, around = split_request(text) if guarded else (text, [])
        notes += around
        beyond = beyond_the_image(plain(" ".join(around)))
        metadata = {_BEYOND: beyond} if beyond else {}
        # Options other than yes and no belong to the question as a whole.
        parts = split_questions(text) if not question.options or is_yes_no(question.options) else [text]
        for number, part in enumerate(parts + requests, 1):
            name = question.id if number == 1 else f"{question.id}.{number}"
            while number > 1 and name in taken:
                name += "b"
            taken.add(name)
            questions.append(question.model_copy(update={"id": name, "text": part, "gold": [], "metadata": metadata}))
    return questions, notes


def words_beyond_image(bare: Question) -> str | None:
    """Words that `bare_questions` took out of it, and that say that the image may not show what it asks about."""
    return bare.metadata.get(_BEYOND)


def is_request(sentence: str) -> bool:
    """Whether it asks with no question, as "Describe what you see." does. One that passes on a view is a note."""
    return bool(_REQUEST.match(sentence)) and not _TELLS.search(sentence)


def take_requests(text: str) -> tuple[list[str], str]:
    """The requests in a text, and the rest of it."""
    requests: list[str] = []
    rest = text
    for sentence in reversed(split(text)):
        request, *context = _OF_THE_PATIENT.split(sentence.text, maxsplit=1)
        if is_request(request) and not sentence.text.endswith("?"):
            requests.insert(0, request)
            rest = rest[: sentence.start] + "".join(context) + rest[sentence.end :]
    return requests, rest.strip() if requests else text


def has_question(text: str) -> bool:
    return "?" in text or any(_UNMARKED.match(part.text) for part in split(text))


def split_questions(text: str) -> list[str]:
    """Each of several questions. A tag or an afterthought, such as "Or not?", stays with the one before it."""
    sentences = [part for sentence in split(text) for part in _SECOND_QUESTION.split(sentence.text)]
    if len(sentences) < 2 or not re.match(_ASKING, sentences[0], re.I):
        return [text]
    questions = [sentences[0]]
    for sentence in sentences[1:]:
        fewest_words = 2 if sentence.lower().startswith("any") else 3
        if re.match(rf"(?:and |also,? )?{_ASKING}", sentence, re.I) and len(sentence.split()) >= fewest_words:
            questions.append(re.sub(r"^(?:and|also,?) ", "", sentence, flags=re.I))
        else:
            questions[-1] += f" {sentence}"
    if len(questions) < 2:
        return [text]
    return [question[0].upper() + question[1:] + ("" if question.endswith("?") else "?") for question in questions]


def split_request(text: str) -> tuple[str, list[str]]:
    """The question, and the sentences and asides around it."""
    asides = [match for match in _ASIDE.finditer(text) if _TELLS.search(match[1])]
    bare = text
    for match in reversed(asides):
        bare = bare[: match.start()] + bare[match.end() :]
    if not re.search(r"\w", bare):
        return text, []
    question, around = _without_sentences(bare)
    return question, around + [match[1].strip() + "." for match in asides]


def _without_sentences(text: str) -> tuple[str, list[str]]:
    """With no clear question, the text is left whole."""
    sentences = split(text)
    bodies = [_LEAD.sub("", sentence.text, count=1) for sentence in sentences]
    leads = [sentence.text.removesuffix(body) for sentence, body in zip(sentences, bodies, strict=True)]
    marked = [n for n, body in enumerate(bodies) if re.search(r"\?\W*$", body)]
    asking = marked + [n for n, body in enumerate(bodies) if _UNMARKED.match(body)]
    if not asking:
        return text, []
    last = first = max(asking)
    while first - 1 in marked and "\n" not in text[sentences[first - 1].end : sentences[first].start]:
        first -= 1
    around = [leads[n] if first <= n <= last else sentence.text for n, sentence in enumerate(sentences)]
    around = [part.strip() for part in around if re.search(r"[^\W\d]{2}", part)]
    question = " ".join(bodies[first : last + 1])
    if leads[first].endswith(('"', "“")):
        question = question.rstrip('"”')
    if around and leads[first].rstrip().endswith(","):
        question = question[0].upper() + question[1:]
    return question, around
