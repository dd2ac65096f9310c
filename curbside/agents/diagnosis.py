"""Ranks what the case might be, and says where each idea came from."""

from typing import Literal

from curbside.cases.evidence import ImageEvidence, Study, TextEvidence
from curbside.cases.results import Hypothesis
from curbside.language import claims, forms
from curbside.specialties import Specialty

_MOST = 6
_FLOOR = 0.15
# A mention has no probability. These only place it in the list, below a clear read of the image.
_RANK_OF_MENTION = {"history": 0.5, "prior": 0.3, "claim": 0.1}


def rank_hypotheses(specialty: Specialty, study: Study, images: ImageEvidence, text: TextEvidence) -> list[Hypothesis]:
    """Denied, resolved and family conditions are not hypotheses."""
    found = _from_images(specialty, study, images)
    facts = list(dict.fromkeys([finding.quote for finding in text.form] + text.unread))
    sources: dict[Literal["history", "prior", "claim"], list[str]] = {
        "history": [
            sentence for sentence in facts if sentence not in text.claims and not claims.ATTRIBUTION.search(sentence)
        ],
        "prior": text.prior_sentences,
        "claim": text.claims + facts,
    }
    for source, sentences in sources.items():
        for sentence in sentences:
            names = _named(specialty, sentence)
            found += [
                Hypothesis(name=name, source=source, score=_RANK_OF_MENTION[source], quote=sentence) for name in names
            ]
    best: dict[str, Hypothesis] = {}
    for hypothesis in sorted(found, key=lambda hypothesis: -hypothesis.score):
        best.setdefault(hypothesis.name, hypothesis)
    return list(best.values())[:_MOST]


def _from_images(specialty: Specialty, study: Study, images: ImageEvidence) -> list[Hypothesis]:
    reads = [
        (query.text, query.template, images.reads[query.id].probabilities)
        for query in study.queries
        if query.id in images.reads
    ]
    reads += [(specialty.questions[name].text, name, reading.probabilities) for name, reading in images.form.items()]
    scores: dict[str, float] = {}
    for question, name, probabilities in reads:
        template = specialty.questions.get(name or "")
        if template and template.field and template.field == specialty.conditions:
            scores = {option: p for option, p in probabilities.items() if p >= _FLOOR} | scores
        elif not specialty.conditions and probabilities.get("yes", 0) > 0.5:
            asked = claims.findings_in(question, specialty, asked=True)
            scores = {finding: probabilities["yes"] for finding, said in asked.items() if said.holds} | scores
    return [Hypothesis(name=name, source="image", score=score) for name, score in scores.items()]


def _named(specialty: Specialty, sentence: str) -> list[str]:
    if not specialty.conditions:
        return [name for name, said in claims.findings_in(sentence, specialty).items() if said.holds]
    known = specialty.history_form[specialty.conditions].values
    return [
        found.value for found in forms.fill_field(specialty, specialty.conditions, [sentence]) if found.value in known
    ]
