"""Each question becomes an intent once, before any model reads the image."""

import re

from curbside.cases.case import YES_NO, Case, Question, is_yes_no
from curbside.cases.evidence import Query
from curbside.errors import InputError
from curbside.specialties import Catalog, Specialty
from curbside.text.anatomy import organs_in
from curbside.text.forms import line_asked
from curbside.text.normality import ABNORMAL, NORMAL
from curbside.text.parsing import statement
from curbside.text.questions import comparison, management, subjects
from curbside.text.questions.findings import Asked, asked_in, elsewhere, told_beside
from curbside.text.questions.intents import by_floor, intent_of, nearest
from curbside.text.questions.polarity import MARK, polarity
from curbside.text.questions.wording import is_open, options_in, plain
from curbside.text.reader import REQUESTS, TextReader
from curbside.text.sentences import words

_NOT_THE_LIKELIEST = words(r"least|unlikely|not|excluded?|ruled? out|how|why")
_OF_THE_IMAGE = words(r"image|photo|picture|seen|visible|shown?|signs?|evidence|caus\w+|why|would|might|could")
_PAST = words(r"was|were|did|had|(?:19|20)\d\d")
_OF_THE_RECORD = words(
    r"had|did|was|ever|history|[pf]?m?hx|previous\w*|past|family|known|notes?|referral|taking|tried|ordered"
)
_DEVICE = words(
    r"(?:the|this|his|her|my) (?:[\w-]+ ){0,2}(?:tube|line|drain|catheter|pacemaker|leads?|wires?|stent|port|device"
    r"|picc|ett|ngt?|cvc)|(?:tube|line|drain|ett|ngt?|picc|cvc) (?:tip|position\w*|placement|in\b)"
)
_ABOUT_SKIN = words(r"skin|moles?|melanoma|rash|na?evus|keratosis|basal cell|bcc")
_NEXT_PART = re.compile(r"[,;]? and (?=(?:what|how|why|which|when)\b)", re.I)
_FOREIGN = "it does not seem to be in English, so a yes or a no could be taken either way"
_NO_DEVICE = "it takes a tube, line or device for granted, and no reader has been shown to find one or judge its place"


def default_queries(specialty: Specialty, region: str | None) -> list[Query]:
    return [
        to_query(Question(id=name), specialty, region)
        for name, template in specialty.questions.items()
        if template.asked and template.applies_to(region) and name not in specialty.in_region(region).unasked
    ]


def specialty_of(case: Case, catalog: Catalog) -> Specialty:
    """The specialty as far as it can be told without the pixels."""
    if case.specialty:
        return catalog.get(case.specialty)
    if by_region := case.region and catalog.for_region(catalog.region(case.region)):
        return by_region
    ids = {question.id for question in case.questions if not question.text}
    return next(
        (s for s in catalog.specialties.values() if ids and ids <= s.questions.keys()), catalog.get("radiology")
    )


def likely_specialty(case: Case, catalog: Catalog) -> Specialty:
    """As `specialty_of`, but a case that names none goes by its questions' words, where those are of the skin."""
    told = case.specialty or case.region
    if not told and any(_ABOUT_SKIN.search(question.text) for question in case.questions):
        return catalog.get("dermatology")
    return specialty_of(case, catalog)


def queries_of(case: Case, catalog: Catalog) -> list[Query]:
    specialty = specialty_of(case, catalog)
    region = catalog.region(case.region) if case.region else None
    return [to_query(question, specialty, region) for question in case.questions] or default_queries(specialty, region)


def to_query(
    question: Question, specialty: Specialty, region: str | None = None, reader: TextReader | None = None
) -> Query:
    """Fill in what the user left out. With no `reader`, only plain wordings are understood.

    Of an open question in several parts, the first decides how the image is read, and each part has its intent.
    """
    parts = [] if question.options or not is_open(question.text) else _NEXT_PART.split(question.text)
    asked = [
        _to_query(question.model_copy(update={"text": part}), specialty, region, reader)
        for part in parts * (len(parts) > 1)
    ]
    if asked and asked[0].asks_for_a_differential:
        query = asked[0].model_copy(update={"text": question.text})
    else:
        query = _to_query(question, specialty, region, reader)
    query.intents = list(dict.fromkeys([query.intent, *(part.intent for part in asked)]))
    return query


