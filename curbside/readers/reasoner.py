"""A capable model as a reader: one call for each image, which sees the questions and no text."""

from collections.abc import Sequence

from langchain_core.runnables.config import ContextThreadPoolExecutor

from curbside.cases.evidence import ImageEvidence, Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import Description, Record, Vote
from curbside.readers.base import Reader, merge_images
from curbside.readers.records import shipped_record
from curbside.readers.stated import shown, stated, valid
from curbside.readers.writer import Filled, Form, Writer
from curbside.specialties import Specialty

TASK = (
    "You are reading one {specialty} image, with no history. Fill each field of the form with a short phrase on what "
    "you see. Then answer each question from this image alone, in its options' own words where it has options, with a "
    "confidence from 0 to 1."
)


class Line(Form):
    field: str
    value: str


class Seen(Form):
    question_id: str
    answer: list[str]
    confidence: float


class ImageReport(Form):
    form: list[Line]
    answers: list[Seen]


class ReasonerReader(Reader):
    def __init__(self, writer: Writer, concurrency: int) -> None:
        assert writer.model
        self.name, self._writer, self._concurrency = writer.model.name, writer, concurrency

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return True

    def record(self, query: Query) -> Record | None:
        return shipped_record([self.name], query.template) if query.clinical else None

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        return self.describe([picture], queries, specialty).reads

    def describe(self, pictures: Sequence[Picture], queries: Sequence[Query], specialty: Specialty) -> ImageEvidence:
        """Its reads, and the image form in its own words."""
        task = TASK.format(specialty=specialty.name)
        material = {"form": {n: specialty.questions[n].text for n in specialty.image_form}, "questions": shown(queries)}
        with ContextThreadPoolExecutor(self._concurrency) as pool:
            filled = list(pool.map(lambda picture: self._writer.fill(ImageReport, task, material, picture), pictures))
        description = [
            Description(image=number, field=line.field, value=line.value)
            for number, each in enumerate(filled, 1)
            for line in (each.form.form if each.form else [])
            if line.field in specialty.image_form
        ]
        reads = {}
        for query in queries:
            vote = self._vote(query, filled)
            reads[query.id] = Read(
                probabilities=vote.probabilities,
                source="the reasoner's stated confidence",
                votes=[vote],
                written=True,
                record=self.record(query),
            )
        return ImageEvidence(
            reads=reads, description=description, warnings=[w for each in filled for w in each.warnings]
        )

    def _vote(self, query: Query, filled: Sequence[Filled[ImageReport]]) -> Vote:
        said = []
        for each in filled:
            answers = each.form.answers if each.form else []
            seen = next((seen for seen in answers if seen.question_id == query.id), None)
            picked = [option for option in valid(query, seen.answer) if option != query.silent_option] if seen else []
            if not seen or not picked:
                return Vote(model=self.name, outcome=each.reply.outcome if each.reply and not each.form else "unparsed")
            said.append((picked, seen.confidence))
        options = query.real_options or sorted({*query.drafts, *(label for picked, _ in said for label in picked)})
        merged = merge_images(query, [stated(query, picked, confidence, options) for picked, confidence in said])
        return Vote(model=self.name, answer=query.pick(merged), probabilities=merged, basis="stated confidence")
