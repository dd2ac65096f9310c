"""Reads the text, never the images: facts, claims about the image, warning signs, and which priors belong."""

from curbside.agents.context.prompt import read_history
from curbside.agents.context.rules import PARTLY_READ, probe_text, read_context
from curbside.cases.dicom import CHILD_BELOW
from curbside.cases.evidence import Notes, Study, TextEvidence
from curbside.errors import ModelError
from curbside.text.durations import speaks_of_a_child
from curbside.tools import Toolkit

__all__ = ["probe_text", "read_context", "read_notes"]


def read_notes(tools: Toolkit, study: Study, notes: Notes) -> TextEvidence:
    """The rules and the history probes, and then what a reasoner adds. It can take nothing away from them."""
    given = (tools.catalog, study.specialty, study.region, study.queries, notes, study.subjects)
    try:
        evidence = read_context(*given, reader=tools.text_reader())
    except ModelError as error:
        evidence = read_context(*given)
        evidence.warnings.append(f"The trained reader of text could not be loaded: {error}")
        evidence.unreadable = evidence.unreadable or PARTLY_READ
    populations = {p.card.name: p.card.attention.population for p in tools.probes.probes() if p.card.attention}
    of_adults = [name for name, known in populations.items() if study.region in known.regions and not known.children]
    if of_adults and study.images and speaks_of_a_child(evidence.history, CHILD_BELOW):
        evidence.unreadable = f"the history speaks of a young child, and the {of_adults[0]} reader was fitted on adults"
        evidence.warnings.append("The history speaks of a young child. If the film is the child's, rely on no answer.")
    return read_history(tools, study, _with_probes(tools, study, evidence))


def _with_probes(tools: Toolkit, study: Study, evidence: TextEvidence) -> TextEvidence:
    """With no image to protect, claims are evidence like the rest."""
    history = probe_text(evidence) if study.images and tools.config.guard else evidence.history
    queries = [query for query in study.readable if query.evidence != "history"]
    probed = tools.ask_probes(study.specialty, queries, history=history) if history else {}
    return evidence.model_copy(update={"probed": {name: read for name, read in probed.items() if read.probabilities}})