def _to_query(question: Question, specialty: Specialty, region: str | None, reader: TextReader | None) -> Query:
    if name := _own_question(question, specialty, region):
        return _as_own(question, name, specialty, region)
    query = Query(
        id=question.id,
        text=question.text,
        options=question.options or options_in(question.text),
        max_answers=question.max_answers,
        evidence=question.evidence or "image",
    )
    said = plain(question.text, specialty.spellings)
    kind = intent_of(question.text, said, reader)
    if question.evidence == "history":
        return _as_management(query, said) if kind in ("management", "next_step") else _as_history(query, specialty)
    asked = asked_in(said, specialty, region, embed=reader.embed if reader else None)
    kind = _checked(kind, query, said, asked, specialty)
    found = _by_intent(kind, query, said, asked, specialty, region, question)
    if not found and reader and kind in (None, "finding", "other"):
        found = _by_example(nearest(query.text, specialty, region, reader.embed), query, said, specialty, region)
    found = found or _as_other(query, said, specialty)
    if reader and found.clinical and not (asked and asked.understood) and reader.is_foreign(question.text):
        found.worrying, found.or_as_worded = [], True
        found.doubt = _FOREIGN if found.subjects and found.yes_no else found.doubt
    return found


def context_in(query: Query, specialty: Specialty, region: str | None) -> list[str]:
    """The clauses of a clinical question that tell about the patient, and ask nothing. They belong with the history."""
    if not query.clinical or query.intent == "comparison":
        return []
    clauses, lowered = told_beside(query.text.lower(), specialty, region), query.text.lower()
    if len(lowered) != len(query.text):  # a few letters change their length with their case
        return [f"{clause}." for clause in clauses]
    return [query.text[start : start + len(clause)] + "." for clause in clauses if (start := lowered.find(clause)) >= 0]


def _checked(kind: str | None, query: Query, said: str, asked: Asked | None, specialty: Specialty) -> str | None:
    """The intent, where the rules know better than the model, or where its mistake would be unsafe."""
    if not asked and query.yes_no and line_asked(said, specialty):
        return "history"
    if kind == "next_step" and by_floor(said) == "management":  # it names an action
        return "management"
    if kind == "history" and not _OF_THE_RECORD.search(said):
        # The text alone answers a question on the history, so it must not be one on what the image shows.
        named = asked or statement(said, specialty).mentions or NORMAL.search(said) or _OF_THE_IMAGE.search(said)
        return None if named else kind
    if not asked or is_open(query.text) or _PAST.search(said) or _asks_again(said):
        return kind
    broad = any(specialty.questions[mention.template].broad for mention in asked.mentions)
    if kind == "management" and (broad or by_floor(said) == kind):  # "Will he be all right?" is not about the film
        return kind
    return "finding" if asked.understood or (asked.polarity.sure and kind in REQUESTS) else kind


def _by_intent(
    kind: str | None,
    query: Query,
    said: str,
    asked: Asked | None,
    specialty: Specialty,
    region: str | None,
    given: Question,
) -> Query | None:
    described = _about_a_description(query, said, specialty, region, given.evidence is not None)
    own_description = described and not described.clinical and (not asked or described.subjects)
    if described and own_description and kind in (None, "other", "finding", described.intent):
        return described
    is_request = kind in (*REQUESTS, "reassure") and not given.evidence
    if kind and is_request and (found := _as_request(kind, query, said, bool(given.options), specialty, region)):
        return found
    if kind in ("management", "next_step"):
        return _as_management(query, said)
    if kind == "comparison":
        return comparison.as_comparison(query, said, specialty, region)
    if kind == "history" and not given.evidence:
        return described or _as_history(query, specialty)
    if found := _about_a_finding(query, asked, specialty, region, bool(given.options)):
        return found
    if kind in ("diagnosis", "differential") and not query.yes_no and not _NOT_THE_LIKELIEST.search(said):
        return _as_diagnosis(query, specialty, region)
    if kind == "description" and not described and not asked and _only_looks(query, specialty, region):
        return query.model_copy(update={"intent": "description"})
    return described


def _asks_again(said: str) -> bool:
    """Whether another clause asks something too, as in "Is it cancer, and should I see someone?"."""
    return len(re.findall(r"(?:^|[,;?]\s*|\band )(?:should|do|does|can|is|any|what|how) \w", said)) > 1


