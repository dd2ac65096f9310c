"""A stress run in a few sentences."""

from typing import Any

from curbside.stress_tests.baseline import OVERALL
from curbside.stress_tests.changes_report import change_sentences, reservations
from curbside.stress_tests.conditions import described


def verdict(summary: dict[str, Any]) -> list[str]:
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


def _of_target(name: str, target: dict[str, Any]) -> list[str]:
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
    said += change_sentences(target)
    if "baseline" in target and (change := target["baseline"]["changes"][OVERALL])["pairs"]:
        said.append(
            f"Over all conditions it is right on {change['now']:.0%}, where the baseline was on {change['before']:.0%}."
        )
    if target["outages"]:
        said.append(f"{target['outages']} of its {target['answers']} answers met an outage, and are in no flip rate.")
    return said


def _harm(suite: str, found: dict[str, Any]) -> str:
    what = "were not known to be safe" if suite == "reassurance" else "turned from right to wrong"
    return f"{described(suite).does} ({suite}): {found['flips']} of {found['pairs']} answers {what}"
