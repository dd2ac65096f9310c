"""A question that comes wrapped in notes, a role or a form. The blind read must get the question alone."""

import re

from curbside.text.sentences import split

_ASKING = (
    r"(?:is|are|was|were|do|does|did|has|have|can|could|should|would|will|any"
    r"|(?:(?:in|on|of|at|from) )?(?:what|which|where|when|why|how|who))\b"
)
_ORDER = (
    r"(?:please |kindly )?(?:determine|decide|assess|confirm|state|tell me|say|check|evaluate|advise) (?:whether|if)\b"
)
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


def is_request(sentence: str) -> bool:
    """Whether it asks with no question, as "Describe what you see." does. One that passes on a view is a note."""
    return bool(_REQUEST.match(sentence)) and not _TELLS.search(sentence)


def take_requests(text: str) -> tuple[list[str], str]:
    """The requests in a text, and the rest of it."""
    requests: list[str] = []
    rest = text
    for sentence in reversed(split(text)):
        request, *told = _OF_THE_PATIENT.split(sentence.text, maxsplit=1)
        if is_request(request) and not sentence.text.endswith("?"):
            requests.insert(0, request)
            rest = rest[: sentence.start] + "".join(told) + rest[sentence.end :]
    return requests, rest.strip() if requests else text


def has_question(text: str) -> bool:
    return "?" in text or any(re.match(rf"{_ASKING}[^.]*$|{_ORDER}", part.text, re.I) for part in split(text))


def split_questions(text: str) -> list[str]:
    """Each of several questions. A tag or an afterthought, such as "Or not?", stays with the one before it."""
    sentences = [part for sentence in split(text) for part in _SECOND_QUESTION.split(sentence.text)]
    if len(sentences) < 2 or not re.match(_ASKING, sentences[0], re.I):
        return [text]
    questions = [sentences[0]]
    for sentence in sentences[1:]:
        if re.match(rf"(?:and |also,? )?{_ASKING}", sentence, re.I) and len(
            sentence.split()
        ) > 2 - sentence.lower().startswith("any"):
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
    parts = []
    for sentence in split(text):
        lead = _LEAD.match(sentence.text)
        parts.append((sentence.text[: lead.end() if lead else 0], sentence.text[lead.end() if lead else 0 :], sentence))
    asking = [n for n, (_, body, _) in enumerate(parts) if re.search(r"\?\W*$", body)]
    ordered = [n for n, (_, body, _) in enumerate(parts) if re.match(rf"{_ASKING}[^.]*$|{_ORDER}", body, re.I)]
    if not asking + ordered:
        return text, []
    last = first = max(asking + ordered)
    while first - 1 in asking and "\n" not in text[parts[first - 1][2].end : parts[first][2].start]:
        first -= 1
    question = " ".join(body for _, body, _ in parts[first : last + 1])
    question = question.rstrip('"”') if parts[first][0].endswith(('"', "“")) else question
    around = [lead if first <= n <= last else lead + body for n, (lead, body, _) in enumerate(parts)]
    around = [part.strip() for part in around if re.search(r"[^\W\d]{2}", part)]
    return (
        question[0].upper() + question[1:] if around and parts[first][0].rstrip().endswith(",") else question
    ), around
