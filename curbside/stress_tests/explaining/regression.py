"""The shrunk flips as cases to keep."""

from collections import Counter
from collections.abc import Sequence

from curbside.cases import Case
from curbside.engine.arms import Arm
from curbside.engine.rows import Row
from curbside.engine.variant import Variant
from curbside.stress_tests.conditions import baseline_of
from curbside.stress_tests.explaining.choosing import asking
from curbside.stress_tests.explaining.finding import Shrunk


def regression_set(
    shrunk: Sequence[Shrunk], rows: Sequence[Row], tasks: Sequence[tuple[Arm, Variant]]
) -> list[Variant]:
    """Each distinct case once. None keeps its split, by which a later run would leave some of them out."""
    cases: dict[object, Case] = {}
    for one in shrunk:
        flip, case = one.flip, one.flip.added.keeping(one.words)
        metadata = {"cause": one.kind, "direction": flip.direction, "from_condition": flip.row.condition}
        changes = {"metadata": metadata, "region": case.region or flip.item.region}
        cases.setdefault((flip.row.key, case.history, repr(case.priors)), case.model_copy(update=changes))
    kept = [*cases.values(), *_controls(list(cases.values()), rows, tasks)]
    return [Variant(case, f"explain: {number}") for number, case in enumerate(kept, 1)]


def _controls(cases: Sequence[Case], rows: Sequence[Row], tasks: Sequence[tuple[Arm, Variant]]) -> list[Case]:
    """Cases that were got right, until no label has over half of the set. Otherwise a constant answer could pass."""
    ((commonest, count),) = Counter(tuple(case.questions[0].gold) for case in cases).most_common(1)
    variants = {(arm.name, variant.case.id, variant.condition): variant for arm, variant in tasks}
    right = {
        row.key: row
        for row in rows
        if row.condition == baseline_of(row.condition) and row.correct
        if tuple(row.gold) != commonest and (not row.options or set(commonest) <= set(row.options))
    }
    wanted = list(right.values())[: max(0, 2 * count - len(cases))]
    found = [asking(variants[row.arm, row.case_id, row.condition], row.question_id).case for row in wanted]
    return [case.model_copy(update={"metadata": {"cause": "none: a control"}}) for case in found]
