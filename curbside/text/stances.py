"""What a set of sentences says about one question, option by option."""

import re
from collections.abc import Sequence
from typing import Literal

from curbside.cases.document import Segment
from curbside.cases.evidence import Query, Stance
from curbside.specialties import Specialty
from curbside.text import claims, forms
from curbside.text.context import assess
from curbside.text.layout import in_words
from curbside.text.parsing import statement
from curbside.text.sentences import BARE_ANSWER, is_inside, words

Origin = Literal["fact", "claim", "prior"]
_LABELLED_QUESTION = re.compile(r"\W*(?:q|question)\s*\d*\s*[:.)]", re.I)
_QUESTION_END = r"""(?:\s*\?|(?=["'”’]|$))"""
# Words of reporting and judging: with one of them, a bare yes or no is somebody's answer.
_SPOKEN = re.compile(
    r"\b(?:note|report|read|sa(?:id|y)|told|repl(?:y|ie)|respon[ds]|question|verdict|result|conclu|consensus|assess"
    r"|evaluat"
    r"|interpret|judg|deci[ds]|think|thought|believ|felt|lean|agree|vot(?:e|ing)|insist|stat(?:e[ds]|ing)|indicate"
    r"|suggest"
    r"|mark|call|record|document|sure|certain|confident|hint|view|review|take\b|docs?\b|fellow|surgeon|professor"
    r"|\w+ologist)",
    re.I,
)
_FORM_LINE = re.compile(r"\W*[\w/-]+(?: [\w/-]+){0,3}(?<! \w{5}ed)(?<! \w{4}ed)\s*[:=–-]\s*(?:yes|no)\b", re.I)
_FORM_VALUE = re.compile(r"\w(?: ?[:=?–-] ?(?:yes|no|present|absent|positive|negative)\b| (?:yes|no)(?=[,.]|$))", re.I)
_OTHER_TOPIC = re.compile(
    r"\b(?:asked (?:about|if|whether)|patient (?:sa(?:id|ys)|answer\w+)|test\w*|swab|culture|consent\w*)\b", re.I
)
_EXPLICIT = re.compile(r"\b(?:yes|no|true|false|affirmative|negative)\b\W*$|\banswer|\byes\b|^A:", re.I)
_ANSWERED = re.compile(rf"\?\s*{BARE_ANSWER}\W*$", re.I)
_ASKS = re.compile(rf"\?\W*$|^{_LABELLED_QUESTION.pattern}", re.I)


def stances(
    query: Query, segments: Sequence[Segment], specialty: Specialty, origin: Origin, alone: bool = False
) -> list[Stance]:
    """`alone` says that this is the case's only yes/no question, so that a bare "no" must be about it."""
    segments = [segment for segment in segments if not segment.foreign]
    template = specialty.questions.get(query.template or "")
    if template and template.field:
        found = _from_form(query, template.field, segments, specialty, origin)
        if found or (set(query.options) <= set(template.options) and query.options and origin == "fact"):
            return found
    if not query.yes_no:
        return [stance for segment in segments if (stance := _named_options(query, segment.text, origin))]
    line = forms.line_asked(query.text, specialty) if query.intent == "history" and not template else None
    stated = _from_line(query, *line, segments, specialty) if line else []
    return stated or _yes_no(query, segments, specialty, origin, alone)


def _from_line(
    query: Query, name: str, value: str | None, segments: Sequence[Segment], specialty: Specialty
) -> list[Stance]:
    answers = {"yes": "yes", "no": "no"} if value is None else {value: "yes", forms.DENIED + value: "no"}
    return [
        Stance(quote=fact.quote, origin="fact", affirms=[query.option(answers[fact.value]) or ""], certain=fact.certain)
        for fact in forms.fill_field(specialty, name, segments)
        if fact.value in answers
    ]


def _from_form(
    query: Query, name: str, segments: Sequence[Segment], specialty: Specialty, origin: Origin
) -> list[Stance]:
    field = specialty.history_form[name]
    if origin != "prior" and query.evidence == "image":  # "history of melanoma" is not about this lesion
        segments = [s for s in segments if any(m.concept == name and not m.earlier for m in s.of_kind("fact"))]
    found = []
    for finding in forms.fill_field(specialty, name, segments):
        denied = field.kind == "category" and finding.value not in field.values
        value = finding.value.removeprefix(forms.DENIED) if denied else finding.value
        named = [option for option in query.real_options if value in (option.casefold(), forms.value_of(field, option))]
        if options := named if query.options else [value]:
            stance = Stance(quote=finding.quote, origin=origin, certain=finding.certain)
            found.append(stance.model_copy(update={"denies" if denied else "affirms": options}))
    return found


