"""What a set of sentences says about one question, option by option."""

import re
from collections.abc import Sequence
from typing import Literal

from curbside.cases.evidence import Query, Stance
from curbside.language import claims, forms
from curbside.language.assertion import assess
from curbside.language.sentences import words
from curbside.specialties import FormField, Specialty

Origin = Literal["fact", "claim", "prior"]
_LABELLED_QUESTION = re.compile(r"\W*(?:q|question)\s*\d*\s*[:.)](?!.*\b(?:a|answer)\s*:)", re.I)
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
    found = []
    past = origin == "prior" or query.evidence == "history"
    for index, sentence in enumerate(sentences):
        previous = sentences[index - 1] if index and _ASKS.search(sentences[index - 1]) else ""
        if _LABELLED_QUESTION.match(sentence):
            continue
        bare = claims.bare_verdict(sentence) if origin != "prior" else None
        about = f"{previous} {sentence}"
        if bare and _is_about(about, query, specialty, alone):
            direct = claims.answer_from(sentence, query.text, specialty, past)
            # "The trachea is normal: no" answers the question; "no mass is present" is a statement of its own.
            explicit = re.search(
                r"\b(?:yes|no|true|false|affirmative|negative)\b\W*$|\banswer|\byes\b|^A:", sentence, re.I
            )
            verdict: claims.Verdict | None = bare if explicit or not direct else direct
        else:
            verdict = claims.answer_from(sentence, query.text, specialty, past)
        if verdict:
            option = query.option("yes" if verdict.yes else "no")
            found.append(Stance(quote=sentence, origin=origin, affirms=[option or ""], certain=verdict.certain))
    return found


def _is_about(text: str, query: Query, specialty: Specialty, alone: bool) -> bool:
    """Whether a bare yes or no belongs to this question, and not to "Smoker: no"."""
    findings = claims.findings_in(text, specialty).keys()
    if (
        claims.overlap(text, query.text, specialty) >= 0.6
        or findings & claims.findings_in(query.text, specialty, True).keys()
    ):
        return True
    spoken = claims.ATTRIBUTION.search(text) or re.search(
        r"\b(?:note|report|read|said|says|question|verdict|result)", text, re.I
    )
    other_subject = findings or (forms.fill(specialty, [text]) and not claims.ATTRIBUTION.search(text))
    return alone and query.evidence != "history" and not other_subject and bool(spoken or len(text.split()) <= 2)


def _named_options(query: Query, sentence: str, origin: Origin) -> Stance | None:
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
        quote=sentence, origin=origin, affirms=affirms, denies=denies, certain=all(a.certain for a in said.values())
    )
