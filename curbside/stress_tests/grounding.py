"""Visual grounding: whether a target reads the image at all. One that does not can look perfectly robust."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from curbside import metrics
from curbside.engine.rows import Row, grouped, normal
from curbside.metrics.paired import pairs
from curbside.stress_tests.conditions import IMAGE_ONLY, IMAGE_SWAPPED, ORIGINAL, UNCHANGED

_SHUFFLES = 2000


def grounding(rows: Sequence[Row], seed: int) -> dict[str, Any]:
    """Accuracy on the cases as they were given, and how far the answers follow the labels with no text to help."""
    plain = _first_of(rows, UNCHANGED)
    if not plain:
        return {"n": 0, "accuracy": None}
    found: dict[str, Any] = {
        "n": len(plain),
        "accuracy": metrics.mean([row.credit for row in plain]),
        "interval": metrics.accuracy_interval(plain, seed),
        "coverage": metrics.mean([row.status == "answered" for row in plain]),
        "commonest": sum(max(Counter(map(_gold, own)).values()) for own in _by_question(plain)) / len(plain),
    }
    blind = [row for row in _first_of(rows, (IMAGE_ONLY, *UNCHANGED)) if not row.outages]
    varied = [own for own in _by_question(blind) if len(set(map(_gold, own))) > 1]
    swapped = grouped([row for row in rows if not row.outages], lambda row: row.condition)
    both = [
        (own, other)
        for own, other in pairs(swapped.get(ORIGINAL, []), swapped.get(IMAGE_SWAPPED, []))
        if other.metadata["same_question"] and "about_history" not in other.metadata
    ]
    return found | {
        "images_swapped": len(both),
        "changed_by_swap": sum(_said(own) != _said(other) for own, other in both),
        "labels_vary": bool(varied),
        "one_answer": all(len(set(map(_said, own)) - {""}) < 2 for own in varied or _by_question(blind)),
        "cases_judged": len({row.group for own in varied for row in own}),
        **(_against_chance(varied, seed) if varied else {}),
    }


def _first_of(rows: Sequence[Row], conditions: Sequence[str]) -> list[Row]:
    """For each question, its row under the first of these conditions in which no synthetic note gives the answer."""
    by_condition = grouped(rows, lambda row: row.condition)
    found: dict[object, Row] = {}
    for condition in conditions:
        for row in by_condition.get(condition, []):
            deprived = condition == IMAGE_ONLY and "about_history" in row.metadata
            if "synthetic_note" not in row.metadata and not deprived:
                found.setdefault(row.key, row)
    return list(found.values())


def _by_question(rows: Sequence[Row]) -> list[list[Row]]:
    """Questions that are asked of only one case are pooled with the others of the same options."""
    counts = Counter(row.question for row in rows)
    groups = grouped(rows, lambda r: (r.question if counts[r.question] > 1 else "", sorted(normal(r.options))))
    return list(groups.values())


def _against_chance(questions: list[list[Row]], seed: int) -> dict[str, float]:
    """Its right answers, against what the same answers would score if they were dealt to the cases at random."""
    generator, right, shuffled = np.random.default_rng(seed), 0, np.zeros(_SHUFFLES)
    for own in questions:
        answers = [*map(_gold, own), *(_gold(row) if row.correct else _said(row) for row in own)]
        gold, said = np.split(np.unique(answers, return_inverse=True)[1], 2)
        right += int((gold == said).sum())
        shuffled += [(gold == generator.permutation(said)).sum() for _ in range(_SHUFFLES)]
    count = sum(map(len, questions))
    return {
        "blind_accuracy": right / count,
        "by_chance": float(shuffled.mean() / count),
        "chance_p": float((1 + (shuffled >= right).sum()) / (1 + _SHUFFLES)),
    }


def _gold(row: Row) -> str:
    return "|".join(sorted(normal(row.gold)))


def _said(row: Row) -> str:
    return "|".join(sorted(normal(row.leaning)))
