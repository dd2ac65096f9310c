"""The reasoner's hypotheses, and what it wants looked up."""

from typing import Any, Literal

from curbside.agents.written.shared import shown
from curbside.cases.evidence import Differential, ImageEvidence, Study, TextEvidence
from curbside.cases.results import Hypothesis
from curbside.readers.writer import Form
from curbside.tools import Toolkit

TASK = (
    "From these findings, list up to five diagnoses, likeliest first, each with whether the image or the history "
    "suggests it. A condition that is denied, resolved or a relative's is not one. Then give up to two short "
    "literature searches for each question that references could help with, and none for a purely visual one."
)


class Idea(Form):
    name: str
    source: Literal["image", "history"]


class Search(Form):
    question_id: str
    query: str


class DifferentialReport(Form):
    hypotheses: list[Idea]
    searches: list[Search]


def findings(images: ImageEvidence, text: TextEvidence, guarded: bool) -> dict[str, Any]:
    """The case as the later calls see it. Under the guard, no claim about the image is in it."""
    seen = [line.model_dump() for line in images.description] or {n: r.leaning for n, r in images.form.items()}
    facts = [
        {"field": finding.field, "value": finding.value} for finding in text.form if finding.quote not in text.claims
    ]
    return {"image_form": seen, "history_form": facts} | ({} if guarded else {"history": text.history})


def propose(
    tools: Toolkit, study: Study, images: ImageEvidence, text: TextEvidence, ranked: list[Hypothesis]
) -> Differential:
    material = findings(images, text, tools.config.guard) | {"questions": shown(study.queries)}
    filled = tools.writer("diagnosis").fill(DifferentialReport, TASK, material)
    if not filled.form:
        return Differential(hypotheses=ranked, warnings=filled.warnings)
    written = [
        Hypothesis(name=i.name, source=i.source, score=1 / n) for n, i in enumerate(filled.form.hypotheses[:5], 1)
    ]
    named = {hypothesis.name.casefold() for hypothesis in written}
    searches = {q.id: [s.query for s in filled.form.searches if s.question_id == q.id][:2] for q in study.queries}
    return Differential(
        hypotheses=written + [hypothesis for hypothesis in ranked if hypothesis.name.casefold() not in named],
        searches={name: group for name, group in searches.items() if group},
    )
