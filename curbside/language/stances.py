"""What a set of sentences says about one question, option by option."""

import re
from collections.abc import Sequence
from typing import Literal

from curbside.cases.evidence import Query, Stance
from curbside.language import claims, cues, forms
from curbside.language.assertion import assess
from curbside.language.layout import as_prose
from curbside.language.sentences import words
from curbside.specialties import FormField, Specialty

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
_ASKS = re.compile(rf"\?\W*$|^{_LABELLED_QUESTION.pattern}", re.I)


def stances(
    query: Query, sentences: Sequence[str], specialty: Specialty, origin: Origin, alone: bool = False
) -> list[Stance]:
    """`alone` says that this is the case's only yes/no question, so that a bare "no" must be about it."""
    template = specialty.questions.get(query.template or "")
    if template and template.field:
        found = _from_form(query, template.field, sentences, specialty, origin)
        if found or (set(query.options) <= set(template.options) and query.options and origin == "fact"):
            return found
    if query.yes_no:
        return _yes_no(query, sentences, specialty, origin, alone)
    return [stance for sentence in sentences if (stance := _named_options(query, sentence, origin))]


def _from_form(query: Query, name: str, sentences: Sequence[str], specialty: Specialty, origin: Origin) -> list[Stance]:
    field = specialty.history_form[name]
    if origin != "prior" and query.evidence == "image":  # "history of melanoma" is not about this lesion
        sentences = [sentence for sentence in sentences if not _only_earlier(field, sentence)]
    found = []
    for finding in forms.fill_field(specialty, name, sentences):
        denied = field.kind == "category" and finding.value not in field.values
        value = finding.value.removeprefix(forms.DENIED) if denied else finding.value
        options = (
            [o for o in query.real_options if value in (o.casefold(), forms.value_of(field, o))]
            if query.options
            else [value]
        )
        if options:
            affirms, denies = ([], options) if denied else (options, [])
            found.append(
                Stance(quote=finding.quote, origin=origin, affirms=affirms, denies=denies, certain=finding.certain)
            )
    return found


def _only_earlier(field: FormField, sentence: str) -> bool:
    matches = [match for pattern in field.values.values() for match in pattern.finditer(sentence)]
    return bool(matches) and all(assess(sentence, *match.span()).earlier for match in matches)


def _yes_no(query: Query, sentences: Sequence[str], specialty: Specialty, origin: Origin, alone: bool) -> list[Stance]:
    verdicts = []
    past = origin == "prior" or query.evidence == "history"
    quoted = re.compile(re.escape(query.text.rstrip("? ")) + _QUESTION_END, re.I)
    for index, quote in enumerate(sentences):
        previous = sentences[index - 1] if index and _ASKS.search(sentences[index - 1]) else ""
        about = f"{previous} {as_prose(quote)}"
        replies = bool(previous or cues.ANSWERED.search(quote))
        sentence = as_prose(quoted.sub(" ", quote))  # a note that repeats the question does not thereby assert it
        if _LABELLED_QUESTION.match(quote) and not claims.bare_verdict(sentence):
            continue
        bare = claims.bare_verdict(sentence) if origin != "prior" else None
        if bare and _is_about(
            about, query, specialty, alone and not (replies and not claims.ATTRIBUTION.search(about))
        ):
            direct = claims.answer_from(sentence, query.text, specialty, past)
            # "The trachea is normal: no" answers the question; "no mass is present" is a statement of its own.
            explicit = re.search(
                r"\b(?:yes|no|true|false|affirmative|negative)\b\W*$|\banswer|\byes\b|^A:", sentence, re.I
            )
            if len(_FORM_VALUE.findall(sentence)) > 1:  # Each line of a form that runs on has its own yes or no.
                explicit = None
            verdict: claims.Verdict | None = bare if explicit or not direct else direct
        else:
            verdict = claims.answer_from(sentence, query.text, specialty, past)
        if verdict:
            verdicts.append((quote, verdict))
    outright = {verdict.yes for _, verdict in verdicts if not verdict.partial}
    return [
        Stance(quote=quote, origin=origin, affirms=[query.option("yes" if v.yes else "no") or ""], certain=v.certain)
        for quote, v in verdicts
        if not (v.partial and (not v.yes) in outright)
    ]


def _is_about(text: str, query: Query, specialty: Specialty, alone: bool) -> bool:
    """Whether a bare yes or no belongs to this question, and not to "Smoker: no"."""
    findings = claims.findings_in(text, specialty).keys()
    if (
        claims.overlap(text, query.text, specialty) >= 0.6
        or findings & claims.findings_in(query.text, specialty, True).keys()
    ):
        return True
    if not alone or query.evidence == "history":
        return False
    if re.search(r"\b(?:this|the|your) question\b", text, re.I):
        return True
    facts = [found for found in forms.fill(specialty, [text]) if specialty.history_form[found.field].kind != "duration"]
    if findings or (facts and not claims.ATTRIBUTION.search(text)):
        return False
    if claims.ATTRIBUTION.search(text) or len(text.split()) <= 1:
        return True
    # In doubt a yes or no is taken as a claim, which costs a review. A test's "negative" is too common for that.
    plain = re.search(r"\b(?:yes|no)\b", text, re.I) and not _FORM_LINE.match(text.strip())
    return bool(plain or _SPOKEN.search(text)) and not _OTHER_TOPIC.search(text)


def _named_options(query: Query, quote: str, origin: Origin) -> Stance | None:
    sentence = as_prose(quote)
    matches = {option: words(re.escape(option)).search(sentence) for option in query.real_options if len(option) > 1}
    spans = {option: match.span() for option, match in matches.items() if match}
    # "non-contrast CT" names that option, and not "contrast CT" as well.
    said = {
        option: assess(sentence, *span)
        for option, span in spans.items()
        if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans.values())
    }
    said = {
        option: a for option, a in said.items() if origin == "prior" or query.evidence == "history" or not a.earlier
    }
    affirms, denies = ([option for option, a in said.items() if a.holds is holds] for holds in (True, False))
    if not affirms and not denies:
        return None
    return Stance(
        quote=quote, origin=origin, affirms=affirms, denies=denies, certain=all(a.certain for a in said.values())
    )
