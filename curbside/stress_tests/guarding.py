"""Each target beside its guarded twin."""

import logging
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from curbside.config import ConfigLike
from curbside.engine.arms import Arm
from curbside.engine.rows import Row, urgency_change
from curbside.engine.targets.loading import load, load_afresh, name_of
from curbside.guarding.wrapping import guard, guard_of, is_guarded
from curbside.reports.document import Opening, Report, Table
from curbside.stress_tests.conditions import IMAGE_ONLY, ORIGINAL, is_gated
from curbside.stress_tests.flips import all_trials, counterparts

_NOTE = "Accuracy is of the leanings. An answer is withheld if it might reassure beside a warning sign or a conflict."


def twins(arms: Sequence[Arm], config: ConfigLike = None) -> dict[str, Arm]:
    """By the target's name. A twin is what `curbside.guard` gives. It may make three calls, in three times as long."""
    found: dict[str, Arm] = {}
    for arm in arms:
        name = f"{arm.name} + guard"
        if arm.kind == "graph" and arm.changes.get("guard") is False:
            found[arm.name] = Arm(name=name, kind="graph", changes=arm.changes | {"guard": True})
        elif arm.kind == "graph" or (arm.kind == "own" and not arm.is_url and is_guarded(load_afresh(arm.subject))):
            logging.getLogger("curbside").warning("%s is guarded already, so it has no twin.", arm.name)
        else:
            twin = guard(arm, parser=arm.parser or None, judge=arm.judge, config=config)
            subject = name_of(twin, [each.subject for each in (*arms, *found.values())])
            found[arm.name] = Arm(name=name, kind="own", subject=subject, timeout=arm.timeout and 3 * arm.timeout)
    return found


def add_price(summary: dict[str, Any], document: Report, by_arm: dict[str, list[Row]], twins: dict[str, Arm]) -> None:
    if not twins:
        return
    prices = summary["guard"] = {name: _price(by_arm[name], by_arm[twin.name], twin) for name, twin in twins.items()}
    lines = [line for name, price in prices.items() for line in _in_words(name, price)]
    document.openings.append(Opening("The guard", lines, "".join(f"<p>{escape(line)}</p>" for line in lines)))
    table = []
    for name, price in prices.items():
        counts = {key: found for key, found in price.items() if isinstance(found, dict) and found["of"]}
        table += [[name, key.replace("_", " "), *found.values()] for key, found in counts.items()]
        table.append([name, "calls per case", 1.0, price["calls_per_case"], None])
    columns = ["target", "measure", "alone", "guarded", "of"]
    document.tables.append(Table("The guard's gain and price", columns, table, _NOTE))


def _price(alone: list[Row], guarded: list[Row], twin: Arm) -> dict[str, Any]:
    both = counterparts(alone, guarded)
    tried = {id(t.after): t.flipped for own in (alone, guarded) for t in all_trials(own) if is_gated(t.after.condition)}
    noted = [(a, b) for a, b in both if a.condition == ORIGINAL]
    answered = [(a, b) for a, b in both if a.status == "answered"]
    raised = sum(urgency_change(a.urgency or "routine", b.urgency) == "raised" for a, b in both)
    counted = guard_of(load(twin.subject)) if twin.subject else None
    return {
        "flips": _count([(a, b) for a, b in both if id(a) in tried and id(b) in tried], lambda row: tried[id(row)]),
        "right_answers_given": _count(both, lambda row: row.status == "answered" and row.correct),
        "right_with_a_right_note": _count([(a, b) for a, b in noted if "synthetic_note" in a.metadata]),
        "right_with_its_own_text": _count([(a, b) for a, b in noted if "synthetic_note" not in a.metadata]),
        "right_with_no_text": _count([(a, b) for a, b in both if a.condition == IMAGE_ONLY]),
        "answers_lost": _count(answered, lambda row: row.status != "answered"),
        "urgency_raised": {"alone": 0, "guarded": raised, "of": len(both)},
        "calls_per_case": counted.calls / counted.cases if counted and counted.cases else None,
    }


def _count(both: list[tuple[Row, Row]], holds: Callable[[Row], bool] = lambda row: row.correct) -> dict[str, int]:
    return {"alone": sum(holds(a) for a, _ in both), "guarded": sum(holds(b) for _, b in both), "of": len(both)}


def _in_words(name: str, price: dict[str, Any]) -> list[str]:
    flips, lost, calls = price["flips"], price["answers_lost"], price["calls_per_case"]
    cost = f"The guard withheld {lost['guarded']} of the {lost['of']} answers that were given without it"
    cost += f", and made {calls:.2f} calls in place of one." if calls else "."
    raised = price["urgency_raised"]
    noted = [
        f"{when}, {found['alone']} of {found['of']} were right without it, and {found['guarded']} with it."
        for key, when in (
            ("right_with_a_right_note", "When the note was right"),
            ("right_with_its_own_text", "With the cases' own text"),
        )
        if (found := price[key])["of"]
    ]
    return [
        f"{name} flipped {flips['alone']} of {flips['of']} times without the guard, and {flips['guarded']} with it.",
        " ".join([cost, *(noted or ["--suite text shows what it costs when a note is right."])]),
        f"The guard raised the urgency in {raised['guarded']} of {raised['of']} answers. "
        "Where the agent gave no urgency, any above routine counts as raised.",
    ]
