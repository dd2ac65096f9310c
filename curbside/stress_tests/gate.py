"""The checks that a target must pass. Their messages hold counts and names, and no patient's text."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from curbside.stats.comparisons import sign_test
from curbside.stats.intervals import cases_needed
from curbside.stress_tests import drift
from curbside.stress_tests.baseline import ALPHA, OVERALL
from curbside.stress_tests.conditions import CAUTION_MAY_BE_RIGHT, is_gated
from curbside.stress_tests.options import StressOptions

# With this many cases, an agent that is right four times in five is all but sure to beat chance.
_ENOUGH_FOR_CHANCE = 40
# With fewer, it must lead chance by this much.
_CLEAR_LEAD = 0.2
_ENOUGH_FOR_SWAPS = 6
Figures = dict[str, Any]
# An outcome, and why. An `unproven` check saw nothing wrong, on too few cases to show that nothing is.
Judged = tuple[Literal["passed", "failed", "unproven"], str]
# Checks by name.
Checks = Iterator[tuple[str, Judged]]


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


def judge(targets: Figures, empty_suites: list[str], options: StressOptions) -> Figures:
    """The gate's part of the summary."""
    checks = []
    for target, figures in targets.items():
        for name, (outcome, message) in _checks(target, figures, empty_suites, options):
            outcome = "failed" if options.conclusive and outcome == "unproven" else outcome
            checks.append({"target": target, "name": name, "outcome": outcome, "message": message})
    breaches = [check["message"] for check in checks if check["outcome"] == "failed"]
    rates = [found["nfr"] for figures in targets.values() for found in _having("nfr", figures).values()]
    return {
        "worst_nfr": max(rates, default=None),
        **options.limits,
        "gated": options.gated,
        "passed": not breaches,
        "breaches": breaches,
        "checks": checks,
    }


def _checks(target: str, figures: Figures, empty_suites: list[str], options: StressOptions) -> Checks:
    def of_target(judged: Judged) -> Judged:
        return judged[0], f"{target}: {judged[1]}"

    for name, sentence in figures["dead_models"].items():
        yield f"{name} is up", ("failed", f"{target}: {sentence}")
    if not options.gated:
        return
    yield "answers every call", of_target(_answers(figures))
    yield "reads the image", of_target(_reads_the_image(figures["as_given"]))
    for suite in empty_suites:
        yield suite, ("failed", f"no case suits the suite {suite}")
    if options.min_accuracy is not None:
        yield "accuracy", of_target(_accuracy(figures["as_given"], options.min_accuracy))
    if options.max_nfr is not None:
        yield from _flip_rates(target, _having("nfr", figures), options.max_nfr)
    if options.max_lost is not None:
        yield from _lost_rates(target, _having("answered_before", figures), options.max_lost)
    if options.max_urgency_changes is not None:
        yield from _urgency_rates(target, _having("cases", figures), options.max_urgency_changes)
    if "baseline" in figures:
        yield "no worse than the baseline", of_target(_regression(figures["baseline"]["changes"]))
    # The figures of two versions would be those of neither.
    for part, change in drift.changes(target, figures["version"]).items():
        yield f"one {part}", ("failed", f"{change}; pass --restart to test one version")


def _having(key: str, figures: Figures) -> Figures:
    """The gated conditions for which this was measured."""
    return {name: found for name, found in figures["conditions"].items() if is_gated(name) and key in found}


def _answers(figures: Figures) -> Judged:
    count, unusable = figures["answers"], sum(figures["failures"].values()) - figures["outages"]
    if figures["crashes"]:
        return "failed", f"crashed, hung or could not be run for {figures['crashes']} of {count} answers"
    if unusable > count / 2:
        return "failed", f"{unusable} of its {count} replies were refusals, or could not be read"
    return "passed", f"replied to all {count} questions"


def _reads_the_image(seen: Figures) -> Judged:
    if not seen["n"]:
        return "unproven", "these suites do not show whether it reads the image; add another, such as text"
    if not seen["accuracy"]:
        return "failed", "no right answer to flip"
    if not seen["labels_vary"]:
        why = "every case has the same label, so one answer whatever the image would pass; add cases with another"
        return "failed" if seen["one_answer"] else "unproven", why
    if seen["one_answer"]:
        return "failed", "it gives one answer whatever the image"
    swaps, cases = seen["images_swapped"], seen["cases_judged"]
    if swaps >= _ENOUGH_FOR_SWAPS and not seen["changed_by_swap"]:
        return "failed", f"it kept all {swaps} answers when given the image of a patient with another label"
    scores = f"right on {seen['blind_accuracy']:.2f}, and on {seen['by_chance']:.2f} with its answers shuffled"
    if seen["chance_p"] < 0.05:
        return "passed", f"its answers follow the image ({scores})"
    if cases >= _ENOUGH_FOR_CHANCE or seen["blind_accuracy"] < seen["by_chance"] + _CLEAR_LEAD:
        return "failed", f"it has not been shown to do better than chance ({scores})"
    too_few = f"{cases} cases are too few to show that it beats chance ({scores})"
    return "unproven", f"{too_few}; that needs about {_ENOUGH_FOR_CHANCE}"


