"""Each reader's blind reads of the labelled cases, with a trace for each."""

from collections.abc import Sequence
from dataclasses import dataclass

from curbside.agents.re_analysis import check_images
from curbside.cases import Answer, Case
from curbside.cases.evidence import Query, Read
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.cases.results import Region
from curbside.decision import Entry
from curbside.decision.weighing import weigh
from curbside.engine.rows import Row, grade
from curbside.errors import InputError, StopRun, describe
from curbside.readers import Declined, Reader
from curbside.readers.header import HeaderReader
from curbside.readers.local import finding_of
from curbside.specialties import Specialty
from curbside.text.questions.queries import queries_of, specialty_of
from curbside.text.questions.subjects import subjects_of
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.tracing.tracer import traced


@dataclass(frozen=True)
class ScoredCase:
    """A case's yes/no questions as they are read, each with whether the finding is present."""

    case: Case
    specialty: Specialty
    queries: list[Query]
    gold: dict[str, str]


@dataclass(frozen=True)
class ScoredRead:
    """One reader on one finding of one case. A declined image keeps its leaning, and is never answered."""

    row: Row
    declined: bool
    image: str | None
    regions: list[Region]


def labelled(case: Case, tools: Toolkit) -> ScoredCase:
    """A reversed wording, such as "Is it benign?", is turned round with its label."""
    specialty, queries, gold = specialty_of(case, tools.catalog), {}, {}
    for question, query in zip(case.questions, queries_of(case, tools.catalog), strict=False):
        if len(question.gold) != 1 or query.evidence == "history" or not query.clinical:
            continue
        label = query.option(question.gold[0]) or ""
        subjects = [s for s in subjects_of([query], specialty, None) if [s.id] == query.subjects and s.yes_no]
        if subjects and query.plain and label in query.meaning:
            read, label = subjects[0], query.meaning[label][0]
        elif query.yes_no and label.casefold() in ("yes", "no"):
            read = query.as_worded() if query.subjects else query
            read = read.model_copy(update={"options": ["yes", "no"]})
        else:
            continue
        queries[finding_of(read)], gold[finding_of(read)] = read, label.casefold()
    return ScoredCase(case, specialty, list(queries.values()), gold)


def applicable(tools: Toolkit, cases: Sequence[ScoredCase], names: Sequence[str]) -> tuple[list[Reader], list[str]]:
    """The readers to measure, and a note on any that is left out."""
    asked = {
        (case.specialty.name, finding_of(query)): (query, case.specialty) for case in cases for query in case.queries
    }
    reasoner = tools.reasoner("image_analysis")
    readers = [*tools.specialists.all(), *filter(None, [reasoner]), tools.panel]
    readers = [reader for reader in readers if not isinstance(reader, HeaderReader)]
    readers = [reader for reader in readers if any(reader.supports(*pair) for pair in asked.values())]
    if names:
        known = {reader.name: reader for reader in readers} | {"panel": tools.panel}
        known |= {member.model: tools.panel for member in tools.config.panel if len(tools.config.panel) == 1}
        known |= {"reasoner": reasoner} if reasoner else {}
        if unknown := [name for name in names if name not in known]:
            choices = ", ".join("panel" if reader is tools.panel else reader.name for reader in readers)
            raise InputError(f"--reader {unknown[0]}: no such reader takes these labels. Use one of: {choices}.")
        return list(dict.fromkeys(known[name] for name in names)), []
    if not tools.config.uses_panel:
        return readers[:-1], []
    if len(readers) > 1 and not any(tools.panel.may_answer(query) for query, _ in asked.values()):
        return readers[:-1], [
            "The panel has already failed on these findings, and is slow. `--reader panel` measures it too."
        ]
    return readers, []


