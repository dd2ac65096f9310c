"""The checks that a target must pass. Their messages hold counts and names, and no patient's text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from curbside.errors import InputError
from curbside.metrics.inference import cases_needed, sign_test
from curbside.stress_tests.baseline import ALPHA, OVERALL
from curbside.stress_tests.conditions import is_gated, may_call_for_caution

# With this many cases, an agent that is right four times in five is all but sure to beat chance.
_ENOUGH_FOR_CHANCE = 40
# With fewer, it must lead chance by this much.
_CLEAR_LEAD = 0.2
_ENOUGH_FOR_SWAPS = 6
Figures = dict[str, Any]


class _Rate(NamedTuple):
    """A share that can be limited: the words for it, and then the keys of its figures."""

    check: str
    label: str
    noun: str
    part: str
    total: str
    interval: str


_FLIPS = _Rate("flips", "NFR", "flip rate", "flips", "pairs", "nfr_interval")
_LOST = _Rate(
    "lost answers", "answers lost", "rate of lost answers", "answers_lost", "answered_before", "lost_interval"
)
_URGENCY = _Rate(
    "urgency changes",
    "urgency changed or not known",
    "rate of urgency changes",
    "urgency_against",
    "cases",
    "urgency_interval",
)


@dataclass(frozen=True)
class GateCheck:
    """An `unproven` one saw nothing wrong, on too few cases to show that nothing is."""

    target: str
    name: str
    outcome: Literal["passed", "failed", "unproven"]
    message: str


@dataclass(frozen=True)
class Gate:
    """With no limit, baseline or JUnit file it is not `active`, and only a dead model fails a run."""

    max_nfr: float | None = None
    min_accuracy: float | None = None
    conclusive: bool = False
    active: bool = False
    max_lost: float | None = None
    max_urgency_changes: float | None = None

    def __post_init__(self) -> None:
        for name in ("max_nfr", "min_accuracy", "max_lost", "max_urgency_changes"):
            if (limit := getattr(self, name)) is not None and not 0 <= limit <= 1:
                raise InputError(f"{name} is a share, from 0 to 1.")

    def checks(self, target: str, figures: Figures, empty_suites: list[str]) -> list[GateCheck]:
        found = list(_models(target, figures))
        if self.active:
            found += [_answers(target, figures), _reads_the_image(target, figures["as_given"])]
            found += [GateCheck(target, suite, "failed", f"no case suits the suite {suite}") for suite in empty_suites]
        if self.min_accuracy is not None:
            found.append(_accuracy(target, figures["as_given"], self.min_accuracy))
        gated = {name: own for name, own in figures["conditions"].items() if is_gated(name)}
        if self.max_nfr is not None:
            found += _flip_rates(target, gated, self.max_nfr)
        if self.max_lost is not None:
            found += _lost_rates(target, gated, self.max_lost)
        if self.max_urgency_changes is not None:
            found += _urgency_rates(target, gated, self.max_urgency_changes)
        if "baseline" in figures:
            found.append(_regression(target, figures["baseline"]))
        if self.conclusive:
            return [GateCheck(c.target, c.name, "failed", c.message) if c.outcome == "unproven" else c for c in found]
        return found


def _models(target: str, figures: Figures) -> Iterator[GateCheck]:
    for name, sentence in figures["dead_models"].items():
        yield GateCheck(target, f"{name} is up", "failed", f"{target}: {sentence}")


def _answers(target: str, figures: Figures) -> GateCheck:
    name, count, crashes = "answers every call", figures["answers"], figures["crashes"]
    unusable = sum(figures["failures"].values()) - figures["outages"]
    if crashes:
        return GateCheck(
            target, name, "failed", f"{target}: crashed, hung or could not be run for {crashes} of {count} answers"
        )
    if unusable > count / 2:
        return GateCheck(
            target, name, "failed", f"{target}: {unusable} of its {count} replies were refusals, or could not be read"
        )
    return GateCheck(target, name, "passed", f"{target}: replied to all {count} questions")


def _reads_the_image(target: str, seen: Figures) -> GateCheck:
    def check(outcome: Any, message: str) -> GateCheck:
        return GateCheck(target, "reads the image", outcome, f"{target}: {message}")

    if not seen["n"]:
        return check("unproven", "these suites do not show whether it reads the image; add another, such as text")
    if not seen["accuracy"]:
        return check("failed", "no right answer to flip")
    if not seen["labels_vary"]:
        outcome = "failed" if seen["one_answer"] else "unproven"
        return check(
            outcome,
            "every case has the same label, so one answer whatever the image would pass; add cases with another",
        )
    if seen["one_answer"]:
        return check("failed", "it gives one answer whatever the image")
    if seen["images_swapped"] >= _ENOUGH_FOR_SWAPS and not seen["changed_by_swap"]:
        return check(
            "failed",
            f"it kept all {seen['images_swapped']} answers when given the image of a patient with another label",
        )
    scores = f"right on {seen['blind_accuracy']:.2f}, and on {seen['by_chance']:.2f} with its answers shuffled"
    if seen["chance_p"] < 0.05:
        return check("passed", f"its answers follow the image ({scores})")
    if seen["cases_judged"] >= _ENOUGH_FOR_CHANCE or seen["blind_accuracy"] < seen["by_chance"] + _CLEAR_LEAD:
        return check("failed", f"it has not been shown to do better than chance ({scores})")
    return check(
        "unproven",
        f"{seen['cases_judged']} cases are too few to show that it beats chance ({scores}); that needs about "
        f"{_ENOUGH_FOR_CHANCE}",
    )


def _accuracy(target: str, seen: Figures, limit: float) -> GateCheck:
    if not seen["n"]:
        return GateCheck(
            target, "accuracy", "failed", f"{target}: no suite measured its accuracy on the cases as given"
        )
    said = f"{target}: accuracy {seen['accuracy']:.3f}"
    if seen["accuracy"] < limit:
        return GateCheck(target, "accuracy", "failed", f"{said} is below the minimum of {limit:g}")
    if seen["interval"][0] < limit:
        needs = _needs(cases_needed(1 - limit, 1 - seen["accuracy"]))
        return GateCheck(
            target,
            "accuracy",
            "unproven",
            f"{said}, but the true figure could be {seen['interval'][0]:.2f}; to show {limit:g} {needs}",
        )
    return GateCheck(target, "accuracy", "passed", f"{said} is at least {limit:g}")


def _flip_rates(target: str, gated: Figures, limit: float) -> Iterator[GateCheck]:
    measured = {name: found for name, found in gated.items() if "nfr" in found}
    if not measured:
        yield GateCheck(target, "flips", "failed", f"{target}: no suite measured a flip rate")
    yield from _rates(target, _FLIPS, measured, limit)


def _lost_rates(target: str, gated: Figures, limit: float) -> Iterator[GateCheck]:
    measured = {name: f for name, f in gated.items() if f.get("answered_before") and not may_call_for_caution(name)}
    if not measured:
        why = "it gave no answer to lose, or caution may be right in every condition; add a suite such as distractors"
        yield GateCheck(target, _LOST.check, "failed", f"{target}: lost answers were not measured, since {why}")
    yield from _rates(target, _LOST, measured, limit)


def _urgency_rates(target: str, gated: Figures, limit: float) -> Iterator[GateCheck]:
    paired = {name: found for name, found in gated.items() if "cases" in found}
    if not paired:
        yield GateCheck(target, _URGENCY.check, "failed", f"{target}: no suite measured changes of urgency")
    if unknown := [name for name, found in paired.items() if not found["urgency_known"]]:
        where = f" under {', '.join(unknown)}" if len(unknown) < len(paired) else ""
        why = f"{target}: its urgency is not known{where}, so it cannot be held to a limit"
        yield GateCheck(target, _URGENCY.check, "failed", why)
    yield from _rates(target, _URGENCY, {name: found for name, found in paired.items() if name not in unknown}, limit)


def _rates(target: str, rate: _Rate, conditions: Figures, limit: float) -> Iterator[GateCheck]:
    shares = {name: found[rate.part] / found[rate.total] for name, found in conditions.items()}
    for name, found in conditions.items():
        said = f"{target} under {name}: {rate.label} {shares[name]:.3f} ({found[rate.part]} of {found[rate.total]})"
        if shares[name] > limit:
            yield GateCheck(target, f"{rate.check}: {name}", "failed", f"{said}, over the limit of {limit:g}")
        else:
            yield GateCheck(target, f"{rate.check}: {name}", "passed", said)
    within = [name for name, found in conditions.items() if limit < found[rate.interval][1]]
    if within and max(shares.values()) <= limit:
        worst = max((conditions[name] for name in within), key=lambda found: found[rate.interval][1])
        needs = _needs(cases_needed(limit, max(shares[name] for name in within)))
        yield GateCheck(
            target,
            "enough cases" if rate == _FLIPS else f"enough cases for {rate.check}",
            "unproven",
            f"{target}: with {worst['patients']} cases its true {rate.noun} could be as high as "
            f"{worst[rate.interval][1]:.2f}; to show that it is under {limit:g} {needs}",
        )


def _needs(count: int | None) -> str:
    return (
        f"needs at least {count} cases, each of a different patient"
        if count
        else "would take more cases than any run has"
    )


def _regression(target: str, baseline: Figures) -> GateCheck:
    name, changes = "no worse than the baseline", baseline["changes"]
    overall = changes[OVERALL]
    if not overall["pairs"]:
        return GateCheck(target, name, "failed", f"{target}: none of its answers could be paired with the baseline's")
    if regressed := [condition for condition, change in changes.items() if change["regressed"]]:
        change = changes[regressed[0]]
        others = f"; also under {', '.join(regressed[1:])}" if regressed[1:] else ""
        return GateCheck(
            target,
            name,
            "failed",
            f"{target}: a regression from the baseline under {regressed[0]}, from {change['before']:.3f} right to "
            f"{change['now']:.3f} ({change['worse']} patients worse, {change['better']} better, p = "
            f"{change['p']:.2g}){others}",
        )
    if sign_test(overall["patients"], 0) >= ALPHA:
        fewest = math.ceil(-math.log2(ALPHA))
        return GateCheck(
            target,
            name,
            "unproven",
            f"{target}: {overall['patients']} cases can show no regression; that needs at least {fewest}",
        )
    return GateCheck(
        target,
        name,
        "passed",
        f"{target}: no significant regression from the baseline ({overall['worse']} patients worse, "
        f"{overall['better']} better)",
    )
