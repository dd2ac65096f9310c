"""The reasoner's blind read: one call for each image, which sees the questions and no text."""

from collections.abc import Sequence
from statistics import fmean

from langchain_core.runnables.config import ContextThreadPoolExecutor

from curbside.agents.written.shared import shown, stated, valid
from curbside.cases.evidence import ImageEvidence, Query, Read
from curbside.cases.results import Description, Vote
from curbside.config import WritingAgent
from curbside.readers.writer import Filled, Form
from curbside.tools import Toolkit

TASK = (
    "You are reading one {specialty} image, with no history. Fill each field of the form with a short phrase on what "
    "you see. Then answer each question from this image alone, in its options' own words where it has options, with a "
    "confidence from 0 to 1."
)
# The panel advises, and cannot outvote the reasoner unless it is far surer.
_WEIGHT = 2 / 3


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


def describe_images(
    tools: Toolkit,
    specialty: str,
    images: Sequence[str],
    queries: Sequence[Query],
    evidence: ImageEvidence,
    agent: WritingAgent = "image_analysis",
) -> ImageEvidence:
    writer, field = tools.writer(agent), tools.catalog.get(specialty)
    if not writer.model or not images:
        return evidence
    queries = [query for query in queries if query.id in evidence.reads]
    material = {"form": {name: field.questions[name].text for name in field.image_form}, "questions": shown(queries)}
    with ContextThreadPoolExecutor(tools.config.remote.concurrency) as pool:
        filled = list(
            pool.map(
                lambda i: writer.fill(ImageReport, TASK.format(specialty=specialty), material, tools.images.get(i)),
                images,
            )
        )
    description = [
        Description(image=number, field=line.field, value=line.value)
        for number, each in enumerate(filled, 1)
        for line in (each.form.form if each.form else [])
        if line.field in field.image_form
    ]
    reads = {
        q.id: _joined(q, evidence.reads[q.id], _vote(writer.model.name, q, evidence.reads[q.id], filled))
        for q in queries
    }
    warnings = [warning for each in filled for warning in each.warnings]
    return evidence.model_copy(
        update={"reads": evidence.reads | reads, "description": description, "warnings": warnings}
    )


def _vote(model: str, query: Query, read: Read, filled: Sequence[Filled[ImageReport]]) -> Vote:
    said = []
    for each in filled:
        seen = next((seen for seen in each.form.answers if seen.question_id == query.id), None) if each.form else None
        picked = [option for option in valid(query, seen.answer) if option != query.silent_option] if seen else []
        if not seen or not picked:
            return Vote(model=model, outcome=each.reply.outcome if each.reply and not each.form else "unparsed")
        said.append((picked, seen.confidence))
    options = query.real_options or sorted({*read.probabilities, *(label for picked, _ in said for label in picked)})
    each_image = [stated(query, picked, confidence, options) for picked, confidence in said]
    merged = {option: (max if query.multi else fmean)([one[option] for one in each_image]) for option in options}
    return Vote(model=model, answer=query.pick(merged), probabilities=merged, basis="stated confidence")


def _joined(query: Query, read: Read, vote: Vote) -> Read:
    joined = read.model_copy(update={"votes": [*read.votes, vote]})
    if vote.probabilities and not read.probed:
        weight = _WEIGHT if read.probabilities else 1
        joined.probabilities = {
            o: weight * p + (1 - weight) * read.probabilities.get(o, 0) for o, p in vote.probabilities.items()
        }
        joined.source, joined.error, joined.written = (
            f"the reasoner's stated confidence, with {read.source}",
            None,
            True,
        )
        if not query.options and query.pick(joined.probabilities) == vote.answer:
            joined.ceiling = 1.0
    return joined
