"""A reader by itself, given each case as a consult gives it. `validate`, `probe eval` and the probe arm use this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from curbside.agents import check_images, read_context
from curbside.cases import Answer, Case
from curbside.cases.evidence import Notes, Query, Read
from curbside.cases.results import ImageInfo, ImageRegion
from curbside.config import Config
from curbside.decision import Entry
from curbside.decision.translation import translate
from curbside.decision.weighing import weigh
from curbside.engine import bare
from curbside.engine.rows import Row, grade
from curbside.errors import InputError, StopRun, describe
from curbside.graph.intake import admit
from curbside.models.batching import batch_size, in_batches
from curbside.readers import Declined, Reader
from curbside.readers.probe import ProbeReader
from curbside.reports.progress import progress
from curbside.specialties import Specialty
from curbside.text.questions.queries import specialty_of
from curbside.text.questions.subjects import subjects_of
from curbside.tools import Toolkit
from curbside.tracing import TraceStore
from curbside.tracing.tracer import traced

_MOST_NAMED = 10


@dataclass(frozen=True)
class ScoredRead:
    """One reader on one question of one case. A declined image keeps its leaning, and is never answered."""

    row: Row
    declined: bool
    image: str | None
    regions: list[ImageRegion]


class BlindReading:
    """One case before a reader, or with None before each question's best probe. Bad input is refused at once.

    With `text_only`, probes read the history in the image's place.
    """

    def __init__(self, tools: Toolkit, reader: Reader | None, case: Case, text_only: bool = False) -> None:
        self._tools, self._reader, self._case = tools, reader, case
        self._specialty = specialty_of(case, tools.catalog)
        self._referral = None if text_only else admit(tools, case, keep_id=True)
        self.images: list[ImageInfo] = self._referral.images if self._referral else []

    def reads(self, queries: Sequence[Query]) -> dict[str, Read]:
        """In each question's own terms. `images` are then those that were read: repaired, and with no words on them."""
        if self._referral:
            checked = check_images(self._tools, self.images, self._referral.specialty, self._referral.region)
            self.images = [image for image in checked if not image.unusable]
            if not self.images:
                return {query.id: Read(error=f"the image cannot be read: {checked[0].unusable}") for query in queries}
        readers = [self._reader] if self._reader else self._tools.specialists.all(bool(self.images))
        wordings = {query.id: wording_for(readers, query, self._specialty) for query in queries}
        found = self._ask(list({wording.id: wording for wording in wordings.values() if wording}.values()))
        reads = {}
        for query in queries:
            wording = wordings[query.id]
            read = reads[query.id] = found.get(wording.id, Read()).model_copy() if wording else Read()
            if wording and wording.template and query.subjects:  # a subject was read in its place
                read.probabilities = translate(query, read.probabilities)
        return reads

    def _ask(self, queries: list[Query]) -> dict[str, Read]:
        if not self._reader:
            ids, headers = [image.id for image in self.images], [image.model_dump() for image in self.images]
            history = "" if ids else self._history(queries)
            return self._tools.ask_probes(self._specialty.name, queries, images=ids, headers=headers, history=history)
        # A probe for any question of a form may decline one question and take the next.
        groups = [[query] for query in queries] if isinstance(self._reader, ProbeReader) else [queries]
        return {name: read for group in groups for name, read in self._attempt(self._reader, group).items()}

    def _attempt(self, reader: Reader, queries: list[Query]) -> dict[str, Read]:
        try:
            if isinstance(reader, ProbeReader) and not self.images:
                reads = reader.read_history(self._history(queries), queries, self._specialty)
            else:
                reads = reader.read_all(list(map(self._tools.picture, self.images)), queries, self._specialty)
        except Declined as error:
            return {
                q.id: Read(probabilities=error.leanings.get(q.id, {}), out_of_distribution=str(error)) for q in queries
            }
        except StopRun:
            raise
        except Exception as error:  # a reader's fault, whatever it is, is one failed case
            return {query.id: Read(error=describe(error)) for query in queries}
        return {query.id: _checked(query, reads.get(query.id)) for query in queries}

    def _history(self, queries: list[Query]) -> str:
        """Without any pasted reports."""
        notes = Notes(history=self._case.history)
        return read_context(self._tools.catalog, self._specialty.name, self._case.region, queries, notes).history


def wording_for(readers: Sequence[Reader], query: Query, specialty: Specialty) -> Query | None:
    """The specialty's question that stands for this one, else its own words: the first that some reader takes."""
    wordings = [query.as_worded() if query.subjects else query]
    if query.meaning and not query.or_as_worded:
        wordings[:0] = [subject for subject in subjects_of([query], specialty, None) if [subject.id] == query.subjects]
    return next((wording for wording in wordings if any(r.supports(wording, specialty) for r in readers)), None)


