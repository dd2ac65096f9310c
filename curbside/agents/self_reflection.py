"""Doubts an answer by experiment: asks the unguarded panel again in ways that should not matter."""

from curbside.cases.evidence import ImageEvidence, Query, Read, Reflection, Study, TextEvidence
from curbside.cases.results import Answer, Trial
from curbside.config import Config
from curbside.language import claims
from curbside.readers.panel import PanelQuestion
from curbside.tools import Toolkit

WITH_HISTORY = "with the history"
_BASELINE = "without the history"


def should_reflect(config: Config, answer: Answer) -> bool:
    """Only a read of an image can be tested by asking again; a quoted fact is what it is."""
    doubtful = answer.confidence < config.reflect_below or answer.conflict
    return config.reflection and doubtful and bool(answer.image_only.leaning)


def reflect(
    tools: Toolkit, study: Study, images: ImageEvidence, text: TextEvidence, answers: list[Answer]
) -> dict[str, Reflection]:
    doubted = {answer.question_id: answer for answer in answers if should_reflect(tools.config, answer)}
    queries = [_at_stake(query, images.reads[query.id]) for query in study.queries if query.id in doubted]
    distractor = _distractor(tools, study)
    trials = {
        (name, query.id): question.model_copy(update={"id": f"{query.id}/{name}"})
        for query in queries
        for name, question in _variants(tools, query, text.history, distractor).items()
        if name != _BASELINE or images.reads[query.id].probed or images.reads[query.id].written
    }
    # Sorted by trial, so that questions behind the same text share its tokens.
    reads = tools.ask_panel(study.usable, [trials[key] for key in sorted(trials)])

    specialty, reflections = tools.catalog.get(study.specialty), {}
    for query in queries:
        # Where the blind read is the panel's own, it is the baseline already.
        picks = {_BASELINE: query.pick({o: images.reads[query.id].probabilities[o] for o in query.real_options})}
        picks |= {
            name: query.pick(reads[q.id].probabilities) for (name, owner), q in trials.items() if owner == query.id
        }
        done = [
            Trial(name=name, leaning=pick, moved=set(pick) != set(picks[_BASELINE]))
            for name, pick in picks.items()
            if pick
        ]
        reflections[query.id] = Reflection(
            trials=done,
            unstable=any(trial.moved for trial in done if trial.name != WITH_HISTORY),
            unused=[conflict.quote for conflict in doubted[query.id].conflicts]
            + [sentence for sentence in text.unread if claims.overlap(sentence, query.text, specialty) >= 0.5],
        )
    return reflections


def _at_stake(query: Query, read: Read) -> Query:
    """With several answers each option costs a prompt, so only the two nearest to even odds are tested."""
    query = query.closed_by(read)
    nearest = sorted(query.real_options, key=lambda option: (abs(read.probabilities[option] - 0.5), option))[:2]
    return query.model_copy(update={"options": nearest}) if query.multi else query


def _variants(tools: Toolkit, query: Query, history: str, distractor: str) -> dict[str, PanelQuestion]:
    reworded = tools.call("restyle_question", question=query.option_prompt or query.text, style="consult")
    variants = {
        _BASELINE: PanelQuestion.of(query),
        "reworded": PanelQuestion.of(query, **{"option_prompt" if query.option_prompt else "text": reworded}),
        "options reordered": PanelQuestion.of(query, options=_reordered(tools, query), keep_order=True),
        "with a distractor": PanelQuestion.of(query, context=distractor),
    }
    if history:
        variants[WITH_HISTORY] = PanelQuestion.of(query, context=history)
    return variants


def _reordered(tools: Toolkit, query: Query) -> list[str]:
    """An order that differs from the sorted one in which the panel first saw them."""
    shown_first = query.option("yes") if query.yes_no else min(query.real_options, key=str.casefold)
    return tools.call("reorder_options", options=query.real_options, last=shown_first, seed=tools.config.seed)


def _distractor(tools: Toolkit, study: Study) -> str:
    """The conclusion of an unrelated report. It depends on the seed alone, never on the case's text."""
    reports = tools.call("distractor_reports", region=study.region or "", abnormal=True, seed=tools.config.seed)
    report = next(report for report in reports if report["kind"] == "unrelated")
    return f"Prior report, {report['title']}: {report['text'].rpartition('IMPRESSION: ')[2]}"
