"""The shape of a specialty file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from curbside.cases.case import YES_NO, EvidenceKind
from curbside.cases.results import Intent


def _compile(value: Any) -> Any:
    if isinstance(value, list):
        value = "|".join(value)
    if not isinstance(value, str):
        return value
    try:
        return re.compile(rf"(?<![^\W_])(?:{value})(?![^\W_])", re.I)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from None


# A regular expression, or a list of them, matched as whole words in any letter case.
Words = Annotated[re.Pattern[str], BeforeValidator(_compile)]


class Data(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Region(Data):
    """A part of the body. `shown_as` offers it to the panel as a kind of image.

    An arm is `part_of` a limb. One image may run on into a region that this one `adjoins`.
    """

    words: Words
    shown_as: str | None = None
    part_of: str | None = None
    adjoins: list[str] = []


class FormField(Data):
    """A line of the history form. A `clinical` field bears on questions that list no facts of their own.

    A `family` field reads the relatives' history, and words under `ignore` never fill it.
    """

    kind: Literal["presence", "category", "duration", "age"] = "presence"
    words: Words | None = None
    denials: Words | None = None
    values: dict[str, Words] = {}
    ignore: Words | None = None
    clinical: bool = False
    family: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.kind == "presence" and not self.words) or (self.kind == "category" and not self.values):
            raise ValueError("a presence field needs words, and a category field values")
        return self


class FindingSpec(Data):
    """Something abnormal that an image can show. `denials` are phrases that mean its absence.

    At a site under `elsewhere` its words mean something else. "Nothing acute" does not deny a `chronic` one.
    """

    words: Words
    denials: Words | None = None
    organs: list[str] = []
    elsewhere: Words | None = None
    chronic: bool = False


class CombinedSign(Data):
    """A sign that `needs` one from each group of parts, red flags or emergency signs, anywhere in the text."""

    name: str
    needs: list[list[str]]
    emergency: bool = False


class Harmless(Data):
    """What is no warning sign: `words` that only look like one, and `examples` to set against the signs' own."""

    words: Words | None = None
    examples: list[str] = []


class Weights(Data):
    image: float = 0.5
    history: float = 0.5
    literature: float = 0.0


class Template(Data):
    """One of the specialty's own questions. `cues` recognise it in a user's wording.

    One with a `finding` is read for the impression, asked or not, and in place of any question that has its `names`
    or its `opposites`. `option_names` do the same for each option of a choice. Of several findings, the one of the
    greatest `gravity` leads. `next_step` is for a finding that is likely, and `if_possible` for one that is possible.
    A `critical` one is an emergency. The question that it is `part_of` cannot be a "no" while it is a "yes".
    The words of a `broad` one, such as "normal", could be said of anything, and `seen_in` are the organs that a
    question on it may name.

    It is put by default if it is `asked`, in its `regions`. `field` is the line of the history form that answers it,
    and `facts` are those that may move it.
    """

    text: str
    options: list[str] = YES_NO
    max_answers: int = 1
    evidence: EvidenceKind = "image"
    option_prompt: str | None = None
    aliases: list[str] = []
    cues: Words | None = None
    unless: Words | None = None
    asked: bool = True
    needs_description: bool = False
    regions: list[str] = []
    field: str | None = None
    facts: list[str] | None = None
    reassuring: list[str] = []
    retrieval: bool = False
    weights: Weights = Weights()

    intent: Intent | None = None
    finding: str | None = None
    names: Words | None = None
    opposites: Words | None = None
    option_names: dict[str, Words] = {}
    seen_in: Words | None = None
    part_of: str | None = None
    broad: bool = False
    critical: bool = False
    zoned: bool = True
    gravity: int = 0
    next_step: str | None = None
    if_possible: str | None = None

    @property
    def worrying(self) -> list[str]:
        """The options that are known not to reassure."""
        reassuring = self.reassuring or (["no"] if self.finding else [])
        return [option for option in self.options if option not in reassuring] if reassuring else []

    def applies_to(self, region: str | None) -> bool:
        return not self.regions or region in self.regions