def _only_looks(query: Query, specialty: Specialty, region: str | None) -> bool:
    """A description judges nothing. How an organ looks on a scan is a finding."""
    text = " ".join([query.text, *query.options])
    judges = NORMAL.search(text) or ABNORMAL.search(text) or asked_in(plain(text), specialty, region)
    return not (judges or _DEVICE.search(text)) and (region == "skin" or not organs_in(text, specialty))


def _about_a_finding(
    query: Query, asked: Asked | None, specialty: Specialty, region: str | None, has_options: bool
) -> Query | None:
    if query.multi:
        return None
    if query.options and not query.yes_no and (choice := subjects.as_choice(query, specialty, region)):
        return None if _NOT_THE_LIKELIEST.search(query.text) else choice
    if not asked or elsewhere(asked, specialty) or (is_open(query.text) and not _asks_for_odds(query.text)):
        return None
    if has_options:
        return subjects.as_yes_no(query, asked, specialty)
    if query.options and not query.yes_no:
        sides = {(mention.template, mention.label) for mention in asked.mentions}
        if len(sides) > 1 and len({template for template, _ in sides}) == 1:
            named = [_option_for(template, label, specialty) for template, label in sorted(sides)]
            meaning = {option: [label] for option, (_, label) in zip(named, sorted(sides), strict=True)}
            return subjects.about(
                query.model_copy(update={"options": named}), specialty, [asked.mentions[0].template], meaning
            )
        if len(sides) > 1 or (
            asked.clause.count(MARK) == 1 and not re.search(r"\bor (?:some|any)thing\b", asked.clause)
        ):
            return None
    return subjects.as_yes_no(query.model_copy(update={"options": YES_NO}), asked, specialty)


def _option_for(name: str, label: str, specialty: Specialty) -> str:
    finding = specialty.questions[name].finding or ""
    return {"yes": finding, "no": f"no {finding}"}.get(label, label)


def _asks_for_odds(text: str) -> bool:
    return bool(re.search(r"\b(?:how (?:likely|probable)|(?:chances?|odds|probability|likelihood) )", text, re.I))


def _about_a_description(
    query: Query, said: str, specialty: Specialty, region: str | None, has_evidence: bool
) -> Query | None:
    if query.yes_no and (asked := asked_in(said, specialty, region, descriptions=True)):
        plainly = asked.polarity.sure and re.match(rf"(?:is|was) (?:\w+ ){{1,4}}{MARK}(?: \w+){{0,2}}$", asked.clause)
        if plainly and not asked.detail and " in " not in asked.clause.partition(MARK)[2]:
            return subjects.as_yes_no(query, asked, specialty)
    name = _recognise(query, specialty)
    if not name:
        return None
    template = specialty.questions[name]
    if template.evidence == "history" and not has_evidence and _OF_THE_IMAGE.search(said):
        return None
    if template.option_names and not query.options:
        return subjects.about(query, specialty, [name], {option: [option] for option in template.options})
    own = set(query.options) <= set(template.options)
    found = query.model_copy(update={"template": name, "option_prompt": template.option_prompt if own else None})
    found.evidence = query.evidence if has_evidence else template.evidence
    found.intent = subjects.intent_of(template)
    if found.intent == "history" and found.evidence != "history":
        found.intent = "other"
    elif found.intent == "description" and not query.options:  # a free reply could say anything, a diagnosis too
        found.options, found.max_answers = template.options, template.max_answers
    elif found.intent == "description" and any(asked_in(plain(option), specialty, region) for option in query.options):
        found.intent = "other"
    return found


def _by_example(kind: str | None, query: Query, said: str, specialty: Specialty, region: str | None) -> Query | None:
    if kind == "management":
        return _as_management(query, said)
    if kind == "diagnosis" and not query.options:
        return _as_diagnosis(query, specialty, region)
    if kind and kind in specialty.questions and query.yes_no:
        # Likeness in meaning does not tell "present" from "absent", so the finding is read and the answer withheld.
        found = subjects.about(query, specialty, [kind], {query.option(o) or o: [o] for o in YES_NO})
        doubt = f"the wording was not fully understood; it seems to ask about {specialty.questions[kind].finding}"
        return found.model_copy(update={"doubt": doubt, "worrying": [], "template": None, "or_as_worded": True})
    return None


