"""The specialty's own questions as the subjects of a user's, so that every wording of a finding shares one read."""

import re

from curbside.cases.evidence import Query
from curbside.cases.results import Intent
from curbside.specialties import Specialty, Template
from curbside.text.questions.findings import Asked, NamedFinding, mentions_in
from curbside.text.questions.polarity import MARK
from curbside.text.questions.wording import plain
from curbside.text.sentences import words

_PREFIX = "about:"
_EITHER_WAY = "a yes or a no to this wording could be taken either way; ask whether the finding is present"
_SEVERAL = "one yes or no cannot speak for each of several findings; ask of each, or see the findings"
_EACH = words(r"and(?!/or)|plus|as well as|both")
_YES_AND_NO = [("yes", "no"), ("present", "absent"), ("positive", "negative"), ("true", "false")]


def subject_id(name: str) -> str:
    return _PREFIX + name


def intent_of(template: Template) -> Intent:
    if template.evidence == "history":
        return "history"
    return template.intent or ("finding" if template.finding or template.reassuring else "other")


def from_template(specialty: Specialty, name: str) -> Query:
    """One of the specialty's questions, to be read as it is worded."""
    template = specialty.questions[name]
    fields = template.model_dump(include={"text", "options", "max_answers", "evidence", "option_prompt"})
    return Query(id=name, template=name, intent=intent_of(template), worrying=template.worrying, **fields)


def is_shared(template: Template) -> bool:
    return bool(template.finding or template.option_names)


def screened(specialty: Specialty, region: str | None) -> list[str]:
    """The questions that the impression rests on, whatever the user asks."""
    return [
        name
        for name, template in specialty.questions.items()
        if (template.finding or template.intent == "diagnosis") and template.applies_to(region)
    ]


def subjects_of(queries: list[Query], specialty: Specialty, region: str | None) -> list[Query]:
    names = [subject.removeprefix(_PREFIX) for query in queries for subject in query.subjects]
    return [
        from_template(specialty, name).model_copy(update={"id": subject_id(name)})
        for name in dict.fromkeys(names + screened(specialty, region))
    ]


def plain_finding(query: Query, specialty: Specialty) -> tuple[str, bool] | None:
    """If a yes/no question asks only whether one finding is there: its id, and whether "yes" means that it is."""
    if not query.yes_no or len(query.subjects) != 1 or not query.plain:
        return None
    name, meant = query.subjects[0].removeprefix(_PREFIX), query.meaning.get(query.option("yes") or "")
    return (name, meant == ["yes"]) if specialty.questions[name].finding and meant in (["yes"], ["no"]) else None


def about(query: Query, specialty: Specialty, names: list[str], meaning: dict[str, list[str]]) -> Query:
    """The question with these subjects. It keeps a template only if its options are the template's own."""
    template = specialty.questions[names[0]]
    same = len(names) == 1 and all(
        [option.casefold()] == [s.casefold() for s in labels] for option, labels in meaning.items()
    )
    worrying = [option for option, labels in meaning.items() if set(labels) <= set(template.worrying)]
    intent = intent_of(template)
    return query.model_copy(
        update={
            "options": query.options or list(meaning),
            "intent": "finding" if intent == "diagnosis" and query.yes_no else intent,
            "subjects": [subject_id(name) for name in names],
            "meaning": meaning,
            "worrying": worrying,
            "template": names[0] if same and meaning else None,
        }
    )


def with_its_options(query: Query, specialty: Specialty, name: str) -> Query:
    """An open question as a choice among a subject's own options."""
    return about(query, specialty, [name], {option: [option] for option in specialty.questions[name].options})


def as_yes_no(query: Query, asked: Asked, specialty: Specialty) -> Query | None:
    """Any of the findings named makes a "yes", unless the question is reversed. None if they pull two ways."""
    names = list(dict.fromkeys(mention.template for mention in asked.mentions))
    labels = list(dict.fromkeys(mention.label for mention in asked.mentions))
    template = specialty.questions[names[0]]
    others, sides = [option for option in template.options if option not in labels], _yes_and_no(query)
    if not others or not sides or (len(names) > 1 and labels != ["yes"]):
        return None
    yes, no = (others, labels) if asked.polarity.reversed else (labels, others)
    found = about(query, specialty, names, {sides[0]: yes, sides[1]: no})
    each = bool(_EACH.search(asked.clause)) and not asked.polarity.reversed
    found.detail = asked.detail or (asked.unknown_item if each else None)
    found.extra_words = asked.unknown_item or asked.beyond
    found.or_as_worded = bool(asked.detail or asked.unknown_item or asked.presupposes or not found.clinical)
    if asked.presupposes:
        found.doubt = "it takes a finding for granted and asks more about it, which no reader has been shown to know"
    elif not asked.polarity.sure:
        found.doubt, found.or_as_worded = _EITHER_WAY, False
    elif len(names) > 1 and not asked.polarity.reversed and (each or not _any_of(asked.clause)):
        found.doubt = _SEVERAL
    if found.doubt:
        found.worrying = []
    if not found.plain:
        found.template = None
    return found


def _any_of(clause: str) -> bool:
    """Whether the findings are given as alternatives, and not as in "oedema with an effusion"."""
    return all(re.search(r"\bn?or\b|/", between) for between in clause.split(MARK)[1:-1])


def as_choice(query: Query, specialty: Specialty, region: str | None) -> Query | None:
    """A question whose options each name a different side of one subject, such as "benign" and "malignant"."""
    for descriptions in (False, True):
        named = {option: _named(option, specialty, region, descriptions) for option in query.real_options}
        mentions = [mention for mention in named.values() if mention]
        if not mentions or len(mentions) < len(named):
            continue
        if len({m.template for m in mentions}) == 1 and len({m.label for m in mentions}) == len(mentions):
            meaning = {option: [mention.label] for option, mention in named.items() if mention}
            return about(query, specialty, [mentions[0].template], meaning)
    return None


def _named(option: str, specialty: Specialty, region: str | None, descriptions: bool) -> NamedFinding | None:
    said = plain(option, specialty.spellings)
    mentions = mentions_in(said, specialty, region, descriptions)
    return mentions[0] if len(mentions) == 1 and (mentions[0].start, mentions[0].end) == (0, len(said)) else None


def _yes_and_no(query: Query) -> tuple[str, str] | None:
    for yes, no in _YES_AND_NO:
        first, second = query.option(yes), query.option(no)
        if first and second and len(query.real_options) == 2:
            return first, second
    return None
