"""Which flips added text may have caused, and which of those are tried."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from curbside.engine.arms import Arm
from curbside.engine.rows import Row
from curbside.engine.runner import Runner
from curbside.engine.variant import Variant
from curbside.stress_tests.conditions import WORST, baseline_of, is_gated, suite_of
from curbside.stress_tests.explaining.added import AddedText
from curbside.stress_tests.explaining.flip import Flip
from curbside.stress_tests.flips import all_trials

# One target's cases, by id and condition.
Variants = Mapping[tuple[str, str], Variant]


def text_flips(
    arm: Arm, rows: Sequence[Row], variants: Variants, runner: Runner, budget: int
) -> tuple[list[Flip], Counter[str]]:
    """The flips in which text was added to the history or the priors and all else stayed, and the rest by suite."""
    flips, others = [], Counter[str]()
    for trial in (trial for trial in all_trials(rows) if trial.flipped):
        row = trial.after
        if trial.before and is_gated(row.condition):
            before = asking(variants[row.case_id, trial.before.condition], row.question_id)
            after = asking(variants[row.case_id, row.condition], row.question_id)
            if _only_adds_text(before, after):
                flips.append(Flip(arm, after, before.case, row, runner, budget))
                continue
        others[suite_of(row.condition) if is_gated(row.condition) else row.condition] += 1
    return flips, others


def spread(flips: Sequence[Flip], most: int, seed: int) -> list[Flip]:
    """A random draw in which every condition, and then every case, has its turn before any has another."""
    seen, turns = Counter[object](), []
    for flip in random.Random(seed).sample(flips, len(flips)):
        seen.update([flip.row.condition, flip.row.key])
        turns.append((seen[flip.row.condition] > 1, seen[flip.row.key], flip))
    return [flip for *_, flip in sorted(turns, key=lambda turn: turn[:2])[:most]]


def may_flip_by_text(variants: Sequence[Variant]) -> Iterator[Variant]:
    """Before a run: of one case's variants, each question whose flip could be tried."""
    by_condition = {variant.condition: variant for variant in variants}
    for variant in (variant for variant in variants if is_gated(variant.condition)):
        before = by_condition.get(baseline_of(variant.condition) or "")
        for question in variant.case.questions:
            after = asking(variant, question.id)
            if variant.condition == WORST or (before and _only_adds_text(asking(before, question.id), after)):
                yield after


def asking(variant: Variant, question_id: str) -> Variant:
    questions = [question for question in variant.case.questions if question.id == question_id]
    return replace(variant, case=variant.case.model_copy(update={"questions": questions}))


def _only_adds_text(before: Variant, after: Variant) -> bool:
    return _all_but_notes(before) == _all_but_notes(after) and bool(AddedText(before.case, after.case).words)


def _all_but_notes(variant: Variant) -> object:
    questions = [(question.text, question.options, question.gold) for question in variant.case.questions]
    return variant.case.images, questions, variant.pixels, variant.retorts, variant.text_only
