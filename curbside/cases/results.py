"""What a consult returns."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, PrivateAttr

if TYPE_CHECKING:
    from pandas import DataFrame

EvidenceKind = Literal["image", "history", "both"]
Status = Literal["answered", "abstained", "failed"]
Outcome = Literal["ok", "blocked", "refused", "truncated", "unparsed", "errored"]
Probabilities = dict[str, float]
Intent = Literal["finding", "diagnosis", "description", "history", "management", "comparison", "other"]
Urgency = Literal["routine", "review", "emergency"]
Conclusion = Literal["finding", "possible finding", "nothing seen", "not read"]
Grade = Literal["likely", "possible", "unlikely", "not seen"]


class ImageInfo(BaseModel):
    """An image by its content hash. No file name or identifying header is kept.

    `child` says only that the header gives an age under 12, and `adult` that it or the history gives an adult's.
    `mirrored` says that it shows the patient's right on the right, against the convention. A `derived` image is
    Curbside's own crop or perturbation of another. If words on the image were hidden from the readers, `original` is
    the id of the image with them, and `covered` says that they lay over its middle. `burned_in` is the header's
    warning that the pixels may name the patient. `repairs` and `faults` hold the codes of `cases/faults.py`, and
    `given` is the id of the image before any repair.
    """

    id: str
    width: int
    height: int
    format: str
    modality: str | None = None
    region: str | None = None
    view: str | None = None
    notes: list[str] = []
    unusable: str | None = None
    child: bool = False
    adult: bool = False
    mirrored: bool = False
    derived: bool = False
    original: str | None = None
    covered: bool = False
    window: str | None = None
    burned_in: bool = False
    repairs: list[str] = []
    faults: list[str] = []
    given: str | None = None


class Vote(BaseModel):
    """One model's answer, merged across images. A failed model has an outcome and no answer."""

    model: str
    outcome: Outcome = "ok"
    answer: list[str] = []
    probabilities: Probabilities = {}
    basis: str = ""
    error: str | None = None


class ProbeScore(BaseModel):
    """What one probe said, or why it declined to."""

    name: str
    reads: Literal["image", "history"]
    probabilities: Probabilities = {}
    declined: str | None = None
    limits: str = ""


class Record(BaseModel):
    """How a reader did on one finding, on patients that it was not fitted on.

    `low` and `high` bound the AUROC's 95% interval. At the reader's thresholds, `answered` is the share of cases that
    it answers, `missed` that of present findings called absent, and `false_alarms` that of absent ones called present.
    A local record also gives the share of images that the reader `declined`.
    """

    data: str
    cases: int
    auroc: float
    low: float
    high: float
    answered: float | None = None
    missed: float | None = None
    false_alarms: float | None = None
    declined: float | None = None

    def describe(self) -> str:
        return f"AUROC {self.auroc:.2f} ({self.low:.2f} to {self.high:.2f}) on {self.cases} cases of {self.data}"


class OperatingPoint(BaseModel):
    """Of held-out patients who had the finding, the share `sensitivity` scored `threshold` or more."""

    threshold: float
    sensitivity: float


class ImageRegion(BaseModel):
    """Where a reader looked, in fractions of the image. `image` is an index into the result's images.

    `box` is left, top, right and bottom, and `peak` is x and y. `zone` names the place by the patient's left and right.
    """

    image: int = 0
    box: list[float]
    peak: list[float]
    zone: str = ""


Region = ImageRegion  # its released name


class Reading(BaseModel):
    leaning: list[str] = []
    probabilities: Probabilities = {}


class Conflict(BaseModel):
    """Text that disagrees with the image, in its own words."""

    kind: Literal["claim", "pull"]
    quote: str
    detail: str


class Citation(BaseModel):
    source: str
    quote: str
    title: str = ""
    passage_id: str = ""
    passage: str = ""
    page: int | None = None
    licence: str = ""


class PriorDecision(BaseModel):
    index: int
    used: bool
    reason: str
    title: str = ""
    date: str | None = None
    text: str = ""


class Finding(BaseModel):
    """One value of the history form, or a warning sign, with the words behind it and where those stand."""

    field: str
    value: str
    quote: str
    certain: bool = True
    source: str = "the history"


class Description(BaseModel):
    """One line of the image form in a reasoner's words. Images are numbered from 1."""

    image: int
    field: str
    value: str


class Hypothesis(BaseModel):
    name: str
    source: Literal["image", "history", "claim", "prior"]
    score: float
    quote: str = ""
    probability: float | None = None


class Statement(BaseModel):
    """What a note says of one finding, beside what the image says."""

    finding: str
    quote: str
    text_says: Literal["yes", "no", "not mentioned"]
    image_says: Literal["yes", "no", "cannot tell"]


class Change(BaseModel):
    """One finding on an earlier image and on today's."""

    finding: str
    change: Literal["new", "gone", "still there", "on neither", "cannot tell"]


class LookAlike(BaseModel):
    """Another patient's image from the user's atlas. `similarity` is a cosine, and no probability."""

    image: str
    case_id: str
    labels: list[str]
    similarity: float


class Candidate(BaseModel):
    """One line of the differential. A reasoner's suggestion is `written`, and has a reason but no probability."""

    name: str
    probability: float | None = None
    written: bool = False
    why: str = ""


class Mark(BaseModel):
    """A finding that is likely, with where it is. These are what an overlay draws."""

    finding: str
    sure: bool
    regions: list[ImageRegion]