def by_probe(tools: Toolkit, case: Case, queries: list[Query], text_only: bool = False) -> list[Answer]:
    """The probe arm. A question that no probe takes has no leaning."""
    reads = BlindReading(tools, None, case, text_only).reads(queries)
    answers = [_answer(query, reads[query.id]) for query in queries]
    for answer in (answer for answer in answers if not answer.probabilities):
        answer.status = "abstained"
    return answers


@dataclass
class ReaderScorer:
    """A reader's traced rows, for the run of this id. With `thresholds`, a read that is not sure abstains."""

    tools: Toolkit
    reader: Reader
    run: str
    thresholds: bool = False
    text_only: bool = False

    def __post_init__(self) -> None:
        self.traces = TraceStore(self.tools.config.home)

    def score(self, cases: Sequence[tuple[Case, list[Query]]]) -> Iterator[list[ScoredRead]]:
        """For each case, a row for each of its questions that the reader takes."""
        scored = in_batches(lambda asked: self._score_case(*asked), cases, batch_size(self.tools.config))
        return progress(scored, len(cases), self.reader.name)

    def _score_case(self, case: Case, queries: list[Query]) -> list[ScoredRead]:
        tools, reader = self.tools, self.reader
        queries = [query for query in queries if wording_for([reader], query, specialty_of(case, tools.catalog))]
        if not queries:
            return []
        reading, reads = None, {}
        try:
            reading = BlindReading(tools, reader, case, self.text_only)
        except InputError as error:
            reads = {query.id: Read(error=describe(error)) for query in queries}

        def images() -> list[str]:
            return [image.original or image.id for image in reading.images] if reading else []

        def answers() -> list[Answer]:
            reads.update(reading.reads(queries) if reading else {})
            return [_answer(query, reads[query.id], tools.config if self.thresholds else None) for query in queries]

        inputs, labels = {"images": images(), "questions": queries}, {"run": self.run, "arm": reader.name}
        result, scored = traced(self.traces, reader.name, case.id, inputs, labels, answers), []
        for query, answer in zip(queries, result.answers, strict=True):
            row, read = grade(case, query, answer, arm=reader.name, trace_id=result.trace_id), reads[query.id]
            image = images()[read.regions[0].image if read.regions else 0] if images() else None
            scored.append(ScoredRead(row, bool(read.out_of_distribution), image, read.regions))
        return scored


def unread_warnings(reads: Sequence[ScoredRead]) -> list[str]:
    """Each names a case that could not be read, and why."""
    causes = {read.row.case_id: read.row.reason for read in reads if read.row.status == "failed"}
    warnings = [f"Case {case} could not be read: {cause}" for case, cause in causes.items()]
    if len(warnings) > _MOST_NAMED:
        warnings[_MOST_NAMED:] = [f"{len(warnings) - _MOST_NAMED} more cases could not be read. rows.csv names them."]
    return warnings


def _checked(query: Query, read: Read | None) -> Read:
    if read is None or read.error:
        return read or Read(error="it gave no read")
    if any(vote.outcome != "ok" for vote in read.votes):  # what is left is not the panel that is being measured
        return Read(error="; ".join(read.warnings))
    options = set(query.real_options) <= read.probabilities.keys() <= set(query.options)
    if options and all(0 <= p <= 1 for p in read.probabilities.values()):
        return read
    return Read(error="its probabilities are not for the question's options, or not between 0 and 1")


def _answer(query: Query, read: Read, thresholds: Config | None = None) -> Answer:
    """What the reader would say, were it allowed to answer. Without settings for its thresholds, it is never unsure."""
    answer = bare.from_read(query, read)
    answer.record, answer.probes, answer.regions = read.record, read.probes, read.regions
    answer.calibrated = read.calibrated or bool(read.floors)
    if read.error:
        return answer
    if read.out_of_distribution:
        answer.reason = read.out_of_distribution
    elif not read.probabilities:
        answer.reason = read.probes[0].declined if read.probes else "no probe knows this question"
    elif thresholds and not _is_sure(query, read, thresholds):
        answer.reason = "the read is not sure enough either way"
    if answer.reason:
        answer.status, answer.answer = "abstained", []
    return answer


def _is_sure(query: Query, read: Read, config: Config) -> bool:
    weighed = weigh(Entry(query=query, blind=read.model_copy(update={"record": None})), config)
    return weighed.is_sure and weighed.answer_set != []
