"""What a probe says about itself."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

# Version 2 adds attention probes. Version 3 adds the framings `standard-film` and `stretched-film`.
# A probe is written in the oldest that holds it.
FORMAT_VERSION = 3
# No new probe is fitted with `film`, which leaves a film's resolution and compression as they came.
Framing = Literal["film", "standard-film", "stretched-film", "photo"]
Scope = Literal["question", "yes-no", "choice", "open"]


def kind_of(source: str) -> str:
    """A source of features is named KIND or KIND:MODEL, such as `encoder:facebook/dinov2-small`."""
    return source.partition(":")[0]


def language_models(sources: Iterable[str]) -> list[str]:
    """The vision-language models behind some sources."""
    return sorted({source.partition(":")[2] for source in sources if kind_of(source) in ("states", "vision")})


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

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]

    def add_head(self, layers: list[int], strengths: list[float], weight: float) -> None:
        self.layers.append(layers)
        self.strengths.append(strengths)
        self.weights.append(weight)


class Population(BaseModel):
    """What a header must not contradict. An empty list allows anything."""

    modalities: list[str] = []
    views: list[str] = []
    regions: list[str] = []
    children: bool = True


class Attention(BaseModel):
    """An attention probe's questions, and how its images are framed."""

    targets: list[Target]
    framing: Framing
    members: int
    population: Population = Population()

    @property
    def sizes(self) -> list[int]:
        return [len(target.labels) for target in self.targets]


class Card(BaseModel):
    """`fine` sources score finer classes than the labels, and `pooling` gives each one's label.

    Beside an image, the history may use `cap_share` of the guard's cap. With `caution`, a reassuring answer needs more
    evidence the further an image is from the fitting data, in the features of the source `familiar`. An `attention`
    probe has several targets, of which `target` is the first, and its answer sets are drawn at
    `risk_factor` times the user's risk. With a `sensitivity`, a "no" on `target` is drawn at that operating point.
    """

    format_version: int = 1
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
    too_few: bool = False
    caution: float = 0.0
    familiar: str = ""
    risk_factor: float = 1.0
    sensitivity: float | None = None
    attention: Attention | None = None

    @property
    def targets(self) -> list[Target]:
        return self.attention.targets if self.attention else [self.target]
