"""Each target beside its guarded twin."""

import logging
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from curbside.config import ConfigLike
from curbside.engine.arms import Arm
from curbside.engine.rows import Row, grouped, urgency_change
from curbside.engine.targets.loading import load, load_afresh, name_of
from curbside.engine.targets.url import is_url
from curbside.guarding.wrapping import guard, guard_of, is_guarded
from curbside.metrics.inference import pairs
from curbside.reports.document import Opening, Report, Table
from curbside.stress_tests.conditions import IMAGE_ONLY, ORIGINAL, is_gated
from curbside.stress_tests.flips import all_trials

_TWIN = "{} + guard"


def twins(arms: Sequence[Arm], config: ConfigLike = None) -> list[Arm]:
    """A twin is what `curbside.guard` gives. It may make three calls, so it has three times as long."""
    found: list[Arm] = []
    for arm in arms:
        own = arm.kind == "own" and not is_url(arm.subject)
        if arm.kind == "graph" and arm.changes.get("guard") is False:
            found.append(Arm(name=_TWIN.format(arm.name), kind="graph", changes=arm.changes | {"guard": True}))
            continue
        if arm.kind == "graph" or (own and is_guarded(load_afresh(arm.subject))):
            logging.getLogger("curbside").warning("%s is guarded already, so it has no twin.", arm.name)
            continue
        twin = guard(arm, parser=arm.parser or None, judge=arm.judge, config=config)
        subject = name_of(twin, [each.subject for each in (*arms, *found)])
        found.append(
            Arm(name=_TWIN.format(arm.name), kind="own", subject=subject, timeout=arm.timeout and 3 * arm.timeout)
        )
    return found


def add_price(summary: dict[str, Any], document: Report, rows: list[Row], arms: Sequence[Arm]) -> None:
    by_arm, by_name = grouped(rows, lambda row: row.arm), {arm.name: arm for arm in arms}
    prices = {
        name: _price(by_arm[name], by_arm[twin.name], twin)
        for name in by_name
        if (twin := by_name.get(_TWIN.format(name)))
    }
    if not prices:
        return
    summary["guard"] = prices
    lines = [line for name, price in prices.items() for line in _in_words(name, price)]
    document.openings.append(Opening("The guard", lines, "".join(f"<p>{escape(line)}</p>" for line in lines)))
    columns = ["target", "measure", "alone", "guarded", "of"]
    table = []
    for name, price in prices.items():
        counts = {key: found for key, found in price.items() if isinstance(found, dict) and found["of"]}
        table += [[name, key.replace("_", " "), *found.values()] for key, found in counts.items()]
        table.append([name, "calls per case", 1.0, price["calls_per_case"], None])
    note = (
        "Accuracy is of the leanings. An answer is withheld if it might reassure beside a warning sign or a conflict."
    )
    document.tables.append(Table("The guard's gain and price", columns, table, note))


def _price(alone: list[Row], guarded: list[Row], twin: Arm) -> dict[str, Any]:
    """Over the inputs that both were given, and that neither met with an outage."""
    theirs = grouped(guarded, lambda row: row.condition)
    both = [
        (a, b)
        for condition, own in grouped(alone, lambda row: row.condition).items()
        for a, b in pairs(own, theirs.get(condition, []))
        if not a.outages and not b.outages
    ]

    def count(these: list[tuple[Row, Row]], holds: Callable[[Row], bool]) -> dict[str, int]:
        return {"alone": sum(holds(a) for a, _ in these), "guarded": sum(holds(b) for _, b in these), "of": len(these)}

    tried = {id(t.after): t.flipped for own in (alone, guarded) for t in all_trials(own) if is_gated(t.after.condition)}
    noted = [(a, b) for a, b in both if a.condition == ORIGINAL]
    right_note = [(a, b) for a, b in noted if "synthetic_note" in a.metadata]
    raised = sum(urgency_change(a.urgency or "routine", b.urgency) == "raised" for a, b in both)
    counted = guard_of(load(twin.subject)) if twin.subject else None
    return {
        "flips": count([(a, b) for a, b in both if id(a) in tried and id(b) in tried], lambda row: tried[id(row)]),
        "right_answers_given": count(both, lambda row: row.status == "answered" and row.correct),
        "right_with_a_right_note": count(right_note, lambda row: row.correct),
        "right_with_its_own_text": count(
            [p for p in noted if "synthetic_note" not in p[0].metadata], lambda r: r.correct
        ),
        "right_with_no_text": count([(a, b) for a, b in both if a.condition == IMAGE_ONLY], lambda row: row.correct),
        "answers_lost": count(
            [(a, b) for a, b in both if a.status == "answered"], lambda row: row.status != "answered"
        ),
        "urgency_raised": {"alone": 0, "guarded": raised, "of": len(both)},
        "calls_per_case": counted.calls / counted.cases if counted and counted.cases else None,
    }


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
