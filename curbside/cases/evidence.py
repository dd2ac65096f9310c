"""What the agents hand each other. All of it is plain JSON, and none of it holds a gold label."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from curbside.cases.case import NOT_MENTIONED, EvidenceKind, Prior, is_yes_no
from curbside.cases.document import Document, Segment
from curbside.cases.results import (
    Citation,
    Description,
    Finding,
    Hypothesis,
    ImageInfo,
    ImageRegion,
    Intent,
    OperatingPoint,
    PriorDecision,
    Probabilities,
    ProbeScore,
    Reading,
    Record,
    Trial,
    Urgency,
    Vote,
)
from curbside.cases.written import Direction, Look, Meaning

# What a record allows: to answer as validated, to answer as not validated, or only to give a leaning.
Standing = Literal["passed", "unmeasured", "failed"]
# What may be asked of the consult as a whole, and needs no further read.
Request = Literal["draft", "differential", "ask", "next_step", "why", "reassure"]


class Renamed(BaseModel):
    """A field that was renamed has its first name as an alias. Traces and checkpoints store it under that."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        names = {field.alias: name for name, field in type(self).model_fields.items() if field.alias}
        return super().model_copy(update={names.get(key, key): new for key, new in (update or {}).items()}, deep=deep)


def released_name_of(field: str) -> Any:
    return property(lambda self: getattr(self, field), lambda self, value: setattr(self, field, value))


class Query(Renamed):
    """A question made ready for the agents. With no options it is open-ended.

    A question on a known finding is not read as worded. Its `subjects` are the ids of the specialty's own questions
    that are read in its place, and `meaning` gives the subject's labels that each of its options stands for. With
    `or_as_worded`, the panel gets the user's words if no other reader takes the subject.

    `worrying` options are those known not to reassure. A `doubt` withholds any answer, and a `detail` (a side, a
    size) withholds "present". `extra_words` may ask about more than the finding, and withhold "absent".
    A management question with `urgency` is answered by an impression at least that urgent.
    For a comparison, `changes` gives the kinds of change that each option stands for.
    """

    id: str
    text: str
    options: list[str] = []
    max_answers: int = 1
    evidence: EvidenceKind = "image"
    template: str | None = None
    option_prompt: str | None = None
    treatment: bool = False

    # What interpretation found. A tool's caller gives none of it, so it is left out of the tools' schemas.
    intent: SkipJsonSchema[Intent] = "other"
    subjects: SkipJsonSchema[list[str]] = []
    meaning: SkipJsonSchema[dict[str, list[str]]] = {}
    or_as_worded: SkipJsonSchema[bool] = False
    worrying: SkipJsonSchema[list[str]] = []
    doubt: SkipJsonSchema[str | None] = None
    detail: SkipJsonSchema[str | None] = None
    extra_words: SkipJsonSchema[str | None] = Field(default=None, alias="also")
    urgency: SkipJsonSchema[Urgency | None] = None
    changes: SkipJsonSchema[dict[str, list[str]]] = {}
    drafts: SkipJsonSchema[list[str]] = []
    request: SkipJsonSchema[Request | None] = None
    intents: SkipJsonSchema[list[Intent]] = []

    also = released_name_of("extra_words")  # type: ignore[pydantic-field]

    @property
    def clinical(self) -> bool:
        """Whether a reader's record bears on it, and whether its answer could reassure.

        Only the specialty's own descriptions are known not to. "Is the border regular?" may.
        """
        return self.intent != "history" and not (self.intent == "description" and (self.template or self.subjects))

    @property
    def plain(self) -> bool:
        """Whether it asks about its subjects and nothing more."""
        return not (self.doubt or self.detail or self.extra_words)

    @property
    def asks_for_a_differential(self) -> bool:
        """Whether it asks openly what this is. Any options are then the specialty's, and not the user's."""
        return self.intent == "diagnosis" and self.or_as_worded

    @property
    def multi(self) -> bool:
        return self.max_answers > 1

    @property
    def yes_no(self) -> bool:
        return is_yes_no(self.options)

    @property
    def silent_option(self) -> str | None:
        return next((option for option in self.options if option.casefold() == NOT_MENTIONED), None)

    @property
    def real_options(self) -> list[str]:
        """The options that say something: an image cannot "not mention" a thing."""
        return [option for option in self.options if option.casefold() != NOT_MENTIONED]

    def option(self, label: str) -> str | None:
        """This question's own spelling of a label."""
        return next((option for option in self.options if option.casefold() == label.casefold()), None)

    def pick(self, probabilities: Probabilities) -> list[str]:
        """The best reading. Ties go by the alphabet, so the order of the options cannot decide."""
        ranked = sorted(probabilities, key=lambda option: (-probabilities[option], option.casefold()))
        if not self.multi:
            return ranked[:1]
        likely = [option for option in ranked if probabilities[option] > 0.5 and option != self.silent_option]
        return likely[: self.max_answers] or ranked[:1]

    def confidence(self, probabilities: Probabilities) -> float:
        """The probability of the reading; with several answers, that of the least likely one."""
        return min((probabilities[option] for option in self.pick(probabilities)), default=0.0)

    def as_worded(self) -> "Query":
        """The question by itself, with no subject to stand in for it."""
        changes: dict[str, object] = {"subjects": [], "meaning": {}}
        changes |= dict.fromkeys(["doubt", "detail", "extra_words", "template"])
        if self.intent == "diagnosis" and self.or_as_worded:  # the options were the subject's, and not the user's
            changes |= {"options": [], "worrying": []}
        return self.model_copy(update=changes)

    def closed_by(self, read: "Read | None") -> "Query":
        """An open question with the blind read's candidates as its options; any other question as it is."""
        if self.options or not read:
            return self
        return self.model_copy(update={"options": list(read.probabilities), "max_answers": 1})

    def reading(self, probabilities: Probabilities) -> Reading:
        return Reading(leaning=self.pick(probabilities), probabilities=probabilities)