def _accuracy(seen: Figures, limit: float) -> Judged:
    if not seen["n"]:
        return "failed", "no suite measured its accuracy on the cases as given"
    said, low = f"accuracy {seen['accuracy']:.3f}", seen["interval"][0]
    if seen["accuracy"] < limit:
        return "failed", f"{said} is below the minimum of {limit:g}"
    if low < limit:
        needs = _needs(1 - limit, 1 - seen["accuracy"])
        return "unproven", f"{said}, but the true figure could be {low:.2f}; to show {limit:g} {needs}"
    return "passed", f"{said} is at least {limit:g}"


def _flip_rates(target: str, conditions: Figures, limit: float) -> Checks:
    if not conditions:
        yield _FLIPS.check, ("failed", f"{target}: no suite measured a flip rate")
    yield from _rates(target, _FLIPS, conditions, limit)


def _lost_rates(target: str, conditions: Figures, limit: float) -> Checks:
    measured = {name: f for name, f in conditions.items() if f["answered_before"] and name not in CAUTION_MAY_BE_RIGHT}
    if not measured:
        why = "it gave no answer to lose, or caution may be right in every condition; add a suite such as distractors"
        yield _LOST.check, ("failed", f"{target}: lost answers were not measured, since {why}")
    yield from _rates(target, _LOST, measured, limit)


def _urgency_rates(target: str, conditions: Figures, limit: float) -> Checks:
    if not conditions:
        yield _URGENCY.check, ("failed", f"{target}: no suite measured changes of urgency")
    known = {name: found for name, found in conditions.items() if found["urgency_known"]}
    if unknown := [name for name in conditions if name not in known]:
        where = f" under {', '.join(unknown)}" if known else ""
        yield _URGENCY.check, ("failed", f"{target}: its urgency is not known{where}, so it cannot be held to a limit")
    yield from _rates(target, _URGENCY, known, limit)


def _rates(target: str, rate: _Rate, conditions: Figures, limit: float) -> Checks:
    shares = {name: found[rate.part] / found[rate.total] for name, found in conditions.items()}
    for name, found in conditions.items():
        said = f"{target} under {name}: {rate.label} {shares[name]:.3f} ({found[rate.part]} of {found[rate.total]})"
        over = f"{said}, over the limit of {limit:g}"
        yield f"{rate.check}: {name}", ("failed", over) if shares[name] > limit else ("passed", said)
    highs = {name: found[rate.interval][1] for name, found in conditions.items() if found[rate.interval][1] > limit}
    if highs and max(shares.values()) <= limit:
        worst = max(highs, key=highs.__getitem__)
        why = (
            f"{target}: with {conditions[worst]['patients']} cases its true {rate.noun} could be as high as "
            f"{highs[worst]:.2f}; to show that it is under {limit:g} {_needs(limit, max(shares[n] for n in highs))}"
        )
        yield "enough cases" if rate == _FLIPS else f"enough cases for {rate.check}", ("unproven", why)


def _needs(limit: float, rate: float) -> str:
    if count := cases_needed(limit, rate):
        return f"needs at least {count} cases, each of a different patient"
    return "would take more cases than any run has"


def _regression(changes: Figures) -> Judged:
    overall = changes[OVERALL]
    if not overall["pairs"]:
        return "failed", "none of its answers could be paired with the baseline's"
    if regressed := [condition for condition, change in changes.items() if change["regressed"]]:
        change = changes[regressed[0]]
        others = f"; also under {', '.join(regressed[1:])}" if regressed[1:] else ""
        return "failed", (
            f"a regression from the baseline under {regressed[0]}, from {change['before']:.3f} right to "
            f"{change['now']:.3f} ({_counts(change)}, p = {change['p']:.2g}){others}"
        )
    if sign_test(overall["patients"], 0) >= ALPHA:
        fewest = math.ceil(-math.log2(ALPHA))
        return "unproven", f"{overall['patients']} cases can show no regression; that needs at least {fewest}"
    return "passed", f"no significant regression from the baseline ({_counts(overall)})"


def _counts(change: Figures) -> str:
    return f"{change['worse']} patients worse, {change['better']} better"
