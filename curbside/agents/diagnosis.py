"""Ranks what the case might be, and says where each idea came from. Those from the image are the differential."""

from typing import Literal

from curbside.agents.brief import findings
from curbside.cases.document import Segment
from curbside.cases.evidence import Differential, ImageEvidence, Study, TextEvidence
from curbside.cases.results import Hypothesis
from curbside.readers.stated import shown
from curbside.readers.writer import Form
from curbside.specialties import Specialty
from curbside.text import claims, forms
from curbside.tools import Toolkit

_MOST = 6
_FLOOR = 0.05
# A mention has no probability. These only place it in the list, below a clear read of the image.
_RANK_OF_MENTION = {"history": 0.5, "prior": 0.3, "claim": 0.1}

TASK = (
    "From these findings, list up to five diagnoses, likeliest first, each with whether the image or the history "
    "suggests it. A condition that is denied, resolved or a relative's is not one. Then give up to two short "
    "literature searches for each question that references could help with, and none for a purely visual one."
)


class Idea(Form):
    name: str
    source: Literal["image", "history"]


class SearchForm(Form):
    question_id: str
    query: str


class DifferentialReport(Form):
    hypotheses: list[Idea]
    searches: list[SearchForm]


def diagnose(tools: Toolkit, study: Study, images: ImageEvidence, text: TextEvidence) -> Differential:
    ranked = rank_hypotheses(tools.catalog.get(study.specialty), study, images, text, tools.config.min_auroc)
    if not tools.config.agents.get("diagnosis"):  # it is part of the synthesis, unless it has a model of its own
        wanted = [*(images.look.searches if images.look else []), *text.searches][:3]
        first = [query.id for query in study.asked if query.clinical][:1]
        return Differential(hypotheses=ranked, searches=dict.fromkeys(first, wanted) if wanted else {})
    material = findings(images, text, tools.config) | {"questions": shown(study.asked)}
    filled = tools.writer("diagnosis").fill(DifferentialReport, TASK, material)
    if not filled.form:
        return Differential(hypotheses=ranked, warnings=filled.warnings)
    read = {hypothesis.name.casefold(): hypothesis for hypothesis in ranked if hypothesis.source == "image"}
    written = [
        read.get(idea.name.casefold()) or Hypothesis(name=idea.name, source=idea.source, score=1 / place)
        for place, idea in enumerate(filled.form.hypotheses[:5], 1)
    ]
    named = {hypothesis.name.casefold() for hypothesis in written}
    searches = {q.id: [s.query for s in filled.form.searches if s.question_id == q.id][:2] for q in study.asked}
    return Differential(
        hypotheses=written + [hypothesis for hypothesis in ranked if hypothesis.name.casefold() not in named],
        searches={name: group for name, group in searches.items() if group},
    )


def rank_hypotheses(
    specialty: Specialty, study: Study, images: ImageEvidence, text: TextEvidence, min_auroc: float = 0.65
) -> list[Hypothesis]:
    """Denied, resolved and family conditions are not hypotheses."""
    found = _from_images(specialty, study, images, min_auroc)
    facts = list(dict.fromkeys([finding.quote for finding in text.form] + text.unread))
    sources: dict[Literal["history", "prior", "claim"], list[str]] = {
        "history": [fact for fact in facts if fact not in text.claims and not claims.ATTRIBUTION.search(fact)],
        "prior": text.prior_sentences,
        "claim": text.claims + facts,
    }
    for source, sentences in sources.items():
        for segment in text.segments(sentences):
            found += [
                Hypothesis(name=name, source=source, score=_RANK_OF_MENTION[source], quote=segment.text)
                for name in _named(specialty, segment)
            ]
    best: dict[tuple[str, bool], Hypothesis] = {}
    for hypothesis in sorted(found, key=lambda hypothesis: (hypothesis.source != "image", -hypothesis.score)):
        best.setdefault((hypothesis.name, hypothesis.source == "image"), hypothesis)
    ranked = sorted(best.values(), key=lambda hypothesis: -hypothesis.score)
    return [hypothesis for n, hypothesis in enumerate(ranked) if n < _MOST or hypothesis.source == "image"]


def _from_images(specialty: Specialty, study: Study, images: ImageEvidence, min_auroc: float) -> list[Hypothesis]:
    """A reader that has failed suggests nothing."""
    reads = [
        (query.template, read.probabilities)
        for query in study.readable
        if (read := images.reads.get(query.id)) and read.standing(min_auroc) != "failed"
    ]
    failed = {q.template for q in study.subjects if q.id in images.reads} - {name for name, _ in reads}
    reads += [(name, reading.probabilities) for name, reading in images.form.items() if name not in failed]
    scores: dict[str, float] = {}
    for name, probabilities in reads:
        template = specialty.questions.get(name or "")
        if template and template.field and template.field == specialty.conditions:
            scores = probabilities | scores
        elif template and template.finding and template.part_of and "yes" in probabilities:
            scores = {template.finding: probabilities["yes"]} | scores
    return [Hypothesis(name=name, source="image", score=p, probability=p) for name, p in scores.items() if p >= _FLOOR]


def _named(specialty: Specialty, segment: Segment) -> list[str]:
    if not specialty.conditions:
        return [name for name, said in claims.findings_in(segment).items() if said.holds]
    known = specialty.history_form[specialty.conditions].values
    found = forms.fill_field(specialty, specialty.conditions, [segment])
    return [each.value for each in found if each.value in known]