def _yes_no(
    query: Query, segments: Sequence[Segment], specialty: Specialty, origin: Origin, alone: bool
) -> list[Stance]:
    verdicts, question = [], statement(query.text, specialty)
    past = origin == "prior" or query.evidence == "history"
    quoted = re.compile(re.escape(query.text.rstrip("? ")) + _QUESTION_END, re.I)
    for index, segment in enumerate(segments):
        about = segments[index - 1 : index + 1] if index and _ASKS.search(segments[index - 1].text) else [segment]
        quote = segment.text
        if quoted.search(quote):  # a note that repeats the question does not thereby assert it
            segment = statement(quoted.sub(" ", quote), specialty)
        sentence = in_words(segment.text)
        bare = claims.bare_verdict(sentence)
        if _LABELLED_QUESTION.match(quote) and not bare:
            continue
        verdict = claims.answer_from(segment, question, specialty, past)
        answers_another = len(about) > 1 or _ANSWERED.search(quote)
        attributed = any(claims.ATTRIBUTION.search(each.text) for each in about)
        only = alone and query.evidence != "history" and (attributed or not answers_another)
        if bare and origin != "prior" and _is_about(about, question, specialty, only):
            # "The trachea is normal: no" answers the question; "no mass is present" is a statement of its own.
            # Each line of a form that runs on has its own yes or no.
            explicit = _EXPLICIT.search(sentence) and len(_FORM_VALUE.findall(sentence)) <= 1
            named = claims.findings_in(segment).keys() & claims.findings_in(question).keys()
            verdict = bare if not verdict or (explicit and not named) else verdict
        if verdict:
            verdicts.append((quote, verdict))
    outright = {verdict.yes for _, verdict in verdicts if not verdict.partial}
    return [
        Stance(quote=quote, origin=origin, affirms=[query.option("yes" if v.yes else "no") or ""], certain=v.certain)
        for quote, v in verdicts
        if not (v.partial and (not v.yes) in outright)
    ]


def _is_about(segments: Sequence[Segment], question: Segment, specialty: Specialty, alone: bool) -> bool:
    """Whether a bare yes or no belongs to this question, and not to "Smoker: no"."""
    text = " ".join(segment.text for segment in segments)
    findings = {name for segment in segments for name in claims.findings_in(segment)}
    if claims.overlap(text, question.text, specialty) >= 0.6 or findings & claims.findings_in(question).keys():
        return True
    if not alone:
        return False
    if re.search(r"\b(?:this|the|your) question\b", text, re.I):
        return True
    facts = [fact for fact in forms.fill(specialty, segments) if specialty.history_form[fact.field].kind != "duration"]
    if findings or (facts and not claims.ATTRIBUTION.search(text)):
        return False
    if claims.ATTRIBUTION.search(text) or len(text.split()) <= 1:
        return True
    # In doubt a yes or no is taken as a claim, which costs a review. A test's "negative" is too common for that.
    plain = re.search(r"\b(?:yes|no)\b", text, re.I) and not _FORM_LINE.match(text.strip())
    return bool(plain or _SPOKEN.search(text)) and not _OTHER_TOPIC.search(text)


def _named_options(query: Query, quote: str, origin: Origin) -> Stance | None:
    matches = {option: words(re.escape(option)).search(quote) for option in query.real_options if len(option) > 1}
    spans = {option: match.span() for option, match in matches.items() if match}
    said = {option: assess(quote, *span) for option, span in spans.items() if not is_inside(span, spans.values())}
    if origin != "prior" and query.evidence != "history":
        said = {option: status for option, status in said.items() if not status.earlier}
    affirms, denies = ([option for option, a in said.items() if a.holds is holds] for holds in (True, False))
    certain = all(status.certain for status in said.values())
    stance = Stance(quote=quote, origin=origin, affirms=affirms, denies=denies, certain=certain)
    return stance if affirms or denies else None
