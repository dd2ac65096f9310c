"""The readers that know particular questions, and the choice among them by record."""

from collections.abc import Sequence

from curbside.cases.evidence import Query, Read, standing
from curbside.cases.pixels import Picture
from curbside.cases.results import ProbeScore, Vote
from curbside.errors import StopRun, describe
from curbside.models.faults import note_fault
from curbside.probing.features import Features
from curbside.probing.probe import Probe
from curbside.probing.store import ProbeStore
from curbside.readers.attention import AttentionReader
from curbside.readers.base import Declined, Reader
from curbside.readers.header import HeaderReader
from curbside.readers.loading import load_reader
from curbside.readers.local import LocalRecords
from curbside.readers.probe import ProbeReader
from curbside.specialties import Specialty

_ORDER = {"passed": 0, "unmeasured": 1, "failed": 2}


class Specialists:
    def __init__(self, probes: ProbeStore, features: Features) -> None:
        self._probes, self._features, self._config = probes, features, features.models.config
        self._local = LocalRecords(self._config)
        self._own = [load_reader(entry, features.models) for entry in self._config.readers]

    def all(self, image: bool = True) -> list[Reader]:
        probes = [self._reader_of(probe, image) for probe in self._probes.probes() if probe.sources(image)]
        return [HeaderReader(), *self._own, *probes] if image else probes

    def _reader_of(self, probe: Probe, image: bool) -> Reader:
        features = self._features
        return AttentionReader(probe, features) if probe.card.attention else ProbeReader(probe, features, image)

    def ranked(self, query: Query, specialty: Specialty, image: bool = True) -> list[Reader]:
        """Those that support a question, the best first.

        Among readers of one standing, one for this very question comes before one for any question of its form, and
        the user's own, measured on the user's patients, before one that ships.
        """

        def rank(reader: Reader) -> tuple[int, bool, bool, float]:
            local = self._local.get(reader.name, reader.identity, query)
            record = local.record if local else reader.record(query)
            general = isinstance(reader, ProbeReader) and reader.probe.card.target.scope != "question"
            order = -1 if isinstance(reader, HeaderReader) else _ORDER[standing(record, self._config.min_auroc)]
            return order, general, self._probes.ships(reader.name) and not local, -record.low if record else 0

        return sorted((reader for reader in self.all(image) if reader.supports(query, specialty)), key=rank)

    def knows_wording(self, query: Query, specialty: Specialty) -> bool:
        """Whether a probe was fitted on these very words."""
        fitted = (target for probe in self._probes.probes() for target in probe.card.targets)
        return any(
            t.question.casefold() == query.text.casefold() and t.specialty in (None, specialty.name) for t in fitted
        )

    def read(
        self, pictures: Sequence[Picture], history: str, queries: Sequence[Query], specialty: Specialty
    ) -> dict[str, Read]:
        """Each question's read by the best reader that takes it. With no pictures, the history is read."""
        waiting = {query.id: self.ranked(query, specialty, bool(pictures)) for query in queries}
        reads = {query.id: Read() for query in queries}
        while reader := next((readers[0] for readers in waiting.values() if readers), None):
            taken = [q for q in queries if waiting[q.id] and waiting[q.id][0].name == reader.name]
            # A probe for any question of a form may decline one question and take the next.
            for group in [[query] for query in taken] if isinstance(reader, ProbeReader) else [taken]:
                found = _attempt(reader, pictures, history, group, specialty)
                for query in group:
                    score = ProbeScore(name=reader.name, reads="image" if pictures else "history")
                    so_far = reads[query.id]
                    if isinstance(found, Declined):
                        so_far.probes.append(score.model_copy(update={"declined": str(found)}))
                        so_far.declined_leaning = so_far.declined_leaning or found.leanings.get(query.id, {})
                    elif query.id in found:
                        read = self._with_record(reader, query, found[query.id], bool(pictures))
                        score.probabilities, score.limits = read.probabilities, reader.limits
                        reads[query.id] = _joined(so_far, read, score, query)
            for query in taken:
                done = reads[query.id].probabilities and not self._config.whole_panel
                waiting[query.id] = [] if done else waiting[query.id][1:]
        return {name: read for name, read in reads.items() if read.probes}

    def _with_record(self, reader: Reader, query: Query, read: Read, image: bool) -> Read:
        local = self._local.stored(reader.name, query) if image else None
        if local and local.identity == reader.identity():
            return self._local.applied(local, query, read)
        read = read.model_copy(update={"record": reader.record(query)})
        if local:
            stale = f"Your local record of {reader.name} is of an earlier version of it. Run `curbside validate` again."
            read.warnings = [*read.warnings, stale]
            # An upgrade of Curbside must not give a voice back to a reader that failed on the user's patients.
            if self._probes.ships(reader.name) and standing(local.record, self._config.min_auroc) == "failed":
                read.record = local.record
        return read


def _attempt(
    reader: Reader, pictures: Sequence[Picture], history: str, queries: Sequence[Query], specialty: Specialty
) -> dict[str, Read] | Declined:
    """The reads, or why there are none."""
    try:
        if isinstance(reader, ProbeReader) and not pictures:
            reads = reader.read_history(history, queries, specialty)
        else:
            reads = reader.read_all(pictures, queries, specialty)
        for query in queries:
            if query.id in reads:
                _check(query, reads[query.id])
    except StopRun:
        raise
    except Declined as error:
        return error
    except Exception as error:  # a reader's fault, whatever it is, leaves the question to the next
        note_fault(f"the reader {reader.name}", "errored", describe(error))
        return Declined(f"it failed ({describe(error)})")
    return reads


def _check(query: Query, read: Read) -> None:
    values = read.probabilities.values()
    if not all(0 <= p <= 1 for p in values) or (not query.multi and abs(sum(values) - 1) > 1e-3):
        raise ValueError("its probabilities are not between 0 and 1, or do not sum to 1")
    if query.options and not set(query.real_options) <= read.probabilities.keys() <= set(query.options):
        raise ValueError("its probabilities are not for the question's options")


def _joined(so_far: Read, read: Read, score: ProbeScore, query: Query) -> Read:
    """The first read stands. Every reader that was tried is listed beside it."""
    leaning = query.pick(read.probabilities)
    vote = Vote(model=score.name, answer=leaning, probabilities=read.probabilities, basis="reader")
    if so_far.probabilities:
        return so_far.model_copy(update={"probes": [*so_far.probes, score], "votes": [*so_far.votes, vote]})
    source = read.source if "source" in read.model_fields_set else score.name
    return read.model_copy(update={"probes": [score, *so_far.probes], "votes": [vote], "source": source})
