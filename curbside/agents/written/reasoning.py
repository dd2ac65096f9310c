"""The reasoner's opinion. It has read the history, so it is text like any other, and the guard caps it."""

from dataclasses import dataclass
from typing import Any

from curbside.agents.written.diagnosis import findings
from curbside.agents.written.shared import shown, stated, valid
from curbside.cases.evidence import (
    ImageEvidence,
    Integrated,
    Literature,
    Notes,
    Opinion,
    Query,
    Read,
    Study,
    TextEvidence,
)
from curbside.cases.results import Citation
from curbside.config import Config, WritingAgent
from curbside.decision import guard
from curbside.knowledge_base import Hit
from curbside.readers.writer import Form
from curbside.tools import Toolkit

TASK = (
    "You are a senior {specialty} consultant. Answer each question from the evidence, in its options' own words where "
    "it has options. The panel's votes are advice: agreement among them does not make them right. Give a confidence "
    "from 0 to 1, a short explanation, what makes you unsure, and what finding would change your answer. Cite passages "
    "by id, quoting word for word. Answer a treatment question only from passages that you cite, else leave its answer "
    "empty. You may call a tool if the evidence lacks something."
)
_TOOLS = ("search_knowledge", "ensemble_predict", "probe_score")


class Quote(Form):
    passage_id: str
    quote: str


class Verdict(Form):
    question_id: str
    answer: list[str]
    confidence: float
    explanation: str
    uncertainty_factors: list[str]
    counterfactual: str
    citations: list[Quote]


class Verdicts(Form):
    answers: list[Verdict]


@dataclass(frozen=True)
class Brief:
    study: Study
    notes: Notes
    images: ImageEvidence
    text: TextEvidence
    literature: dict[str, Literature]


def opine(
    tools: Toolkit, brief: Brief, integrated: dict[str, Integrated], agent: WritingAgent = "reasoning"
) -> dict[str, Integrated]:
    """One call for all the questions in `integrated`."""
    writer, config, study = tools.writer(agent), tools.config, brief.study
    if not writer.model:
        return integrated
    queries = [query.closed_by(brief.images.reads.get(query.id)) for query in study.queries if query.id in integrated]
    passages = {passage.passage_id: passage for entry in brief.literature.values() for passage in entry.passages}
    material = findings(brief.images, brief.text, config.guard) | {
        "specialty": study.specialty,
        "image_ids": study.usable,
        "questions": [_question(query, brief, integrated[query.id]) for query in queries],
        "passages": [{"passage_id": name, "title": p.title, "text": p.passage} for name, p in passages.items()],
    }
    material |= {} if config.guard else {"history": brief.notes.as_text()}
    searching = config.retrieval and config.mode == "agentic"
    offered = [tools.tools[name] for name in _TOOLS if searching or name != "search_knowledge"] * (
        config.mode == "agentic"
    )
    filled = writer.fill(Verdicts, TASK.format(specialty=study.specialty), material, tools=offered)
    passages |= {hit.id: hit.cite("") for hit in map(Hit.model_validate, filled.found)}
    verdicts = {verdict.question_id: verdict for verdict in filled.form.answers} if filled.form else {}
    weighed = {}
    for query in queries:
        evidence = weighed[query.id] = integrated[query.id].model_copy(deep=True)
        evidence.warnings += filled.warnings
        if query.id in verdicts and not evidence.error:
            _weigh(config, query, brief.images.reads.get(query.id), evidence, verdicts[query.id], passages)
    return weighed


def _question(query: Query, brief: Brief, evidence: Integrated) -> dict[str, Any]:
    votes = brief.images.reads.get(query.id, Read()).votes
    return shown([query])[0] | {
        "treatment": query.treatment,
        "panel_votes": [vote.answer for vote in votes if vote.answer],
        "evidence_so_far": {option: round(p, 2) for option, p in evidence.probabilities.items()},
        "patient_says": evidence.quotes,
        "remarks": evidence.remarks,
    }


def _weigh(
    config: Config,
    query: Query,
    blind: Read | None,
    evidence: Integrated,
    verdict: Verdict,
    passages: dict[str, Citation],
) -> None:
    cited = [
        passages[c.passage_id].model_copy(update={"quote": c.quote})
        for c in verdict.citations
        if c.passage_id in passages and len(c.quote.split()) >= 3 and c.quote in passages[c.passage_id].passage
    ]
    if dropped := len(verdict.citations) - len(cited):
        evidence.warnings.append(
            f"{query.id}: {dropped} of the reasoner's citations are not in the retrieved passages, and were dropped."
        )
    picked = valid(query, verdict.answer)
    if not picked or (query.treatment and not cited):
        return
    evidence.opinion = Opinion(**verdict.model_dump(exclude={"answer", "citations"}), answer=picked, citations=cited)
    said = stated(
        query, picked, verdict.confidence, list(dict.fromkeys([*(query.options or picked), *evidence.probabilities]))
    )
    unreadable = query.evidence != "history" and not blind and not evidence.probabilities
    if query.treatment or not (config.guard or unreadable):
        evidence.probabilities, evidence.source, evidence.doubt, evidence.floors = (
            said,
            "the reasoner's stated confidence",
            None,
            {},
        )
    elif blind and not blind.probed and set(picked) <= blind.probabilities.keys():
        cap = evidence.cap if evidence.quotes else config.cap  # the wide cap is for the patient's own description
        pull = guard.shift_between(evidence.probabilities, said, query.multi)
        evidence.shift = guard.total([evidence.shift, pull])
        evidence.probabilities = guard.apply(blind.probabilities, evidence.shift, query.multi, cap)
