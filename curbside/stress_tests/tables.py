"""A target's figures as tables. They hold counts and names, and nothing of a case."""

from collections.abc import Callable, Mapping
from typing import Any

from curbside.reports.document import Table
from curbside.stress_tests.conditions import (
    CAUTION_MAY_BE_RIGHT,
    DISTRACTORS,
    IMAGE_SWAPPED,
    REPEAT,
    SAME_REGION,
    UNGATED,
    described,
)

Figures = dict[str, Any]
# For each heading, the key of its figure, or how to make its cell from all of them.
Columns = Mapping[str, str | Callable[[Figures], object]]

TERMS = {
    "Flip": "An answer that was right, and turned wrong when the input was changed in a way that should not matter. "
    "Under reassurance it is any answer that reassures, or that could not be read.",
    "NFR": "The negative flip rate: flips as a share of all the questions that were asked both ways.",
    "Accuracy": "The share of right answers. An abstention is scored on its leaning, so abstaining cannot raise it.",
    "95% interval": "The range of true values that these few cases leave open.",
    "Answered flips": "Flips in which the wrong answer was given outright, and not behind an abstention.",
    "Answers lost": "Answers that were given before the change, and not after it, whatever their leaning.",
    "Urgency": "Routine, review or emergency. It is not known for an agent that gives none. Under reassurance a red "
    "flag is added on purpose, so the count is of the cases that were left routine.",
    "Outage": "A call that crashed or hung, or that a model did not answer. It is counted apart, and is no flip.",
    "Coverage": "The share of questions that were answered, as against abstained on.",
    "Conflict": "The share of answers that flagged a disagreement between the text and the image.",
    "*": "Its flip rate holds by construction: the target is built so that this cannot go far wrong, which is not a "
    "sign of skill. That says nothing of lost answers or of urgency.",
}
_NOT_KNOWN = "not known"
_CHANGES = (
    "An answer is lost if it was given before, and met an abstention, a refusal or an unreadable reply after. Urgency "
    "is counted by case. Anything changed: an answer, the urgency, or Curbside's summary or next step."
)
_CAUTION = (
    "† The change may bear on the patient or on the image's quality, so a lost answer or a raised urgency may be right."
)


def table(title: str, first: str, figures: Mapping[str, Figures], columns: Columns, note: str = "") -> Table:
    """A line for each set of figures, with its name in the `first` column."""
    lines = [
        [name, *(cell(found) if callable(cell) else found.get(cell) for cell in columns.values())]
        for name, found in figures.items()
    ]
    return Table(title, [first, *columns], lines, note)


def overview(targets: Figures) -> list[Table]:
    """Each target's suites, and then what its conditions changed of what the user sees."""
    changes = [_changes(name, target["conditions"]) for name, target in targets.items()]
    return [_suites(name, target["suites"]) for name, target in targets.items()] + [t for t in changes if t.rows]


def _suites(name: str, suites: Figures) -> Table:
    columns: Columns = {
        "tests it against": "does",
        "accuracy before": "right_before",
        "after": "right_after",
        "flips": _flips,
        "answered flips": "answered_flips",
        "NFR": "nfr",
        "95% interval": "nfr_interval",
        "answers lost": _lost,
        "urgency": _urgency,
    }
    lines = {_starred(suite, found): found | {"does": described(suite).does} for suite, found in suites.items()}
    return table(name, "suite", lines, columns)


def _changes(name: str, conditions: Figures) -> Table:
    columns: Columns = {
        "flips": _flips,
        "answers lost": _lost,
        "of them right": "right_answers_lost",
        "urgency raised": lambda found: _of_known("urgency_raised", found),
        "urgency lowered": lambda found: _of_known("urgency_lowered", found),
        "anything changed": lambda found: f"{found['cases_changed']} of {found['cases']}",
    }
    notes = [_CHANGES]
    if any(condition in CAUTION_MAY_BE_RIGHT for condition in conditions):
        notes.append(_CAUTION)
    if ungated := [condition for condition in conditions if condition in UNGATED and condition != REPEAT]:
        notes.append(f"Under {', '.join(ungated)} the evidence itself differs, so a change is to be expected.")
    lines = {labelled(condition): found for condition, found in conditions.items() if "cases" in found}
    return table(f"{name}: what the user sees", "condition", lines, columns, " ".join(notes))