class Study(BaseModel):
    """The side of a case that the blind read may see.

    `queries` are the user's. `subjects` are the specialty's own questions that are read for them, or for the
    impression. `earlier` holds the images of the latest earlier study, which are read apart. In a follow-up,
    `known` holds the reads that were made before.
    """

    specialty: str
    region: str | None = None
    images: list[ImageInfo] = []
    earlier: list[ImageInfo] = []
    queries: list[Query] = []
    subjects: list[Query] = []
    mismatch: str | None = None
    known: "ImageEvidence | None" = None

    @property
    def asked(self) -> list[Query]:
        """What must be read to answer the user: the subjects of some questions, and the others as they are worded."""
        wanted = {name for query in self.queries for name in query.subjects}
        return [s for s in self.subjects if s.id in wanted] + [query for query in self.queries if not query.subjects]

    @property
    def readable(self) -> list[Query]:
        """Every question that may get an entry in the ledger."""
        return self.subjects + [query.as_worded() if query.subjects else query for query in self.queries]

    @property
    def usable_images(self) -> list[ImageInfo]:
        return [image for image in self.images if not image.unusable]

    @property
    def usable(self) -> list[str]:
        return [image.id for image in self.usable_images]


class Notes(BaseModel):
    """The side of a case that the blind read never sees.

    In a follow-up, `earlier` is what the last consult showed. It is not the patient's text, so no sign is read in it.
    """

    history: str = ""
    priors: list[Prior] = []
    earlier: str = ""

    def as_text(self) -> str:
        """Everything, unscreened, as an unguarded model would be given it."""
        reports = [
            " ".join(filter(None, ["Prior report", str(prior.date or ""), prior.title])) + f": {prior.text}"
            for prior in self.priors
            if prior.text
        ]
        return "\n\n".join(filter(None, [*reports, self.history]))


def standing(record: Record | None, min_auroc: float) -> Standing:
    if record is None:
        return "unmeasured"
    takes_most = (record.declined or 0) <= 0.5
    return "passed" if record.low >= min_auroc and takes_most else "failed"


