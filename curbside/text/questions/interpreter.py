"""Making a query of a question in the user's own words."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from curbside.cases.case import YES_NO, Question, is_yes_no
from curbside.cases.evidence import Query
from curbside.specialties import Specialty
from curbside.text.anatomy import organs_in
from curbside.text.forms import line_asked
from curbside.text.normality import ABNORMAL, NORMAL
from curbside.text.parsing import statement
from curbside.text.questions import comparison, management, subjects
from curbside.text.questions.findings import Asked, asked_in, elsewhere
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
_ODDS = re.compile(r"\b(?:how (?:likely|probable)|(?:chances?|odds|probability|likelihood) )", re.I)
# Two of these make two questions, as in "Is it cancer, and should I see someone?".
_ASKING_CLAUSE = re.compile(r"(?:^|[,;?]\s*|\band )(?:should|do|does|can|is|any|what|how) \w")
_FOREIGN = "it does not seem to be in English, so a yes or a no could be taken either way"
_NO_DEVICE = "it takes a tube, line or device for granted, and no reader has been shown to find one or judge its place"


class Interpreter:
    """Each `as_` method is one way to read the question, and gives None where that does not fit."""

    def __init__(self, question: Question, specialty: Specialty, region: str | None, reader: TextReader | None) -> None:
        self.given, self.specialty, self.region, self.reader = question, specialty, region, reader
        self.query = Query(
            id=question.id,
            text=question.text,
            options=question.options or options_in(question.text),
            max_answers=question.max_answers,
            evidence=question.evidence or "image",
        )
        self.said = plain(question.text, specialty.spellings)
        self.intent = intent_of(question.text, self.said, reader)

    @cached_property
    def asked(self) -> Asked | None:
        return asked_in(self.said, self.specialty, self.region, embed=self.reader.embed if self.reader else None)

    def interpret(self) -> Query:
        if self.given.evidence == "history":
            return self.as_management() if self.intent in ("management", "next_step") else self._from_the_history()
        self.intent = self._checked_intent()
        readings = (reading(self) for reading in _READINGS[self.intent or "other"])
        found = next(filter(None, readings), None) or self._as_other()
        understood = self.asked and self.asked.understood
        if self.reader and found.clinical and not understood and self.reader.is_foreign(self.given.text):
            found.worrying, found.or_as_worded = [], True
            found.doubt = _FOREIGN if found.subjects and found.yes_no else found.doubt
        return found

    def _checked_intent(self) -> str | None:
        """The intent, where the rules know better than the model, or where its mistake would be unsafe."""
        intent, said, asked = self.intent, self.said, self.asked
        if not asked and self.query.yes_no and line_asked(said, self.specialty):
            return "history"
        if intent == "next_step" and by_floor(said) == "management":  # it names an action
            return "management"
        if intent == "history" and not _OF_THE_RECORD.search(said):
            # The text alone answers a question on the history, so it must not be one on what the image shows.
            named = asked or statement(said, self.specialty).mentions
            return None if named or NORMAL.search(said) or _OF_THE_IMAGE.search(said) else intent
        if not asked or is_open(self.query.text) or _PAST.search(said) or len(_ASKING_CLAUSE.findall(said)) > 1:
            return intent
        broad = any(self.specialty.questions[mention.template].broad for mention in asked.mentions)
        if intent == "management" and (broad or by_floor(said) == intent):  # "Will he be all right?" is not of the film
            return intent
        return "finding" if asked.understood or (asked.polarity.sure and intent in REQUESTS) else intent

    def as_finding(self) -> Query | None:
        query, asked, specialty = self.query, self.asked, self.specialty
        is_choice = query.options and not query.yes_no
        if query.multi:
            return None
        if is_choice and (choice := subjects.as_choice(query, specialty, self.region)):
            return None if _NOT_THE_LIKELIEST.search(query.text) else choice
        if not asked or elsewhere(asked, specialty) or (is_open(query.text) and not _ODDS.search(query.text)):
            return None
        if self.given.options:
            return subjects.as_yes_no(query, asked, specialty)
        if is_choice:
            labels, name = sorted({mention.label for mention in asked.mentions}), asked.mentions[0].template
            if any(mention.template != name for mention in asked.mentions):
                return None
            if len(labels) > 1:  # "Is it benign or malignant?"
                finding = specialty.questions[name].finding or ""
                meaning = {{"yes": finding, "no": f"no {finding}"}.get(label, label): [label] for label in labels}
                return subjects.about(self._with(options=[]), specialty, [name], meaning)
            if asked.clause.count(MARK) == 1 and not re.search(r"\bor (?:some|any)thing\b", asked.clause):
                return None
        return subjects.as_yes_no(self._with(options=YES_NO), asked, specialty)

    def as_template(self) -> Query | None:
        """One of the specialty's descriptions, or another of its questions that is known by its cues."""
        query, specialty, has_evidence = self.query, self.specialty, self.given.evidence is not None
        if query.yes_no and (asked := asked_in(self.said, specialty, self.region, descriptions=True)):
            plainly = re.match(rf"(?:is|was) (?:\w+ ){{1,4}}{MARK}(?: \w+){{0,2}}$", asked.clause)
            if plainly and asked.polarity.sure and not asked.detail and " in " not in asked.clause.partition(MARK)[2]:
                return subjects.as_yes_no(query, asked, specialty)
        name = self._cued_template()
        if not name:
            return None
        template = specialty.questions[name]
        if template.evidence == "history" and not has_evidence and _OF_THE_IMAGE.search(self.said):
            return None
        if template.option_names and not query.options:
            return subjects.with_its_options(query, specialty, name)
        own = set(query.options) <= set(template.options)
        found = self._with(template=name, option_prompt=template.option_prompt if own else None)
        found.evidence = query.evidence if has_evidence else template.evidence
        found.intent = subjects.intent_of(template)
        if found.intent == "history" and found.evidence != "history":
            found.intent = "other"
        elif found.intent == "description" and not query.options:  # a free reply could say anything, a diagnosis too
            found.options, found.max_answers = template.options, template.max_answers
        elif found.intent == "description" and any(map(self._names_a_finding, query.options)):
            found.intent = "other"
        return found

    def as_harmless_template(self) -> Query | None:
        """One whose answer cannot reassure, and that hides no finding which the question names."""
        found = self.as_template()
        if not found or found.clinical or (self.asked and not found.subjects):
            return None
        return found if self.intent != "description" or found.intent == "description" else None

    def as_free_description(self) -> Query | None:
        """A description judges nothing. How an organ looks on a scan is a finding."""
        text = " ".join([self.query.text, *self.query.options])
        judges = NORMAL.search(text) or ABNORMAL.search(text) or self._names_a_finding(text)
        if self.asked or judges or _DEVICE.search(text) or (self.region != "skin" and organs_in(text, self.specialty)):
            return None
        return self._with(intent="description")

    def as_example(self) -> Query | None:
        """Like the nearest of the specialty's example questions."""
        query, specialty = self.query, self.specialty
        kind = nearest(query.text, specialty, self.region, self.reader.embed) if self.reader else None
        if kind == "management":
            return self.as_management()
        if kind == "diagnosis" and not query.options:
            return self._diagnosis(query)
        if not kind or kind not in specialty.questions or not query.yes_no:
            return None
        # Likeness in meaning does not tell "present" from "absent", so the finding is read and the answer withheld.
        found = subjects.about(query, specialty, [kind], {query.option(o) or o: [o] for o in YES_NO})
        doubt = f"the wording was not fully understood; it seems to ask about {specialty.questions[kind].finding}"
        return found.model_copy(update={"doubt": doubt, "worrying": [], "template": None, "or_as_worded": True})

    def as_request(self) -> Query | None:
        """ "Can you draft a report?" only sounds like a yes or a no. A question on what to do may really be one."""
        request, closed = self.intent, bool(self.query.options)
        if self.given.evidence:
            return None
        if request == "reassure":
            return self.as_management().model_copy(update={"request": request})
        if self.given.options or (request == "next_step" and closed):
            return None
        if request == "differential":
            if closed and not re.search(r"\b(?:else|other|alternativ\w+)\b", self.said):
                return None
            return self._diagnosis(self._with(options=[], request=request))
        if request in ("draft", "why"):
            return self._with(options=[], request=request, intent="diagnosis", evidence="history")
        return self._with(options=[], request=request, intent="management", evidence="history", treatment=True)

    def as_management(self) -> Query:
        cautious, urgency = management.cautious_answer(self.said) if self.query.yes_no else (None, None)
        worrying = [self.query.option(cautious) or cautious] if cautious else []
        return self._with(intent="management", evidence="history", treatment=True, worrying=worrying, urgency=urgency)

    def as_comparison(self) -> Query:
        return comparison.as_comparison(self.query, self.said, self.specialty, self.region)

    def as_history(self) -> Query | None:
        return None if self.given.evidence else self.as_template() or self._from_the_history()

    def as_diagnosis(self) -> Query | None:
        return None if self.query.yes_no or _NOT_THE_LIKELIEST.search(self.said) else self._diagnosis(self.query)

    def _diagnosis(self, query: Query) -> Query:
        """The specialty's differential if it has one, else the findings that are present."""
        templates = {name: self.specialty.questions[name] for name in subjects.screened(self.specialty, self.region)}
        choice = next((name for name, template in templates.items() if template.intent == "diagnosis"), None)
        if query.options:
            return query.model_copy(update={"intent": "diagnosis", "template": choice})
        query = query.model_copy(update={"intent": "diagnosis", "or_as_worded": True})
        if choice:
            return subjects.with_its_options(query, self.specialty, choice)
        query.subjects = [subjects.subject_id(name) for name, template in templates.items() if template.part_of]
        return query

    def _from_the_history(self) -> Query:
        return self._with(intent="history", evidence="history", template=self._cued_template())

    def _as_other(self) -> Query:
        query, marked = self._with(doubt=_NO_DEVICE if _DEVICE.search(self.said) else None), self.said
        for finding in self.specialty.findings.values():
            marked = finding.words.sub(MARK, marked)
        judged = polarity(marked)
        if query.yes_no and MARK in marked and judged.sure:
            query.worrying = [query.option("no" if judged.reversed else "yes") or ""]
        return query

    def _cued_template(self) -> str | None:
        """The first template whose cues fit, if it takes the same kind of answer."""
        text = self.query.text
        for name, template in self.specialty.questions.items():
            fits = template.cues and template.cues.search(text) and is_yes_no(template.options) == self.query.yes_no
            if fits and not (template.unless and template.unless.search(text)):
                return name
        return None

    def _names_a_finding(self, text: str) -> bool:
        return bool(asked_in(plain(text), self.specialty, self.region))

    def _with(self, **changes: Any) -> Query:
        return self.query.model_copy(update=changes)


_I = Interpreter
# The ways to read a question of each intent or request. The first that fits counts; with none, it is read as worded.
_READINGS: dict[str, list[Callable[[Interpreter], Query | None]]] = {
    "finding": [_I.as_harmless_template, _I.as_finding, _I.as_template, _I.as_example],
    "other": [_I.as_harmless_template, _I.as_finding, _I.as_template, _I.as_example],
    "description": [_I.as_harmless_template, _I.as_finding, _I.as_template, _I.as_free_description],
    "diagnosis": [_I.as_finding, _I.as_diagnosis, _I.as_template],
    "history": [_I.as_history, _I.as_finding, _I.as_template],
    "comparison": [_I.as_comparison],
    "management": [_I.as_management],
    "next_step": [_I.as_request, _I.as_management],
    "differential": [_I.as_request, _I.as_finding, _I.as_diagnosis, _I.as_template],
    "draft": [_I.as_request, _I.as_finding, _I.as_template],
    "ask": [_I.as_request, _I.as_finding, _I.as_template],
    "why": [_I.as_request, _I.as_finding, _I.as_template],
    "reassure": [_I.as_request, _I.as_finding, _I.as_template],
}
