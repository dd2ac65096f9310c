"""Released functions that take one question's evidence at a time, on top of the ledger."""

from pydantic import Field

from curbside.agents.evidence_integration import open_ledger
from curbside.agents.re_analysis import look_closer
from curbside.agents.reasoning import synthesise
from curbside.cases.evidence import ImageEvidence, Literature, Notes, Query, Read, Reflection, Study, TextEvidence
from curbside.cases.results import Answer, Conflict, Probabilities
from curbside.config import Config, WritingAgent
from curbside.decision import Entry, Ledger, decide
from curbside.decision.weighing import weigh
from curbside.specialties import Specialty
from curbside.tools import Toolkit


class Integrated(Entry):
    """An entry, with what it comes to under the guard."""

    probabilities: Probabilities = Field(default_factory=dict)
    source: str = ""
    conflicts: list[Conflict] = Field(default_factory=list)
    quotes: list[str] = Field(default_factory=list)
    remarks: list[str] = Field(default_factory=list)
    error: str | None = None
    doubt: str | None = None
    revised: bool = False


def integrate(
    tools: Toolkit,
    study: Study,
    notes: Notes,
    images: ImageEvidence,
    text: TextEvidence,
    literature: dict[str, Literature],
) -> dict[str, Integrated]:
    ledger = open_ledger(tools, study, notes, images, text, literature)
    return {name: _weighed(entry, tools.config) for name, entry in ledger.entries.items()}


def reason(
    config: Config,
    specialty: Specialty,
    study: Study,
    query: Query,
    blind: Read | None,
    text: TextEvidence,
    evidence: Integrated,
    literature: Literature | None,
) -> Answer:
    entry = evidence.model_copy(update={"blind": blind, "literature": literature or Literature()})
    ledger = Ledger.of(study, text, {entry.query.id: entry}).model_copy(update={"questions": [query]})
    return decide(ledger, specialty, config).answers[0]


def with_opinions(
    tools: Toolkit,
    study: Study,
    notes: Notes,
    images: ImageEvidence,
    text: TextEvidence,
    entries: dict[str, Entry],
    agent: WritingAgent = "reasoning",
) -> dict[str, Entry]:
    asked = {"questions": [entry.query for entry in entries.values()], "look": images.look}
    ledger = synthesise(
        tools, study, notes, images, text, Ledger.of(study, text, entries).model_copy(update=asked), agent
    )
    return {
        name: entry.model_copy(
            update={"opinion": ledger.opinions.get(name), "warnings": entry.warnings + ledger.warnings}
        )
        for name, entry in ledger.entries.items()
    }


def look_again(
    tools: Toolkit,
    study: Study,
    images: ImageEvidence,
    integrated: dict[str, Integrated],
    reflections: dict[str, Reflection],
) -> dict[str, Integrated]:
    entries = look_closer(tools, study, integrated, reflections)
    return {name: _weighed(entry, tools.config) for name, entry in entries.items()}


def _weighed(entry: Entry, config: Config) -> Integrated:
    verdict = weigh(entry, config)
    weighed = {
        name: getattr(verdict, name) for name in ("probabilities", "conflicts", "quotes", "remarks", "doubt", "revised")
    }
    return Integrated(**dict(entry) | weighed | {"source": verdict.read.source, "error": verdict.read.error})