def _as_request(
    request: str, query: Query, said: str, has_options: bool, specialty: Specialty, region: str | None
) -> Query | None:
    """ "Can you draft a report?" only sounds like a yes or a no. A question on what to do may really be one."""
    if request == "reassure":
        return _as_management(query, said).model_copy(update={"request": request})
    if has_options or (request == "next_step" and query.options):
        return None
    if request == "differential" and query.options and not re.search(r"\b(?:else|other|alternativ\w+)\b", said):
        return None
    query = query.model_copy(update={"options": [], "request": request})
    if request == "differential":
        return _as_diagnosis(query, specialty, region)
    if request in ("draft", "why"):
        return query.model_copy(update={"intent": "diagnosis", "evidence": "history"})
    return _as_management(query, said)


def _as_management(query: Query, said: str) -> Query:
    cautious, urgency = management.cautious_answer(said) if query.yes_no else (None, None)
    worrying = [query.option(cautious) or cautious] if cautious else []
    changes = {
        "intent": "management",
        "evidence": "history",
        "treatment": True,
        "worrying": worrying,
        "urgency": urgency,
    }
    return query.model_copy(update=changes)


def _as_history(query: Query, specialty: Specialty) -> Query:
    return query.model_copy(
        update={"intent": "history", "evidence": "history", "template": _recognise(query, specialty)}
    )


def _as_diagnosis(query: Query, specialty: Specialty, region: str | None) -> Query:
    """The specialty's differential if it has one, else the findings that are present."""
    query = query.model_copy(update={"intent": "diagnosis"})
    names = subjects.screened(specialty, region)
    choice = next((name for name in names if specialty.questions[name].intent == "diagnosis"), None)
    if query.options:
        return query.model_copy(update={"template": choice})
    if choice:
        found = subjects.about(query, specialty, [choice], {o: [o] for o in specialty.questions[choice].options})
        return found.model_copy(update={"or_as_worded": True})
    parts = [subjects.subject_id(name) for name in names if specialty.questions[name].part_of]
    return query.model_copy(update={"subjects": parts, "or_as_worded": True})


def _as_other(query: Query, said: str, specialty: Specialty) -> Query:
    query = query.model_copy(update={"doubt": _NO_DEVICE if _DEVICE.search(said) else None})
    marked = said
    for finding in specialty.findings.values():
        marked = finding.words.sub(MARK, marked)
    judged = polarity(marked)
    if query.yes_no and MARK in marked and judged.sure:
        query.worrying = [query.option("no" if judged.reversed else "yes") or ""]
    return query


def _own_question(question: Question, specialty: Specialty, region: str | None) -> str | None:
    """The specialty's question with this id and no text, or with this very text."""
    for name, template in specialty.questions.items():
        if not question.text and question.id.casefold() in map(str.casefold, [name, *template.aliases]):
            return name
        alike = not question.options or is_yes_no(question.options) == is_yes_no(template.options)
        if (
            question.text.casefold() == template.text.casefold()
            and alike
            and (not region or template.applies_to(region))
        ):
            return name
    if not question.text:
        known = ", ".join(specialty.questions)
        raise InputError(
            f"Question {question.id!r} has no text and is not a {specialty.name} question. Those are: {known}."
        )
    return None


def _as_own(question: Question, name: str, specialty: Specialty, region: str | None) -> Query:
    template = specialty.questions[name]
    given = question.model_dump(include={"id", "text", "options", "max_answers", "evidence"}, exclude_defaults=True)
    query = subjects.from_template(specialty, name).model_copy(update=given)
    if not set(query.options) <= set(template.options):
        query.option_prompt = None
    query.worrying = [option for option in query.options if option.casefold() in template.worrying]
    if query.evidence == "history":
        return query.model_copy(update={"intent": "history"})
    if query.intent == "history":
        return query.model_copy(update={"intent": "other"})
    if not subjects.is_shared(template) or query.multi or query.evidence != template.evidence:
        return query
    labels = {label.casefold(): label for label in template.options}
    if all(option.casefold() in labels for option in query.real_options):
        found = subjects.about(query, specialty, [name], {o: [labels[o.casefold()]] for o in query.real_options})
        found.or_as_worded = query.intent == "diagnosis" and bool(question.text) and not question.options
        return found
    return subjects.as_choice(query, specialty, region) or query


def _recognise(query: Query, specialty: Specialty) -> str | None:
    """The first template whose cues fit, if it takes the same kind of answer."""
    for name, template in specialty.questions.items():
        if not template.cues or is_yes_no(template.options) != query.yes_no:
            continue
        if template.cues.search(query.text) and not (template.unless and template.unless.search(query.text)):
            return name
    return None
