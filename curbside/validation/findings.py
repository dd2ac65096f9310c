"""The yes/no findings that cases are labelled for, and the readers that take them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from curbside.cases import Case
from curbside.cases.evidence import Query
from curbside.engine.reading import ReaderScorer, ScoredRead
from curbside.errors import InputError
from curbside.readers import Reader
from curbside.readers.header import HeaderReader
from curbside.readers.local import finding_of
from curbside.specialties import Specialty
from curbside.text.questions.queries import queries_of, specialty_of
from curbside.text.questions.subjects import subjects_of
from curbside.tools import Toolkit


@dataclass(frozen=True)
class CaseFindings:
    """A case's yes/no questions as they are read, each with whether the finding is present."""

    case: Case
    specialty: Specialty
    queries: list[Query]
    gold: dict[str, str]


def labelled(case: Case, tools: Toolkit) -> CaseFindings:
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
    return CaseFindings(case, specialty, list(queries.values()), gold)


def applicable(tools: Toolkit, cases: Sequence[CaseFindings], names: Sequence[str]) -> tuple[list[Reader], list[str]]:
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


def read_findings(scorer: ReaderScorer, cases: Sequence[CaseFindings]) -> dict[str, list[ScoredRead]]:
    """A reader's rows under each finding, whatever words the cases had for it."""
    readings = defaultdict(list)
    for item, scored in zip(cases, scorer.score([(item.case, item.queries) for item in cases]), strict=True):
        findings = {query.id: finding_of(query) for query in item.queries}
        for reading in scored:
            row, finding = reading.row, findings[reading.row.question_id]
            row.question_id, row.type, row.gold, row.metadata = (
                finding,
                finding,
                [item.gold[finding]],
                item.case.metadata,
            )
            readings[finding].append(reading)
    return readings
