"""A question that comes wrapped in notes, a role or a form. The blind read must get the question alone."""

import re

from curbside.language.sentences import split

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


def split_request(text: str) -> tuple[str, list[str]]:
    """The question, and the sentences around it. With no clear question, the text is left whole."""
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
