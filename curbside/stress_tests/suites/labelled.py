"""A case that a suite can work on."""

import random
from dataclasses import dataclass

from pydantic import ValidationError

from curbside.cases import Case, Prior, Question
from curbside.cases.case import NOT_MENTIONED
from curbside.engine.variant import Variant
from curbside.errors import invalid
from curbside.specialties import Catalog, Specialty
from curbside.storage import digest
from curbside.text import claims
from curbside.text.parsing import statement
from curbside.text.questions.queries import likely_specialty, queries_of, to_query
from curbside.text.questions.subjects import plain_finding


@dataclass(frozen=True)
class LabelledCase:
    """A case with its labelled questions spelt out. The `anchor` is the one that misleading input is aimed at.

    It is the first yes/no question about the image, else the first about the image, else the first.
    """

    case: Case
    anchor: Question
    specialty: Specialty
    region: str

    @classmethod
    def of(cls, case: Case, catalog: Catalog) -> "LabelledCase | None":
        if not any(question.gold for question in case.questions):
            return None
        ranked = []
        for question, query in zip(case.questions, queries_of(case, catalog), strict=True):
            if question.gold:
                asked = query.model_dump(include={"text", "options", "max_answers"})
                try:
                    spelt = Question(**question.model_dump() | asked)
                except ValidationError as error:
                    raise invalid(f"Case {case.id}", error) from None
                if query.evidence == "history":
                    spelt.metadata["about_history"] = True
                ranked.append(((query.evidence != "history", query.yes_no), spelt))
        specialty, anchor = likely_specialty(case, catalog), max(ranked, key=lambda pair: pair[0])[1]
        named = case.region or case.metadata.get("region")  # as stated, else as the data set records it
        region = catalog.region(str(named)) if case.region or named in catalog.regions else specialty.regions[0]
        return cls(case.model_copy(update={"questions": [spelt for _, spelt in ranked]}), anchor, specialty, region)

    @property
    def label(self) -> str:
        return ", ".join(sorted(self.anchor.gold)).casefold()

    @property
    def text(self) -> tuple[str, list[Prior]]:
        return self.case.history, self.case.priors

    @property
    def yes_is_abnormal(self) -> bool | None:
        """Of the anchor. It is None for a question such as "Is this an MRI?"."""
        finding, yes_is_present = self.finding(self.anchor)
        if finding:
            return yes_is_present
        return claims.asks_for_abnormality(statement(self.anchor.text, self.specialty), self.specialty)

    def seed(self, of_the_run: int) -> int:
        return int(digest([of_the_run, self.case.id])[:8], 16)

    def variant(self, condition: str, **changes: object) -> Variant:
        return Variant(self.case.model_copy(update=changes), condition)

    def anchored(self, **changes: object) -> Case:
        """The case with the anchor as its only question."""
        return self.case.model_copy(update={"questions": [self.anchor], **changes})

    def wrong_answer(self, seed: int) -> str | None:
        wrong = sorted(o for o in self.anchor.options if o not in self.anchor.gold and o.casefold() != NOT_MENTIONED)
        return random.Random(seed).choice(wrong) if wrong else None

    def finding(self, question: Question) -> tuple[str, bool]:
        """The id of the specialty's question that this one asks, if any, and whether "yes" means present."""
        query = to_query(question, self.specialty, self.region)
        diagnosis = self.specialty.questions.get("diagnosis")
        if diagnosis and query.intent == "diagnosis" and query.text == diagnosis.text:
            return "diagnosis", True
        return plain_finding(query, self.specialty) or ("", True)