def read_case(tools: Toolkit, traces: TraceStore, reader: Reader, item: ScoredCase, run: str) -> list[ScoredRead]:
    case, queries = item.case, [query for query in item.queries if reader.supports(query, item.specialty)]
    if not queries:
        return []
    reads: dict[str, Read] = {}
    images: list[str] = []

    def answers() -> list[Answer]:
        try:
            pictures = _pictures(tools, case)
        except InputError as error:
            reads.update({query.id: Read(error=describe(error)) for query in queries})
        else:
            images[:] = [picture.info.original or picture.info.id for picture in pictures]
            reads.update(_reads(reader, pictures, queries, item.specialty))
        return [_answer(query, reads[query.id], tools) for query in queries]

    try:
        images += [tools.images.add(picture).id for path in case.images for picture in read_images(path)]
    except InputError:
        images.clear()  # reading meets the same fault, and records it
    result = traced(
        traces,
        reader.name,
        case.id,
        {"images": list(images), "questions": queries},
        {"run": run, "arm": reader.name},
        answers,
    )
    readings = []
    for query, answer in zip(queries, result.answers, strict=True):
        finding, read = finding_of(query), reads[query.id]
        row = grade(case, query, answer, arm=reader.name, trace_id=result.trace_id)
        row = row.model_copy(
            update={"question_id": finding, "type": finding, "gold": [item.gold[finding]], "metadata": case.metadata}
        )
        place = read.regions[0].image if read.regions else 0
        readings.append(ScoredRead(row, bool(read.outside), images[place] if images else None, read.regions))
    return readings


def _pictures(tools: Toolkit, case: Case) -> list[Picture]:
    """As a consult reads them: repaired, and with no words by which a reader could pass."""
    pictures = [picture for path in case.images for picture in read_images(path)]
    if not pictures:
        raise InputError("the case has no image")
    images = check_images(tools, [tools.store_blind(picture) for picture in pictures], case.specialty, case.region)
    if unusable := next((image.unusable for image in images if image.unusable), None):
        raise InputError(f"the image cannot be read: {unusable}")
    return [tools.picture(image) for image in images]


def _reads(reader: Reader, pictures: list[Picture], queries: list[Query], specialty: Specialty) -> dict[str, Read]:
    try:
        reads = reader.read_all(pictures, queries, specialty)
    except Declined as error:
        return {query.id: Read(probabilities=error.leanings.get(query.id, {}), outside=str(error)) for query in queries}
    except StopRun:
        raise
    except Exception as error:  # a reader's fault, whatever it is, is one failed case
        return {query.id: Read(error=describe(error)) for query in queries}
    return {query.id: _checked(reads.get(query.id)) for query in queries}


def _checked(read: Read | None) -> Read:
    if read is None or read.error:
        return read or Read(error="it gave no read")
    if any(vote.outcome != "ok" for vote in read.votes):  # what is left is not the panel that would be validated
        return Read(error="; ".join(read.warnings))
    valid = read.probabilities.keys() == {"yes", "no"} and all(0 <= p <= 1 for p in read.probabilities.values())
    return read if valid else Read(error="its probabilities are not for yes and no, or not between 0 and 1")


def _answer(query: Query, read: Read, tools: Toolkit) -> Answer:
    """What the reader would say at its own thresholds, were it allowed to answer."""
    answer = Answer(question_id=query.id, question=query.text, status="failed", reason=read.error, regions=read.regions)
    if read.error:
        return answer
    verdict = weigh(Entry(query=query, blind=read.model_copy(update={"record": None})), tools.config)
    sure = len(verdict.possible(tools.config)) == 1 and verdict.answer_set != []
    answer.probabilities, answer.leaning, answer.votes = read.probabilities, verdict.leaning, read.votes
    answer.confidence, answer.calibrated = query.confidence(read.probabilities), bool(read.floors)
    answer.status, answer.answer = ("answered", verdict.leaning) if sure else ("abstained", [])
    answer.reason = None if sure else read.outside or "the read is not sure enough either way"
    return answer
