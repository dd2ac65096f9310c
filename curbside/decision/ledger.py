"""Everything that the agents have found. They only add to it, and none of them decides."""

from typing import Literal

from pydantic import BaseModel, Field

from curbside.cases.evidence import (
    Literature,
    Opinion,
    Query,
    Read,
    Renamed,
    Stance,
    Study,
    TextEvidence,
    released_name_of,
)
from curbside.cases.faults import image_notes
from curbside.cases.results import Finding, Hypothesis, Probabilities, Urgency
from curbside.cases.written import Look, SecondLook, Synthesis

Source = Literal["description", "facts", "prior", "literature", "unplaced", "reasoner"]
# The source of the read of a history that does not mention what was asked.
SILENCE = "silence"


class Shift(BaseModel):
    """The pull of some text on a read, in log-odds before the cap.

    `unplaced` text is only tested, and weighs nothing.
    """

    source: Source
    amounts: Probabilities
    quotes: list[str] = []
    passage: str = ""
    cap_share: float = 1.0
    calibrated: bool = False


class Remark(BaseModel):
    """What an agent of the user's own adds. It is shown in the summary, and may raise the urgency but not lower it."""

    agent: str
    text: str
    urgency: Urgency = "routine"


class Entry(Renamed):
    """The evidence on one question as it was read.

    An `unblinded` read has seen the text. It is the only one for a question on the history or for a case with no
    image, and it stands alone where the guard is off. `earlier` is the read of an earlier image, and `closer` is
    re-analysis's. `unstable` says that the blind read moved in an experiment that used none of the case's text.
    """

    query: Query
    blind: Read | None = None
    earlier: Read | None = None
    unblinded: Read | None = Field(default=None, alias="told")
    guessed: bool = False
    stances: list[Stance] = []
    shifts: list[Shift] = []
    history_probes: Read | None = None
    literature: Literature = Field(default_factory=Literature)
    opinion: Opinion | None = None
    closer: Read | None = None
    unstable: bool = False
    critique: str = ""
    warnings: list[str] = []

    told = released_name_of("unblinded")  # type: ignore[pydantic-field]

    @property
    def reasoners_read(self) -> Read | None:
        """Its blind read, whether that stands or a probe's does."""
        return self.blind and (self.blind if self.blind.written else self.blind.second)

    def said_by(self, *origins: str) -> list[Stance]:
        return [stance for stance in self.stances if stance.origin in origins]


class Ledger(Renamed):
    """`entries` are by the id of the question that was read: a subject, or a user's question as it is worded.

    `unread_images` say why each image that was given was not read, and `unread_text` the same of the history.
    `faults` are the codes of what is wrong with the images, and `image_check` tells of those and of any repairs.
    The history tells of what is `out_of_scope` for the specialty's readers, such as a rash.
    A reasoner adds its blind `look`, its `synthesis`, and its `opinions`, which are by the id of the user's question.
    It has judged that no warning sign bears on the `unrelated` questions.
    """

    questions: list[Query] = []
    entries: dict[str, Entry] = {}
    has_images: bool = True
    unread_images: list[str] = []
    faults: list[str] = []
    image_check: list[str] = []
    mismatch: str | None = None
    red_flags: list[Finding] = []
    emergency_signs: list[Finding] = []
    unrelated: list[str] = []
    unread_text: str | None = None
    out_of_scope: list[Finding] = Field(default=[], alias="outside")
    prior_sentences: list[str] = []
    region: str | None = None
    history: str = ""
    facts: list[Finding] = []
    hypotheses: list[Hypothesis] = []
    remarks: list[Remark] = []
    look: Look | None = None
    second_looks: list[SecondLook] = []
    synthesis: Synthesis | None = None
    synthesised: bool = False
    opinions: dict[str, Opinion] = {}
    warnings: list[str] = []

    @classmethod
    def of(cls, study: Study, text: TextEvidence, entries: dict[str, Entry]) -> "Ledger":
        covered = ["words that are written on it cover its middle" for image in study.images if image.covered]
        return cls(
            questions=study.queries,
            entries=entries,
            has_images=bool(study.images),
            unread_images=[image.unusable for image in study.images if image.unusable] + covered,
            faults=list(dict.fromkeys(code for image in study.images for code in image.faults)),
            image_check=image_notes(study.images),
            mismatch=study.mismatch,
            red_flags=text.red_flags,
            emergency_signs=text.emergency_signs,
            unrelated=text.unrelated,
            unread_text=text.unreadable,
            out_of_scope=text.out_of_scope,
            prior_sentences=[sentence for sentence in text.prior_sentences if sentence not in text.history],
            region=study.region,
            history=text.history,
            facts=text.form,
        )

    def adding(self, entries: dict[str, Entry]) -> "Ledger":
        return self.model_copy(update={"entries": self.entries | entries})
