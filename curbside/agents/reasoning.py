"""Calls `decide`.

A reasoner's opinion goes into the ledger first: it has read the history, so it is capped like text.
"""

from typing import Any

from curbside.agents.brief import findings
from curbside.cases.evidence import ImageEvidence, Notes, Opinion, Read, Study, TextEvidence
from curbside.cases.results import Citation
from curbside.config import Config, WritingAgent
from curbside.decision import Decision, Entry, Ledger, Shift, decide, guard
from curbside.decision.weighing import weigh
from curbside.knowledge_base import Hit
from curbside.readers.stated import shown, stated, valid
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


def conclude(tools: Toolkit, study: Study, ledger: Ledger) -> Decision:
    return decide(ledger, tools.catalog.get(study.specialty), tools.config)


def with_opinions(
    tools: Toolkit,
    study: Study,
    notes: Notes,
    images: ImageEvidence,
    text: TextEvidence,
    entries: dict[str, Entry],
    agent: WritingAgent = "reasoning",
) -> dict[str, Entry]:
    """One call for all these entries. With no reasoner they are returned as they are."""
    writer, config = tools.writer(agent), tools.config
    if not writer.model or not entries:
        return entries
    passages = {passage.passage_id: passage for entry in entries.values() for passage in entry.literature.passages}
    material = findings(images, text, config.guard) | {
        "specialty": study.specialty,
        "image_ids": study.usable,
        "questions": [_question(entry, config) for entry in entries.values()],
        "passages": [{"passage_id": name, "title": p.title, "text": p.passage} for name, p in passages.items()],
    }
    if not config.guard:
        material["history"] = notes.as_text()
    offered = []
    if config.mode == "agentic":
        offered = [tools.tools[name] for name in _TOOLS if config.retrieval or name != "search_knowledge"]
    filled = writer.fill(Verdicts, TASK.format(specialty=study.specialty), material, tools=offered)
    passages |= {hit.id: hit.cite("") for hit in map(Hit.model_validate, filled.found)}
    verdicts = {verdict.question_id: verdict for verdict in filled.form.answers} if filled.form else {}
    added = {name: entry.model_copy(deep=True) for name, entry in entries.items()}
    for name, entry in added.items():
        entry.warnings += filled.warnings
        if name in verdicts and not (entry.blind and entry.blind.error):
            _add_opinion(entry, verdicts[name], passages, config)
    return added


def _question(entry: Entry, config: Config) -> dict[str, Any]:
    so_far = weigh(entry, config)
    usable = so_far.may_answer(config)
    return shown([so_far.query])[0] | {
        "treatment": entry.query.treatment,
        "panel_votes": [vote.answer for vote in so_far.read.votes if vote.answer and usable],
        "evidence_so_far": {option: round(p, 2) for option, p in so_far.probabilities.items() if usable},
        "patient_says": so_far.quotes,
        "remarks": so_far.remarks,
    }


def _add_opinion(entry: Entry, verdict: Verdict, passages: dict[str, Citation], config: Config) -> None:
    so_far, blind = weigh(entry, config), entry.blind
    query = so_far.query
    cited = [
        passages[c.passage_id].model_copy(update={"quote": c.quote})
        for c in verdict.citations
        if c.passage_id in passages and len(c.quote.split()) >= 3 and c.quote in passages[c.passage_id].passage
    ]
    if dropped := len(verdict.citations) - len(cited):
        entry.warnings.append(
            f"{dropped} of the reasoner's citations are not in the retrieved passages, and were dropped."
        )
    picked = valid(query, verdict.answer)
    if not picked:
        return
    said = stated(
        query, picked, verdict.confidence, list(dict.fromkeys([*(query.options or picked), *so_far.probabilities]))
    )
    written = verdict.model_dump(exclude={"answer", "citations", "confidence"})
    entry.opinion = Opinion(**written, answer=picked, confidence=said[picked[0]], citations=cited)
    unreadable = query.evidence != "history" and not blind and not so_far.probabilities
    if query.intent in ("management", "comparison") or unreadable:
        return
    if not config.guard:
        entry.told, entry.guessed = Read(probabilities=said, source="the reasoner's stated confidence"), False
    elif blind and not blind.probed and set(picked) <= blind.probabilities.keys():
        entry.shifts.append(
            Shift(source="reasoner", amounts=guard.shift_between(so_far.probabilities, said, query.multi))
        )