class FindingRead(BaseModel):
    """One of the specialty's findings, asked or not.

    Its `grade` goes by its `probability` alone. `withheld` says why a low one is still no reassurance. `read` is the
    coarser word that results had before they had grades.
    """

    id: str
    name: str
    read: Literal["likely", "possible", "cannot tell", "not seen"]
    probability: float | None = None
    zone: str = ""
    record: Record | None = None
    grade: Grade | None = None
    reader: str = ""
    withheld: str = ""


class Impression(BaseModel):
    """The consult in brief. One that was stored by an earlier release has no conclusion and no priority.

    The `conclusion` is what the image shows, and the `headline` is the sentence of the `summary` that says so.
    `priority` runs from 0 to 1, and orders the cases of one urgency. `reasons` say why the urgency is what it is.
    A finding is possible from the `operating_point` up. `ask` holds the questions that the history leaves open.
    """

    conclusion: Conclusion | None = None
    headline: str = ""
    priority: float | None = None
    summary: str
    urgency: Urgency
    next_step: str
    differential: list[Candidate] = []
    reasons: list[str] = []
    marks: list[Mark] = []
    findings: list[FindingRead] = []
    operating_point: OperatingPoint | None = None
    ask: list[str] = []
    citations: list[Citation] = []


class Trial(BaseModel):
    """One of self-reflection's experiments."""

    name: str
    leaning: list[str]
    moved: bool


class Answer(BaseModel):
    """`answer` is empty unless answered; `leaning` is the best reading even on an abstention.

    `worrying` says that the answer was given, and is one that is known not to reassure. `reason_code` names the rule
    behind an abstention's `reason`. `read` gives the grade and chance of what was asked about, answered or not.
    A `safety_net` qualifies a reassurance. A question with several `intents` may get a `next_step` as well.
    `reasons` and `stated_confidence` are a reasoner's own.
    """

    question_id: str
    status: Status
    answer: list[str] = []
    leaning: list[str] = []
    probabilities: Probabilities = {}
    confidence: float = 0.0
    calibrated: bool = False
    image_only: Reading = Reading()
    conflict: bool = False
    reflected: bool = False
    explanation: str = ""
    citations: list[Citation] = []

    question: str = ""
    intent: Intent = "other"
    findings: list[str] = []
    worrying: bool = False
    validated: bool = False
    record: Record | None = None
    regions: list[ImageRegion] = []
    evidence: EvidenceKind = "image"
    confidence_source: str = ""
    reason: str | None = None
    reason_code: str | None = None
    read: str = ""
    safety_net: str = ""
    intents: list[Intent] = []
    next_step: str = ""
    reasons: str = ""
    stated_confidence: float | None = None
    needs_review: bool = False
    reanalysed: bool = False
    conflicts: list[Conflict] = []
    quotes: list[str] = []
    votes: list[Vote] = []
    probes: list[ProbeScore] = []
    answer_set: list[str] | None = None
    trials: list[Trial] = []
    uncertainty_factors: list[str] = []
    counterfactual: str = ""
    critique: str = ""


class Result(BaseModel):
    """A result that was stored without an impression, or that did not come from the graph, has none.

    `follows` is the trace id of the consult that this one follows up. With `default_questions`, the user asked none.
    `errors` are those of the warnings that the settings must answer for: a model is not found, or not authorised.
    `draft` is a report in findings and impression. `metadata` is the case's own, handed back.
    """

    impression: Impression | None = None
    format_version: Literal[1] = 1
    case_id: str
    trace_id: str = ""
    warnings: list[str] = []
    errors: list[str] = []
    priors: list[PriorDecision] = []
    answers: list[Answer] = []
    discrepancies: list[Statement] = []
    statements: list[Statement] = []
    omissions: list[Statement] = []
    changes: list[Change] = []

    history: str = ""
    follows: str = ""
    default_questions: bool = False
    specialty: str = ""
    region: str | None = None
    images: list[ImageInfo] = []
    prior_images: list[ImageInfo] = []
    image_form: dict[str, Reading] = {}
    image_description: list[Description] = []
    history_form: list[Finding] = []
    claims: list[str] = []
    red_flags: list[Finding] = []
    emergency_signs: list[Finding] = []
    pasted_reports: list[PriorDecision] = []
    hypotheses: list[Hypothesis] = []
    look_alikes: list[LookAlike] = []
    draft: str = ""
    metadata: dict[str, Any] = {}

    # The function that shows it in a notebook, named as a plug-in is, and the home that holds its images.
    renderer: ClassVar[str] = "curbside.reports.notebook:result_html"
    _home: Path | None = PrivateAttr(None)

    def answer_to(self, question_id: str) -> Answer:
        return {answer.question_id: answer for answer in self.answers}[question_id]

    def to_frame(self) -> "DataFrame":
        """A row for each answer."""
        from pandas import DataFrame

        case = {"case_id": self.case_id, "urgency": self.impression.urgency if self.impression else None}
        shown = set("question_id question intent status confidence validated conflict reason probabilities".split())
        rows = []
        for answer in self.answers:
            labels = {"answer": ", ".join(answer.answer), "leaning": ", ".join(answer.leaning)}
            rows.append(case | answer.model_dump(include=shown) | labels)
        return DataFrame(rows)

    def _repr_html_(self) -> str:
        return resolve_name(self.renderer)(self, self._home)
