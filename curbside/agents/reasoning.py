"""One synthesis by a reasoner, which sees the image and all the evidence, and then `decide`, which audits it."""

from pydantic import field_validator

from curbside.agents.brief import material_for, pictured
from curbside.agents.evidence_integration.entries import add_opinion
from curbside.cases.evidence import ImageEvidence, Notes, Opinion, Query, Study, TextEvidence
from curbside.cases.results import Citation
from curbside.cases.written import Direction, Synthesis
from curbside.config import WritingAgent
from curbside.decision import Decision, Ledger, decide
from curbside.knowledge_base import Hit
from curbside.readers.reasoner import Diagnosis, suggestions
from curbside.readers.stated import StatedUrgency, as_share, as_urgency, valid
from curbside.readers.writer import Form
from curbside.tools import Toolkit

TASK = (
    "You are a senior {specialty} consultant, giving a colleague a second opinion. You have the image, your own blind "
    "read of it, the scores of validated readers with their records, the history and its warning signs. Others' "
    "opinions of the image were kept from you. Code has checked them, and what it found is shown before your words, "
    "so do not repeat that. Where a note was found wrong, or on the wrong side, say what must change. Your blind "
    "findings stand: list under covers the name of each that is not harmless, and name each critical one in the "
    "summary, in the same words. Write as to a colleague, about the patient: say nothing of scores, readers, labels "
    "or what you were shown, unless a reader's finding would change the care. The summary has at most 45 words, and "
    "leads with what matters most. The urgency is emergency (care within hours), review (a clinician should look) or "
    "routine, and may not be below least_urgency. Give a concrete next step of at most 45 words, with how soon; a "
    "differential, likeliest first, with what speaks for each and what would tell it apart, including what must not "
    "be missed; a short draft report in findings and impression; and up to four questions for the patient. Answer "
    "each question, in its options' own words where it has options and in a few sentences where it has none, with a "
    "one-sentence explanation, the chance from 0 to 1 that you are right, what makes you unsure, and what would "
    "change your answer. On a question of what to do or say, give as its direction whether your answer asks for more "
    "care or caution, or for less. Cite a passage only if it supports what you say, by its id and word for word."
)
_TOOLS = ("search_knowledge", "probe_score")


class Quote(Form):
    passage_id: str = ""
    quote: str = ""


class AnswerForm(Form):
    question_id: str = ""
    answer: list[str] = []
    confidence: float = 0
    direction: Direction = ""
    explanation: str = ""
    uncertainty_factors: list[str] = []
    counterfactual: str = ""
    citations: list[Quote] = []


class Consultation(Form):
    summary: str
    urgency: StatedUrgency
    next_step: str
    covers: list[str] = []
    differential: list[Diagnosis] = []
    draft: str = ""
    ask: list[str] = []
    answers: list[AnswerForm] = []
    citations: list[Quote] = []

    _urgency = field_validator("urgency", mode="before")(as_urgency)


def conclude(tools: Toolkit, study: Study, ledger: Ledger) -> Decision:
    return decide(ledger, tools.catalog.get(study.specialty), tools.config)


def synthesise(
    tools: Toolkit,
    study: Study,
    notes: Notes,
    images: ImageEvidence,
    text: TextEvidence,
    ledger: Ledger,
    agent: WritingAgent = "reasoning",
    so_far: Decision | None = None,
) -> Ledger:
    """The ledger with the synthesis and its opinions, or with no reasoner the very same one.

    The reasoner is shown the decision `so_far`. If it fails, nothing else changes.
    """
    writer, config = tools.writer(agent), tools.config
    if not writer.model or ledger.synthesised:
        return ledger
    so_far = so_far or conclude(tools, study, ledger)
    ledger = ledger.model_copy(deep=True, update={"synthesised": True})
    passages = {p.passage_id: p for entry in ledger.entries.values() for p in entry.literature.passages}
    material = material_for(notes, images, text, ledger, so_far, config)
    material["passages"] = [{"passage_id": name, "title": p.title, "text": p.passage} for name, p in passages.items()]
    offered = []
    if config.mode == "agentic" and config.tool_budget:
        offered = [tools.tools[name] for name in _TOOLS if config.retrieval or name != "search_knowledge"]
        material["image_ids"] = study.usable
    task = TASK.format(specialty=study.specialty)
    filled = writer.fill(Consultation, task, material, pictured(tools, study), offered)
    ledger.warnings += filled.warnings
    if not (form := filled.form):
        return ledger
    passages |= {hit.id: hit.cite("") for hit in map(Hit.model_validate, filled.found)}
    reader = tools.reasoner(agent)
    ledger.synthesis = Synthesis(
        **form.model_dump(include={"summary", "next_step", "covers", "draft"}),
        urgency=form.urgency or None,
        ask=[question for question in form.ask if question.strip()],
        differential=suggestions(form.differential),
        citations=_found(form.citations, passages, ledger),
        trusted=bool(reader and reader.trusted),
    )
    answers = {answer.question_id: answer for answer in form.answers}
    for query in ledger.questions:
        if opinion := _opinion(query, answers.get(query.id, AnswerForm()), passages, ledger):
            ledger.opinions[query.id] = opinion
            if (entry := ledger.entries.get(so_far.sources[query.id])) and ledger.synthesis.trusted:
                add_opinion(entry, query, opinion, config)
    return ledger


def _opinion(query: Query, form: AnswerForm, passages: dict[str, Citation], ledger: Ledger) -> Opinion | None:
    closed = query.options and not query.asks_for_a_differential
    picked = valid(query, form.answer) if closed else [said.strip() for said in form.answer if said.strip()]
    if not picked:
        return None
    written = form.model_dump(include={"explanation", "uncertainty_factors", "counterfactual", "direction"})
    cited = _found(form.citations, passages, ledger)
    return Opinion(**written, answer=picked, confidence=as_share(form.confidence) or 0, citations=cited)


def _found(quotes: list[Quote], passages: dict[str, Citation], ledger: Ledger) -> list[Citation]:
    given = [quote for quote in quotes if quote.passage_id or quote.quote]
    cited = [
        passages[c.passage_id].model_copy(update={"quote": c.quote})
        for c in given
        if c.passage_id in passages and len(c.quote.split()) >= 3 and c.quote in passages[c.passage_id].passage
    ]
    if len(cited) < len(given):
        ledger.warnings.append("The reasoner cited words that are not in the retrieved passages. They were dropped.")
    return cited
