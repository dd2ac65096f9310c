"""What a probe says about itself."""

from typing import Any, Literal

from pydantic import BaseModel

FORMAT_VERSION = 1
Scope = Literal["question", "yes-no", "choice", "open"]


class Target(BaseModel):
    """What a probe answers.

    A `question` probe knows one question, and its labels are the options. The others take any question like those
    that they were fitted on: `yes-no`; `choice`, whose labels are places among the sorted options; and `open`,
    which says whether a candidate answer is right. `unseen` options were offered in the data, and never right.
    """

    scope: Scope
    labels: list[str]
    unseen: list[str] = []
    question: str = ""
    specialty: str | None = None
    template: str | None = None
    multi: bool = False


class SourceCard(BaseModel):
    """One source of features. `identity` holds its model's revision and preprocessing, which must not change."""

    name: str
    identity: dict[str, str]
    layers: list[list[int]] = []
    strengths: list[list[float]] = []
    weights: list[float] = []
    fine: bool = False


class Card(BaseModel):
    """`fine` sources score finer classes than the labels, and `pooling` gives each one's label.

    Beside an image, the history may use `cap_share` of the guard's cap.
    """

    format_version: int = FORMAT_VERSION
    name: str
    target: Target
    prompt: str = ""
    sources: list[SourceCard]
    pooling: list[int] = []
    cap_share: float = 1.0
    gates: dict[str, SourceCard] = {}
    data: str
    credit: str = ""
    examples: dict[str, int]
    metrics: dict[str, Any] = {}
    calibrated: bool = True
    warnings: list[str] = []
    limits: str