class NextSteps(Data):
    """What the impression advises. `refer` is for a warning sign, or a finding with no next step of its own."""

    emergency: str = "Get emergency care now. Do not wait for any further reading."
    refer: str = "Refer to a specialist promptly."
    review: str = "Have a clinician review the image and the patient."
    routine: str = "Carry on with usual care, and have a clinician look again if anything changes."
    safety_net: str = "A normal read does not rule out disease. They should come back if anything is new or worse."


class Prompt(Data):
    """A question for the patient. It is settled once the history touches on what it `covers`.

    That is a field of the history form, or one of a field's values as in "symptoms.fever". One with `findings` is
    asked first where any of those is possible.
    """

    text: str
    covers: list[str] = []
    findings: list[str] = []
    regions: list[str] = []


class Regional(Data):
    """What is said otherwise in some regions.

    A `caveat` says what no image of them can exclude. It goes with every reassuring answer, and no case is routine.
    The `unasked` questions are not asked by default there.
    """

    regions: list[str]
    caveat: str = ""
    unasked: list[str] = []
    next_steps: NextSteps | None = None


class Specialty(Data):
    """`bears_on` lists, for a red flag, the findings that get no "no" beside it. One with no list bears on them all.

    `out_of_scope` holds words of a history that put a case beyond what the specialty's readers know.
    `review_areas` tell a reasoner what to go through in each region.
    `image_form` lists the questions that describe an image, and `conditions` names the field that lists diagnoses.

    In a question, `details` ask more than whether a finding is there, `not_excluded` are conditions that its absence
    does not rule out, and `usual_organs` stand in where it names none. Misspellings of `spellings` are put right.
    `question_examples` and `sign_examples` are compared by meaning with a wording that no pattern knows.
    """

    name: str
    regions: list[str]
    image_form: list[str] = []
    conditions: str | None = None
    questions: dict[str, Template]
    next_steps: NextSteps = NextSteps()
    question_examples: dict[str, list[str]] = {}
    details: Words | None = None
    not_excluded: Words | None = None
    spellings: list[str] = []
    history_form: dict[str, FormField] = {}
    findings: dict[str, FindingSpec] = {}
    organs: dict[str, Words] = {}
    usual_organs: dict[str, Words] = {}
    synonyms: dict[str, Words] = {}
    red_flags: dict[str, Words] = {}
    emergency_signs: dict[str, Words] = {}
    sign_parts: dict[str, Words] = {}
    combined_signs: list[CombinedSign] = []
    sign_examples: dict[str, list[str]] = {}
    harmless: Harmless = Harmless()
    bears_on: dict[str, list[str]] = {}
    out_of_scope: dict[str, Words] = Field(default={}, validation_alias=AliasChoices("out_of_scope", "outside"))
    ask: list[Prompt] = []
    review_areas: dict[str, list[str]] = {}
    new_regions: dict[str, Region] = {}
    regional: list[Regional] = []

    def question_named(self, name: str) -> str | None:
        """The id of the question that has this id or alias, in any letter case."""
        for key, template in self.questions.items():
            if name.casefold() in map(str.casefold, [key, *template.aliases]):
                return key
        return None

    def in_region(self, region: str | None) -> Regional:
        return next((each for each in self.regional if region in each.regions), Regional(regions=[]))

    @model_validator(mode="after")
    def _references(self) -> Self:
        fields = [name for t in self.questions.values() for name in [t.field, *(t.facts or [])]] + [self.conditions]
        organs = [organ for finding in self.findings.values() for organ in finding.organs]
        questions = [*self.image_form, *(template.part_of for template in self.questions.values())]
        questions += [name for names in [*self.bears_on.values(), *(p.findings for p in self.ask)] for name in names]
        questions += [name for each in self.regional for name in each.unasked]
        fields += [covered.partition(".")[0] for prompt in self.ask for covered in prompt.covers]
        for names, table in ((questions, "questions"), (fields, "history_form"), (organs, "organs")):
            if unknown := sorted({name for name in names if name and name not in getattr(self, table)}):
                raise ValueError(f"{', '.join(unknown)} is not defined under [{table}]")
        return self
