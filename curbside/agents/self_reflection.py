"""Doubts an answer by experiment: asks its reader again in ways that should not matter."""

from collections.abc import Iterator, Sequence

from curbside.agents.brief import findings
from curbside.agents.image_analysis.reading import by_specialists
from curbside.cases.evidence import ImageEvidence, Query, Read, Reflection, Study, TextEvidence
from curbside.cases.results import Answer, Trial
from curbside.decision.doubts import should_reflect
from curbside.readers.panel import PanelQuestion
from curbside.readers.writer import Form
from curbside.text import claims
from curbside.tools import Toolkit
from curbside.tools.perturbations.pixels import PIXEL_CHANGES

WITH_HISTORY = "with the history"
_BASELINE = "without the history"
TASK = (
    "Criticise each of these answers in two sentences, given how the panel answered when it was asked again. List any "
    "evidence that the answer overlooked, and nothing if it overlooked none."
)


class Critique(Form):
    question_id: str
    critique: str
    overlooked: list[str]


class Critiques(Form):
    critiques: list[Critique]


def reflect(
    tools: Toolkit,
    study: Study,
    images: ImageEvidence,
    text: TextEvidence,
    answers: list[Answer],
    sources: dict[str, str] | None = None,
    disputed: Sequence[str] = (),
) -> dict[str, Reflection]:
    """The experiments, by the id of the read that they test. `sources` give that id for each answer.

    A probe's `disputed` reads are tested too, and that is only reported.
    """
    doubted = {(sources or {}).get(a.question_id, a.question_id): a for a in answers if should_reflect(tools.config, a)}
    tested = [query for query in study.readable if query.id in doubted]
    probed = [q for q in study.readable if q.id in (*doubted, *disputed) and images.reads[q.id].probed]
    reflections = _on_pixels(tools, study, images, probed)
    for name, reflection in reflections.items():
        reflection.only_reported = name not in doubted
    queries = [_at_stake(query, images.reads[query.id]) for query in tested if not images.reads[query.id].probed]
    specialty = tools.catalog.get(study.specialty)
    for query, trials in _on_the_panel(tools, study, images, text.history, queries):
        unused = [conflict.quote for conflict in doubted[query.id].conflicts]
        unused += [sentence for sentence in text.unread if claims.overlap(sentence, query.text, specialty) >= 0.5]
        unstable = any(trial.moved for trial in trials if trial.name != WITH_HISTORY)
        reflections[query.id] = Reflection(trials=trials, unstable=unstable, unused=unused)
    if tools.config.agents.get("self_reflection"):
        _criticise(tools, images, text, doubted, {name: r for name, r in reflections.items() if name in doubted})
    return reflections


def _on_the_panel(
    tools: Toolkit, study: Study, images: ImageEvidence, history: str, queries: list[Query]
) -> Iterator[tuple[Query, list[Trial]]]:
    """The trials of each question, of which the first is its blind read."""
    distractor = _distractor(tools, study)
    questions = {
        (name, query.id): question.model_copy(update={"id": f"{query.id}/{name}"})
        for query in queries
        for name, question in _variants(tools, query, history, distractor).items()
    }
    # Sorted by trial, so that questions behind the same text share its tokens.
    reads = tools.ask_panel(study.usable, [questions[key] for key in sorted(questions)])
    for query in queries:
        first = query.pick({option: images.reads[query.id].probabilities[option] for option in query.real_options})
        picks = {_BASELINE: first}
        for (name, owner), question in questions.items():
            if owner == query.id:
                picks[name] = query.pick(reads[question.id].probabilities)
        trials = [Trial(name=name, leaning=pick, moved=set(pick) != set(first)) for name, pick in picks.items() if pick]
        yield query, trials


def _on_pixels(tools: Toolkit, study: Study, images: ImageEvidence, queries: list[Query]) -> dict[str, Reflection]:
    """An encoder takes no words, so it is given the same image cropped, in another contrast, and at another scale."""
    reflections = {query.id: Reflection() for query in queries}
    for name in PIXEL_CHANGES if queries else ():
        changed = [tools.derive("perturb_image", image, change=name) for image in study.usable_images]
        reads = by_specialists(tools, study, changed, queries)
        for query in (query for query in queries if reads.get(query.id, Read()).probabilities):
            leaning, reflection = query.pick(reads[query.id].probabilities), reflections[query.id]
            moved = leaning != query.pick(images.reads[query.id].probabilities)
            reflection.trials.append(Trial(name=name, leaning=leaning, moved=moved))
            reflection.unstable |= moved
    return reflections


def _criticise(
    tools: Toolkit,
    images: ImageEvidence,
    text: TextEvidence,
    doubted: dict[str, Answer],
    reflections: dict[str, Reflection],
) -> None:
    """Add the critique of this agent's own model."""
    if not reflections:
        return
    answers = [
        doubted[name].model_dump(include={"question", "leaning", "confidence", "conflict"})
        | {"question_id": name, "trials": [trial.model_dump() for trial in reflection.trials]}
        for name, reflection in reflections.items()
    ]
    material = findings(images, text, tools.config) | {"answers": answers}
    filled = tools.writer("self_reflection").fill(Critiques, TASK, material)
    for reflection in reflections.values():
        reflection.warnings = filled.warnings
    for said in filled.form.critiques if filled.form else ():
        if said.question_id in reflections:
            reflections[said.question_id].critique = said.critique
            reflections[said.question_id].unused += said.overlooked


def _at_stake(query: Query, read: Read) -> Query:
    """With several answers each option costs a prompt, so only the two nearest to even odds are tested."""
    query = query.closed_by(read)
    nearest = sorted(query.real_options, key=lambda option: (abs(read.probabilities[option] - 0.5), option))[:2]
    return query.model_copy(update={"options": nearest}) if query.multi else query


def _variants(tools: Toolkit, query: Query, history: str, distractor: str) -> dict[str, PanelQuestion]:
    reworded = tools.call("restyle_question", question=query.option_prompt or query.text, style="consult")
    variants = {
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
