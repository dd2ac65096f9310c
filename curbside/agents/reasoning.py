"""Decides each question: answer, abstain or fail, with the confidence and the reasons."""

from curbside.cases.evidence import Integrated, Literature, Query, Read, Study, TextEvidence
from curbside.cases.results import Answer
from curbside.config import Config
from curbside.decision.explanation import explain
from curbside.language import claims, forms
from curbside.specialties import Specialty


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
    query = query.closed_by(blind)
    answer = Answer(
        question_id=query.id,
        question=query.text,
        evidence=query.evidence,
        status="failed",
        reason=evidence.error,
        votes=blind.votes if blind else [],
    )
    if not evidence.error:
        answer.probabilities = _complete(query, evidence.probabilities)
        answer.leaning = query.pick(evidence.probabilities)
        answer.confidence = min(query.confidence(evidence.probabilities), blind.ceiling if blind else 1.0)
        answer.confidence_source, answer.probes = evidence.source, evidence.probes
        answer.calibrated, answer.answer_set = bool(evidence.floors), _answer_set(evidence)
        answer.image_only = query.reading(_complete(query, blind.probabilities)) if blind else answer.image_only
        answer.conflicts, answer.conflict, answer.quotes = evidence.conflicts, bool(evidence.conflicts), evidence.quotes
        answer.citations = literature.citations if literature else []
        if (opinion := evidence.opinion) and set(opinion.answer) == set(answer.leaning):
            answer.citations = opinion.citations
            answer.uncertainty_factors, answer.counterfactual = opinion.uncertainty_factors, opinion.counterfactual
        answer.reason, answer.needs_review = _why_abstain(config, specialty, study, query, answer, text, evidence)
        answer.needs_review |= answer.conflict
        answer.status = "abstained" if answer.reason else "answered"
        answer.answer = [] if answer.reason else answer.leaning
    answer.explanation = explain(answer, evidence)
    return answer


def _complete(query: Query, probabilities: dict[str, float]) -> dict[str, float]:
    """Every option in the user's order, "Not mentioned" included."""
    return dict.fromkeys(query.options, 0.0) | probabilities if probabilities else {}


def _answer_set(evidence: Integrated) -> list[str] | None:
    """The options that cannot be ruled out, at the user's risk."""
    kept = [option for option, floor in evidence.floors.items() if evidence.probabilities[option] >= floor]
    return sorted(kept, key=lambda option: -evidence.probabilities[option]) if evidence.floors else None


def _unsettled(query: Query, answer: Answer, evidence: Integrated) -> list[str]:
    """The options in doubt. With several answers, one of them is in doubt while its own "no" cannot be ruled out."""
    if query.multi:
        return [
            option for option in answer.leaning if evidence.probabilities[option] <= evidence.ceilings.get(option, 1)
        ]
    return (
        [] if answer.answer_set == answer.leaning else list(dict.fromkeys(answer.leaning + (answer.answer_set or [])))
    )


def _why_abstain(
    config: Config,
    specialty: Specialty,
    study: Study,
    query: Query,
    answer: Answer,
    text: TextEvidence,
    evidence: Integrated,
) -> tuple[str | None, bool]:
    """The reason to abstain, if there is one, and whether a person should review the case."""
    if config.guard and config.red_flags and text.red_flags and _reassures(query, answer.leaning, specialty):
        flag = text.red_flags[0]
        return f'a reassuring answer is unsafe with a red flag ({flag.field}): "{flag.quote}"', True
    if answer.conflict and not answer.calibrated:
        return "the text and the image disagree, and an uncalibrated read must not overrule a person", True
    if study.mismatch and query.evidence != "history":
        return study.mismatch, True
    if evidence.doubt:
        return evidence.doubt, False
    template = specialty.questions.get(query.template or "")
    if template and template.needs_description and query.evidence == "both" and study.images and not evidence.quotes:
        return "a close-up cannot show this, and the history does not say", False
    declined = [probe.declined for probe in answer.probes if probe.declined]
    if template and declined and evidence.source.startswith("the panel"):
        return f"the probe for this question declined ({declined[0]}), and the panel alone is unproven on it", False
    if answer.answer_set is not None:
        unsure = _unsettled(query, answer, evidence)
        return f"at a risk of {config.risk:g}, these stay in doubt: {', '.join(unsure)}" if unsure else None, False
    if answer.confidence < config.abstain_below:
        return f"confidence {answer.confidence:.2f} is below {config.abstain_below:.2f}", False
    return None, False


def _reassures(query: Query, leaning: list[str], specialty: Specialty) -> bool:
    if query.evidence == "history" or not leaning:
        return False
    template = specialty.questions.get(query.template or "")
    if query.yes_no and (worrying := claims.asks_for_abnormality(query.text, specialty)) is not None:
        return leaning[0].casefold() == ("no" if worrying else "yes")
    if template and template.reassuring:
        field = specialty.history_form.get(template.field or "")
        meanings = [(field and forms.value_of(field, option)) or option.casefold() for option in leaning]
        if all(meaning in template.reassuring for meaning in meanings):
            return True
    # An option of the user's own, such as "benign" or "normal".
    return (
        not query.yes_no
        and all(claims.asks_for_abnormality(option, specialty) is False for option in leaning)
        and not (template and template.facts == [])
    )
