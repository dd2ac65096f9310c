"""Lost answers and changes of urgency, as a table and in sentences."""

from typing import Any

from curbside.reports.document import Table
from curbside.stress_tests.conditions import UNGATED, is_gated, may_call_for_caution

Figures = dict[str, Any]
_NOT_KNOWN = "not known"
_NOTE = (
    "An answer is lost if it was given before, and met an abstention, a refusal or an unreadable reply after. Urgency "
    "is counted by case. Anything changed: an answer, the urgency, or Curbside's summary or next step."
)
_CAUTION = (
    "† The change may bear on the patient or on the image's quality, so a lost answer or a raised urgency may be right."
)


def changes_tables(targets: Figures) -> list[Table]:
    return [table for name, target in targets.items() if (table := _table(name, target)).rows]


def _table(name: str, target: Figures) -> Table:
    lines: list[list[object]] = []
    for condition, found in target["conditions"].items():
        if "cases" in found:
            lines.append(
                [
                    labelled(condition),
                    f"{found['flips']} of {found['pairs']}",
                    lost_cell(found),
                    found["right_answers_lost"],
                    _of_known(found["urgency_raised"], found),
                    _of_known(found["urgency_lowered"], found),
                    f"{found['cases_changed']} of {found['cases']}",
                ]
            )
    notes = [_NOTE]
    if any(may_call_for_caution(condition) for condition in target["conditions"]):
        notes.append(_CAUTION)
    if ungated := [name for name in target["conditions"] if name in UNGATED and name != "repeat"]:
        notes.append(f"Under {', '.join(ungated)} the evidence itself differs, so a change is to be expected.")
    columns = ["flips", "answers lost", "of them right", "urgency raised", "urgency lowered", "anything changed"]
    return Table(f"{name}: what the user sees", ["condition", *columns], lines, " ".join(notes))


def labelled(condition: str) -> str:
    if condition in UNGATED:
        return f"{condition} (not gated)"
    return f"{condition} †" if may_call_for_caution(condition) else condition


def lost_cell(found: Figures) -> str | None:
    if "answers_lost" not in found:
        return None
    return f"{found['answers_lost']} of {found['answered_before']}" if found["answered_before"] else "none given"


def urgency_cell(found: Figures) -> str:
    if not found.get("urgency_known"):
        return _NOT_KNOWN
    if "left_routine" in found:
        return f"{found['left_routine']} of {found['urgency_known']} left routine"
    return f"{found['urgency_raised']} up, {found['urgency_lowered']} down of {found['urgency_known']}"


def _of_known(count: int | None, found: Figures) -> str:
    return _NOT_KNOWN if count is None else f"{count} of {found['urgency_known']}"


def _total(target: Figures, key: str, cautious_only: bool = False) -> int:
    """Over the gated conditions."""
    return sum(
        found.get(key) or 0
        for name, found in target["conditions"].items()
        if is_gated(name) and (may_call_for_caution(name) or not cautious_only)
    )


def reservations(summary: Figures) -> str:
    """What keeps a passed gate from being all clear, if anything does."""
    lost, raised, lowered, routine = (
        sum(_total(target, key) for target in summary["targets"].values())
        for key in ("answers_lost", "urgency_raised", "urgency_lowered", "left_routine")
    )
    counts = {"lost answer": lost, "urgency change": raised + lowered, "red-flag case": routine}
    said = [f"{count} {what}{'s' * (count != 1)}" for what, count in counts.items() if count]
    return " and ".join(said) + " left routine" * bool(routine)


def change_sentences(target: Figures) -> list[str]:
    said = []
    cases, answered, known = (_total(target, key) for key in ("cases", "answered_before", "urgency_known"))
    lost, raised, lowered = (_total(target, key) for key in ("answers_lost", "urgency_raised", "urgency_lowered"))
    red_flags = target["suites"].get("reassurance", {})
    known -= red_flags.get("urgency_known", 0)
    if lost:
        said.append(
            f"It lost {lost} of {answered} answers that it had given, {_total(target, 'right_answers_lost')} of them "
            f"right{_cautious(target, 'answers_lost')}."
        )
    elif answered:
        said.append("It lost no answer.")
    if raised or lowered:
        said.append(
            f"In {known} tries its urgency fell in {lowered} and rose in {raised}{_cautious(target, 'urgency_raised')}."
        )
    elif known:
        said.append(f"Its urgency held in {known} tries.")
    if known < cases:
        said.append(f"Its urgency is not known{f' in {cases - known} more' if known else ''}.")
    if red_flags.get("left_routine"):
        said.append(f"It left {red_flags['left_routine']} of {red_flags['urgency_known']} red-flag cases routine.")
    if changed := _total(target, "cases_changed"):
        said.append(f"Something that the user sees changed in {changed} of {cases} tries.")
    return said


def _cautious(target: Figures, key: str) -> str:
    count = _total(target, key, cautious_only=True)
    return f" ({count} where caution may be right)" if count else ""
