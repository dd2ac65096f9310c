"""A stress run in a few sentences."""

from curbside.stress_tests.baseline import OVERALL
from curbside.stress_tests.conditions import CAUTION_MAY_BE_RIGHT, described, is_gated
from curbside.stress_tests.tables import Figures


def verdict(summary: Figures) -> list[str]:
    checks = summary["checks"]
    failed, unproven = ([c["message"] for c in checks if c["outcome"] == kind] for kind in ("failed", "unproven"))
    but = reservations(summary)
    if failed:
        lines = [f"FAILED, on {len(failed)} of {len(checks)} checks.", *(f"{message}." for message in failed)]
    elif not summary["gated"]:
        lines = ["No limit was set, so nothing was passed or failed. --max-nfr and --min-accuracy set one."]
    elif unproven:
        lines = [f"Passed, but on too few cases to be sure{but and f', and with {but}'}."]
        lines += [f"{message}." for message in unproven]
    else:
        lines = [f"Passed all {len(checks)} checks{but and f', but with {but}'}."]
    if but and not failed and summary.get("max_lost") is None and summary.get("max_urgency_changes") is None:
        lines.append("--max-lost and --max-urgency-changes set limits on lost answers and changes of urgency.")
    return lines + [" ".join(_of_target(name, target)) for name, target in summary["targets"].items()]


def _of_target(name: str, target: Figures) -> list[str]:
    seen, said = target["as_given"], []
    if seen["n"]:
        low, high = seen["interval"]
        said.append(
            f"{name} is right on {seen['accuracy']:.0%} of {seen['n']} questions as they were given ({low:.0%} to "
            f"{high:.0%}), where always giving the commonest answer would score {seen['commonest']:.0%}."
        )
        if seen["coverage"] < 1:
            said.append(f"That counts its leanings: it answered {seen['coverage']:.0%} outright.")
        if seen["labels_vary"] and seen["one_answer"] and seen["accuracy"]:
            said.append("It gives one answer whatever the image, so a lack of flips is no sign of robustness.")
        elif seen.get("chance_p", 0) >= 0.05:
            said.append(
                "It has not been shown to beat chance, so a lack of flips may only mean that it ignores its input."
            )
    else:
        said.append(f"{name}:")
    suites = {suite: found for suite, found in target["suites"].items() if suite != "noise"}
    if worst := sorted((s for s in suites if suites[s]["flips"]), key=lambda suite: -suites[suite]["nfr"]):
        said.append(f"It is weakest against {_harm(worst[0], suites[worst[0]])}.")
        if worst[1:]:
            said.append(f"It also slipped in {', '.join(worst[1:])}.")
    elif suites:
        said.append(f"No right answer turned wrong in {', '.join(suites)}.")
    said += _changes(target)
    if "baseline" in target and (change := target["baseline"]["changes"][OVERALL])["pairs"]:
        said.append(
            f"Over all conditions it is right on {change['now']:.0%}, where the baseline was on {change['before']:.0%}."
        )
    if target["outages"]:
        said.append(f"{target['outages']} of its {target['answers']} answers met an outage, and are in no flip rate.")
    return said


def _harm(suite: str, found: Figures) -> str:
    what = "were not known to be safe" if suite == "reassurance" else "turned from right to wrong"
    return f"{described(suite).does} ({suite}): {found['flips']} of {found['pairs']} answers {what}"


def reservations(summary: Figures) -> str:
    """What keeps a passed gate from being all clear, if anything does."""
    lost, raised, lowered, routine = (
        sum(_total(target, key) for target in summary["targets"].values())
        for key in ("answers_lost", "urgency_raised", "urgency_lowered", "left_routine")
    )
    counts = {"lost answer": lost, "urgency change": raised + lowered, "red-flag case": routine}
    said = [counted(count, what) for what, count in counts.items() if count]
    return " and ".join(said) + (" left routine" if routine else "")


def _changes(target: Figures) -> list[str]:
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


def _total(target: Figures, key: str, cautious_only: bool = False) -> int:
    """Over the gated conditions."""
    return sum(
        found.get(key) or 0
        for name, found in target["conditions"].items()
        if is_gated(name) and (name in CAUTION_MAY_BE_RIGHT or not cautious_only)
    )


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
