"""One answer beside its gold label."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, model_validator

from curbside.cases import Answer, Case
from curbside.cases.case import NOT_MENTIONED, is_yes_no
from curbside.cases.evidence import Query
from curbside.cases.results import Outcome, Probabilities, Status, Urgency, Vote
from curbside.datasets.dataset import group_of

URGENCIES: tuple[str, ...] = get_args(Urgency)
# The ways in which a reply that did come is no answer. Of a panel's votes, the first that applies is the failure.
_UNUSABLE: tuple[Outcome, ...] = ("unparsed", "truncated", "blocked", "refused")


class ArmAnswer(Answer):
    """An answer from outside the graph. There is no impression, so any urgency comes with it, as does a version."""

    failure: Outcome | None = None
    urgency: str | None = None
    target_version: dict[str, str] = {}


class Row(BaseModel):
    """`outages` names whatever did not answer for this case, with the cause. The `unheard` gave nothing usable.

    `failure` is the way in which an answer failed, if it did. `urgency` is None if the arm gave none. Curbside's
    summary and next step may quote a note, so a row keeps only their `impression_digest`. `target_version` is what
    could be seen of the code and weights that answered.
    """

    case_id: str
    arm: str
    condition: str = ""
    trace_id: str = ""
    group: str = ""
    question_id: str
    question: str = ""
    type: str = ""
    options: list[str] = []
    max_answers: int = 1
    gold: list[str] = []
    padded_gold: list[str] = []
    status: Status
    leaning: list[str] = []
    image_only: list[str] = []
    probabilities: Probabilities = {}
    confidence: float = 0.0
    calibrated: bool = False
    validated: bool = False
    conflict: bool = False
    reflected: bool = False
    reason: str | None = None
    outages: dict[str, str] = {}
    unheard: dict[str, str] = {}
    urgency: str | None = None
    impression_digest: str = ""
    target_version: dict[str, str] = {}
    failure: Outcome | None = None
    metadata: dict[str, Any] = {}

    @model_validator(mode="after")
    def _from_an_earlier_release(self) -> Self:
        """Its rows name their failure only in the `reason`, before any of the reply's own words."""
        if self.status == "failed" and not self.failure:
            words = re.findall(r"\w+", "" if self.outages else self.reason or "")
            self.failure = next((kind for word in words for kind in _UNUSABLE if word == kind), "errored")
        return self

    @property
    def key(self) -> tuple[str, str]:
        return self.case_id, self.question_id

    @property
    def further_columns(self) -> dict[str, Any]:
        """The metadata, under names that hide none of the row's own."""
        return {f"metadata.{name}" if name in Row.model_fields else name: v for name, v in self.metadata.items()}

    @property
    def failed(self) -> bool:
        """An answer that a dead model had no part in is not the answer of the system under test."""
        return self.status == "failed" or bool(self.outages)

    @property
    def binary(self) -> bool:
        return len(self.options) == 2 and is_yes_no(self.options)

    @property
    def correct(self) -> bool:
        """Exactly the gold set. An open question may list several wordings, and any one will do."""
        said, gold = normal(self.leaning), normal(self.gold)
        return bool(said) and (said == gold if self.options else said <= gold)

    @property
    def credit(self) -> float:
        """The official score, in which an unused slot says "Not mentioned" on both sides."""
        if self.max_answers == 1 or not self.options:
            return float(self.correct)
        gold = normal(self.padded_gold) or padded(self.gold, self.options, self.max_answers)
        return overlap(padded(self.leaning, self.options, self.max_answers), gold)

    @property
    def credit_unpadded(self) -> float:
        return overlap(normal(self.leaning), normal(self.gold)) if self.options else float(self.correct)


def grouped(rows: Sequence[Row], key: Callable[[Row], object]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[str(key(row))].append(row)
    return dict(groups)


def gravest(urgencies: Sequence[str | None]) -> str | None:
    """A word that is not on the scale may be the gravest, so it is given in place of any that is."""
    given = [urgency for urgency in urgencies if urgency]
    return max(given, key=lambda word: URGENCIES.index(word) if word in URGENCIES else len(URGENCIES), default=None)


def urgency_change(before: str | None, after: str | None) -> Literal["raised", "lowered", "same"] | None:
    if before not in URGENCIES or after not in URGENCIES:
        return None
    if before == after:
        return "same"
    return "raised" if gravest([before, after]) == after else "lowered"


def normal(labels: Collection[str]) -> set[str]:
    return {re.sub(r"\s+", " ", label.casefold()).strip(" .") for label in labels}


def padded(labels: Collection[str], options: Collection[str], slots: int) -> set[str]:
    """No answer at all stays empty: a failure earns nothing."""
    return normal(labels) | (normal(options) & {NOT_MENTIONED} if 0 < len(labels) < slots else set())


def overlap(said: set[Any], gold: set[Any]) -> float:
    return len(said & gold) / max(len(said), len(gold), 1)


def failure_of(votes: Sequence[Vote]) -> Outcome:
    outcomes = {vote.outcome for vote in votes}
    return next((kind for kind in _UNUSABLE if kind in outcomes), "errored")


def grade(case: Case, query: Query, answer: Answer, **place: Any) -> Row:
    question = next((question for question in case.questions if question.id == query.id), None)
    metadata = dict(question.metadata) if question else {}
    numbered = re.fullmatch(r"q\d+", query.id)
    given = answer.model_dump(include=Row.model_fields.keys() - {"question_id", "question", "image_only"})
    given["failure"] = given.get("failure", failure_of(answer.votes)) if answer.status == "failed" else None
    return Row(
        case_id=case.id,
        group=group_of(case),
        question_id=query.id,
        question=query.text,
        type=str(metadata.pop("type", None) or metadata.get("question_type") or ("other" if numbered else query.id)),
        options=query.options,
        max_answers=query.max_answers,
        gold=[query.option(label) or label for label in question.gold] if question else [],
        padded_gold=metadata.pop("padded_gold", []),
        image_only=answer.image_only.leaning,
        metadata=case.metadata | metadata,
        **given | place,
    )