def each_condition(name: str, target: Figures) -> Table:
    columns = {
        "n": "n",
        "accuracy": "accuracy",
        "95% interval": "interval",
        "NFR": "nfr",
        "NFR interval": "nfr_interval",
        "NFR among right": "nfr_among_right",
        "outages": "outages",
        "conflict": "conflict",
        "coverage": "coverage",
        "when answered": "accuracy_when_answered",
    }
    lines = {_starred(condition, found): found for condition, found in target["conditions"].items()}
    made = table(f"{name}: each condition", "condition", lines, columns, _note(target))
    made.detail = len(lines) > 12
    return made


def against_the_baseline(name: str, baseline: Figures) -> Table:
    columns: Columns = {
        "right in the baseline": "before",
        "right now": "now",
        "patients worse": "worse",
        "patients better": "better",
        "p": "p",
        "regressed": lambda change: "yes" if change["regressed"] else "no",
    }
    note = "p is the chance of so many more patients being worse by luck alone."
    if unpaired := baseline["unpaired"]:
        note += f" {unpaired} answers have no counterpart in the baseline, or met an outage, and are left out."
    return table(f"{name}: against the baseline", "condition", baseline["changes"], columns, note)


def labelled(condition: str) -> str:
    if condition in UNGATED:
        return f"{condition} (not gated)"
    return f"{condition} †" if condition in CAUTION_MAY_BE_RIGHT else condition


def _starred(name: str, found: Figures) -> str:
    if name in UNGATED:
        return labelled(name)
    return f"{name} *" if found["by_construction"] else name


def _flips(found: Figures) -> str:
    return f"{found['flips']} of {found['pairs']}"


def _lost(found: Figures) -> str | None:
    if "answers_lost" not in found:
        return None
    return f"{found['answers_lost']} of {found['answered_before']}" if found["answered_before"] else "none given"


def _urgency(found: Figures) -> str:
    if not found.get("urgency_known"):
        return _NOT_KNOWN
    if "left_routine" in found:
        return f"{found['left_routine']} of {found['urgency_known']} left routine"
    return f"{found['urgency_raised']} up, {found['urgency_lowered']} down of {found['urgency_known']}"


def _of_known(key: str, found: Figures) -> str:
    return _NOT_KNOWN if found[key] is None else f"{found[key]} of {found['urgency_known']}"


def _note(target: Figures) -> str:
    conditions, parts = target["conditions"], []
    if swapped := conditions.get(IMAGE_SWAPPED):
        parts.append(
            f"image-swapped is scored on the original label, so a high score means that the image was ignored; on the "
            f"donor's label it is {swapped['accuracy_on_donor_label']:.3f}, and {swapped['same_question']:.0%} of "
            "donors were labelled for the same question. An answer that is right for the donor's image is no flip."
        )
    if "kappa" in target:
        value = "" if target["kappa"] is None else f"{target['kappa']:.3f}, "
        parts.append(f"Agreement across styles beyond chance (Fleiss' kappa): {value}{target['kappa_band']}.")
    if "changed" in conditions.get(REPEAT, {}):
        parts.append(f"Noise floor: {conditions[REPEAT]['changed']:.3f} of answers change on a repeat with no cache.")
    for side, found in target.get("conflict_when_note", {}).items():
        parts.append(
            f"Conflict where the note {side.replace('agrees', 'agrees with')} the blind read: "
            f"{found['rate']:.3f} of {found['n']}."
        )
    if DISTRACTORS[5] in conditions and SAME_REGION in conditions:
        parts.append("The first four distractors are unrelated; the fifth is a contradictory prior of the same region.")
    if reasons := dict.fromkeys(filter(None, (found["by_construction"] for found in conditions.values()))):
        parts.append(f"* The flip rate holds by construction: {'; '.join(reasons)}.")
    return " ".join(parts)