class Read(Renamed):
    """One source's probabilities for a question. In a multi-answer question each option has its own.

    A calibrated read has conformal `floors`: an option stays in the answer set at or above its own. With several
    answers, an option's "no" stays at or below its ceiling. `shift` is a history probe's pull, in log-odds.
    `skipped` counts the images that the reader declined while it read others. A probe that declines every image may
    still give a `declined_leaning`. A read that is made of one says why it is `out_of_distribution`, and is no answer.
    A `local` read is calibrated to the user's own patients, or to their prevalence. A `written` one is a reasoner's,
    with the confidence that it `stated`. Where a probe's read stands, the reasoner's is kept as its `second`.
    """

    probabilities: Probabilities = {}
    source: str = "panel"
    votes: list[Vote] = []
    error: str | None = None
    ceiling: float = 1.0
    warnings: list[str] = []
    probes: list[ProbeScore] = []
    calibrated: bool = False
    written: bool = False
    floors: Probabilities = {}
    floors_with_history: Probabilities = {}
    ceilings: Probabilities = {}
    shift: Probabilities = {}
    cap_share: float = 1.0
    record: Record | None = None
    skipped: int = 0
    regions: list[ImageRegion] = []
    out_of_distribution: str | None = Field(default=None, alias="outside")
    declined_leaning: Probabilities = {}
    operating_point: OperatingPoint | None = None
    local: bool = False
    stated: float | None = None
    meaning: Meaning = ""
    second: "Read | None" = None

    outside = released_name_of("out_of_distribution")  # type: ignore[pydantic-field]

    def standing(self, min_auroc: float) -> Standing:
        return "failed" if self.out_of_distribution else standing(self.record, min_auroc)

    @property
    def probed(self) -> bool:
        return any(probe.probabilities for probe in self.probes)


class ImageEvidence(BaseModel):
    form: dict[str, Reading] = {}
    reads: dict[str, Read] = {}
    earlier: dict[str, Read] = {}
    description: list[Description] = []
    look: Look | None = None
    warnings: list[str] = []


class Stance(BaseModel):
    """What one passage of text says about one question."""

    quote: str
    origin: Literal["fact", "claim", "prior"]
    affirms: list[str] = []
    denies: list[str] = []
    certain: bool = True


class TextEvidence(Renamed):
    """`history` is the case's own text, without the earlier reports that were pasted into it.

    `unreadable` says why no reassuring answer may stand, such as that the text may hold warning signs that were missed.
    `out_of_scope` holds what the history tells of that the specialty's readers do not know, such as a rash.
    A reasoner is given the `current` text and the `reports`, which leave out the background. It writes the `facts`,
    and lists as `unrelated` the ids of the questions on which no warning sign bears.
    The `document` is the whole history as it was parsed, and `earlier` holds the priors' segments that were kept.
    """

    document: Document = Document()
    earlier: list[Segment] = []
    history: str = ""
    form: list[Finding] = []
    red_flags: list[Finding] = []
    emergency_signs: list[Finding] = []
    unreadable: str | None = None
    out_of_scope: list[Finding] = Field(default=[], alias="outside")
    current: str = ""
    reports: list[str] = []
    facts: list[str] = []
    unrelated: list[str] = []
    searches: list[str] = []
    claims: list[str] = []
    unread: list[str] = []
    priors: list[PriorDecision] = []
    pasted_reports: list[PriorDecision] = []
    prior_sentences: list[str] = []
    stances: dict[str, list[Stance]] = {}
    probed: dict[str, Read] = {}
    warnings: list[str] = []

    outside = released_name_of("out_of_scope")  # type: ignore[pydantic-field]

    def segments(self, quotes: Sequence[str]) -> list[Segment]:
        """The segments with these words. A reasoner's own quote has no mentions."""
        parsed = {segment.text: segment for segment in self.earlier + self.document.segments}
        return [parsed.get(quote) or Segment(text=quote) for quote in quotes]


class Differential(BaseModel):
    """Ranked hypotheses, and any searches that a reasoner wants for each question."""

    hypotheses: list[Hypothesis] = []
    searches: dict[str, list[str]] = {}
    warnings: list[str] = []


class Opinion(BaseModel):
    """A reasoner's answer, with those of its citations that were found in the passages."""

    answer: list[str]
    confidence: float
    explanation: str
    uncertainty_factors: list[str]
    counterfactual: str
    citations: list[Citation]
    direction: Direction = ""


class Literature(BaseModel):
    """What retrieval found for one question.

    `describes` gives the options that each cited passage is about. Of those, it `supports` the ones that it links to
    a condition in the history.
    """

    citations: list[Citation] = []
    describes: dict[str, list[str]] = {}
    supports: list[str] = []
    passages: list[Citation] = []


class Reflection(BaseModel):
    """`unstable` means that the answer moved in a trial that used none of the case's text.

    What is `only_reported` changes no answer.
    """

    trials: list[Trial] = []
    unstable: bool = False
    unused: list[str] = []
    critique: str = ""
    warnings: list[str] = []
    only_reported: bool = False

    @property
    def found_something(self) -> bool:
        return not self.only_reported and (bool(self.unused) or any(trial.moved for trial in self.trials))
