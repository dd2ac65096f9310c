"""Putting questions to the panel: one batch for each model and image, merged into votes."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from curbside.cases.case import YES_NO
from curbside.cases.evidence import Query, Read, standing
from curbside.cases.pixels import Picture
from curbside.cases.results import Probabilities, Record, Vote
from curbside.config import Member
from curbside.models import Ask, Choice, Model, Models, Request
from curbside.models.faults import note_lasting
from curbside.models.interface import MAX_OPTIONS, Response
from curbside.models.remote.backend import RemoteBackend
from curbside.readers.base import Reader, merge_images
from curbside.readers.local import LocalRecords
from curbside.readers.records import panel_name, shipped_record
from curbside.readers.stated import STATED, shown, stated, valid
from curbside.readers.writer import Form, Writer
from curbside.specialties import Specialty
from curbside.storage import digest

_DRAWS, _WORTH_A_FORM = 3, 5
_DESCRIBE = (
    "Answer every question from this image alone, in its options' own words, with a confidence from 0 to 1. Where the "
    'image leaves it unclear, give the likeliest option and a low confidence, and not "Not mentioned".'
)


class Described(Form):
    question_id: str
    answer: list[str]
    confidence: float


class Descriptions(Form):
    answers: list[Described]


class PanelQuestion(Query):
    """A question as the panel gets it. `context` is text put before it; a blind read has none."""

    context: str = ""
    keep_order: bool = False

    @classmethod
    def of(cls, query: Query, **changes: object) -> "PanelQuestion":
        return cls.model_validate(query.model_dump() | changes)

    @property
    def one_by_one(self) -> bool:
        """Whether each option is asked as its own yes or no."""
        return self.multi or len(self.real_options) > MAX_OPTIONS

    def asks(self) -> list[Ask]:
        if len(self.real_options) < 2:
            return []
        ask = partial(Ask, context=self.context, keep_order=self.keep_order)
        if not self.one_by_one:
            return [ask(question=self.text, options=tuple(self.real_options))]
        prompt = self.option_prompt or f'{self.text}\nIs "{{option}}" a correct answer?'
        order = tuple(YES_NO[::-1] if self.keep_order else YES_NO)
        plain = (option.replace(" (please specify)", "") for option in sorted(self.real_options))
        return [ask(question=prompt.replace("{option}", option), options=order) for option in plain]

    def probabilities(self, choices: Sequence[Choice]) -> Probabilities:
        if not self.one_by_one:
            return choices[0].probabilities if choices else dict.fromkeys(self.real_options, 1.0)
        each = {option: c.probabilities["yes"] for option, c in zip(sorted(self.real_options), choices, strict=True)}
        return each if self.multi else {option: p / sum(each.values()) for option, p in each.items()}


class PanelReader(Reader):
    """The panel takes any question. A member that has failed on one votes only if every member has."""

    def __init__(self, models: Models, members: Sequence[Member] = ()) -> None:
        self._models, self._members = models, list(members or models.config.panel)
        self.name = f"panel ({panel_name([member.model for member in self._members])})"
        self._local = LocalRecords(models.config)

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return True

    def record(self, query: Query) -> Record | None:
        if not query.clinical:
            return None
        if local := self._local.get(self.name, self.identity, query):
            return local.record
        names = [member.model for member in self._voters(query)]
        each = [shipped_record([name], query.template) for name in names]
        if None in each:
            return None
        return shipped_record(names, query.template) or each[0]

    def identity(self) -> str:
        """Precision may differ, as it may for a probe."""
        each = [self._models.get(member.model).backend.identity() | {"dtype": ""} for member in self._members]
        return digest([each, [member.weight for member in self._members], self._models.config.sampling])

    def may_answer(self, query: Query) -> bool:
        config = self._models.config
        return config.allow_failed_readers or standing(self.record(query), config.min_auroc) != "failed"

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        return self.read_all([picture], queries, specialty)

    def read_all(self, pictures: Sequence[Picture], queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        return self._pooled(pictures, [PanelQuestion.of(query) for query in queries])

    def ask(self, pictures: Sequence[Picture | None], questions: Sequence[PanelQuestion]) -> dict[str, Read]:
        """The reads with their records, calibrated where the user has adopted a local one."""
        reads = self._pooled(pictures, questions)
        for question in questions:
            read = reads[question.id]
            local = self._local.get(self.name, self.identity, question) if question.clinical else None
            if not local:
                read.record = self.record(question)
            elif pictures[0] and all(vote.outcome == "ok" for vote in read.votes):
                reads[question.id] = self._local.applied(local, question, read)
            elif standing(local.record, self._models.config.min_auroc) == "failed":
                read.record = local.record  # a pass holds only for the whole panel with an image, and a failure always
        return reads

    def _pooled(self, pictures: Sequence[Picture | None], questions: Sequence[PanelQuestion]) -> dict[str, Read]:
        """Questions with the same voters share a pass behind each image."""
        groups: dict[tuple[Member, ...], list[PanelQuestion]] = {}
        for question in questions:
            groups.setdefault(tuple(self._voters(question)), []).append(question)
        reads: dict[str, Read] = {}
        for voters, group in groups.items():
            reads |= ask_panel(self._models, voters, pictures, group)
        return reads

    def _voters(self, query: Query) -> list[Member]:
        config = self._models.config
        if not query.clinical or config.allow_failed_readers:
            return self._members
        records = {member: shipped_record([member.model], query.template) for member in self._members}
        return [m for m, record in records.items() if standing(record, config.min_auroc) != "failed"] or self._members


def ask_panel(
    models: Models, members: Sequence[Member], pictures: Sequence[Picture | None], questions: Sequence[PanelQuestion]
) -> dict[str, Read]:
    """The members' weighted mean for each question. A member that fails casts no vote."""
    panel = [models.get(member.model) for member in members]
    drafts = {question.id: _candidates(panel, pictures, question) for question in questions if not question.options}
    closed = [
        q.model_copy(update={"options": sorted(drafts[q.id][0]), "max_answers": 1}) if q.id in drafts else q
        for q in questions
    ]
    ballots = [_ballot(model, pictures, [question for question in closed if question.options]) for model in panel]
    reads = {}
    for question in closed:
        if not question.options:
            reads[question.id] = Read(votes=drafts[question.id][1], error="no model wrote a usable answer")
            continue
        votes = [ballot[question.id][0] for ballot in ballots]
        read = reads[question.id] = _pool(question, votes, [member.weight for member in members])
        read.warnings += [warning for ballot in ballots for warning in ballot[question.id][1]]
        if question.id in drafts and read.probabilities:
            # The best of a few guesses is no surer than the models were consistent in writing it.
            written = drafts[question.id][0]
            read.ceiling = written[question.pick(read.probabilities)[0]] / written.total()
    return reads


def _ballot(
    model: Model, pictures: Sequence[Picture | None], questions: Sequence[PanelQuestion]
) -> dict[str, tuple[Vote, list[str]]]:
    filled = _by_form(model, pictures, questions)
    questions = [question for question in questions if question.id not in filled]
    asks = {question.id: question.asks() for question in questions}
    flat = [ask for group in asks.values() for ask in group]
    by_image = [dict(zip(flat, model.choose(picture, flat), strict=True)) for picture in pictures]
    ballot: dict[str, tuple[Vote, list[str]]] = {name: (vote, []) for name, vote in filled.items()}
    for question in questions:
        groups = [[choices[ask] for ask in asks[question.id]] for choices in by_image]
        warnings = [warning for group in groups for choice in group for warning in choice.warnings]
        # An answer from only some of the images could miss the one that shows the finding.
        if fault := next((choice for group in groups for choice in group if choice.outcome != "ok"), None):
            ballot[question.id] = _failed(model, fault), warnings
            continue
        each = [question.probabilities(group) for group in groups]
        basis = " and ".join(sorted({choice.basis for group in groups for choice in group}))
        ballot[question.id] = _vote(model, question, each, basis), warnings
    return ballot


def _by_form(model: Model, pictures: Sequence[Picture | None], questions: Sequence[PanelQuestion]) -> dict[str, Vote]:
    """A server is sent the image with every prompt, so it describes one in a single call. What it leaves is asked."""
    described = [question for question in questions if not question.clinical and not question.context]
    if not isinstance(model.backend, RemoteBackend) or sum(len(q.asks()) for q in described) < _WORTH_A_FORM:
        return {}
    forms = [Writer("the panel", model).fill(Descriptions, _DESCRIBE, shown(described), p).form for p in pictures]
    votes = {}
    for question in described:
        said = [seen for form in forms if form for seen in form.answers if seen.question_id == question.id]
        picks = [[o for o in valid(question, seen.answer) if o in question.real_options] for seen in said]
        if len(picks) == len(pictures) and all(picks):
            each = [stated(question, p, s.confidence, question.real_options) for p, s in zip(picks, said, strict=True)]
            votes[question.id] = _vote(model, question, each, STATED)
    return votes


def _vote(model: Model, question: Query, by_image: Sequence[Probabilities], basis: str) -> Vote:
    merged = merge_images(question, by_image)
    chances = {option: merged[option] for option in question.real_options}
    return Vote(model=model.name, answer=question.pick(chances), probabilities=chances, basis=basis)


def _failed(model: Model, fault: Response) -> Vote:
    vote = Vote(model=model.name, outcome=fault.outcome, error=fault.error)
    if fault.lasting:
        note_lasting(_no_vote(vote), model.name, fault.error or "")
    return vote


def _no_vote(vote: Vote) -> str:
    return f"{vote.model} cast no vote: {vote.error or vote.outcome}"


def _pool(question: Query, votes: list[Vote], weights: Sequence[float]) -> Read:
    cast = [(vote, weight) for vote, weight in zip(votes, weights, strict=True) if vote.outcome == "ok"]
    faults = [_no_vote(vote) for vote in votes if vote.outcome != "ok"]
    if not cast:
        return Read(votes=votes, error="; ".join(faults), warnings=faults)
    total = sum(weight for _, weight in cast)
    pooled = {o: sum(vote.probabilities[o] * weight for vote, weight in cast) / total for o in question.real_options}
    source = f"the panel ({'; '.join(dict.fromkeys(vote.basis or 'its one draft' for vote, _ in cast))})"
    return Read(probabilities=pooled, source=source, votes=votes, warnings=faults)


def _candidates(
    panel: Sequence[Model], pictures: Sequence[Picture | None], question: PanelQuestion
) -> tuple[Counter[str], list[Vote]]:
    """How often each short answer to an open question was written, and the failures. The first draw is greedy."""
    instruction = f"{question.text}\nGive a very brief answer."
    request = partial(Request, instruction=instruction, context=question.context, max_tokens=24)
    requests = [request(temperature=0.7 if draw else 0.0, seed=draw) for draw in range(_DRAWS)]
    replies = [(model, reply) for model in panel for picture in pictures for reply in model.write(picture, requests)]
    texts = (reply.text.strip(" .\n").casefold() for _, reply in replies if reply.outcome == "ok")
    written = Counter(text for text in texts if text and text != "not mentioned")
    failures = {model.name: _failed(model, reply) for model, reply in replies if reply.outcome != "ok"}
    return Counter(dict(written.most_common(MAX_OPTIONS))), list(failures.values())
