"""Whether a target changed during the run, or since the baseline, as far as that can be seen."""

from collections.abc import Iterator
from typing import Any

from curbside.engine.targets.versions import NOT_REPORTED, kind_of

Versions = dict[str, list[str]]


def changes(name: str, seen: Versions, fingerprints: bool = False) -> dict[str, str]:
    """A sentence on each part of its version that changed during the run: on the fingerprints, or on the others."""
    return {
        part: f"{name} changed during the run: its {part} was {_listed(values)}"
        for part, values in seen.items()
        if len(values) > 1 and (kind_of(part) == "fingerprint") == fingerprints
    }


def warnings(targets: dict[str, Any], gated: bool) -> list[str]:
    """In a gate, a change is a failed check instead."""
    said = []
    for name, target in targets.items():
        if not gated:
            said += [f"{change}." for change in changes(name, target["version"]).values()]
        for change in changes(name, target["version"], fingerprints=True).values():
            said.append(f"{change}. A service may have several at once, so that fails no gate.")
        said += target.get("baseline", {}).get("warnings", [])
    return list(dict.fromkeys(said))


def notes(targets: dict[str, Any], gated: bool) -> list[str]:
    said: list[str] = []
    unseen = []
    for name, target in targets.items():
        if "baseline" in target:
            said += _since(name, target["baseline"]["version"], target["version"])
        if target["version"].keys() <= {"code"} or [NOT_REPORTED] in target["version"].values():
            unseen.append(name)
    if unseen and gated:
        names = ", ".join(unseen)
        said.append(f"Whether weights or a server have changed cannot be seen, with no version from {names}.")
    return said


def _since(name: str, then: Versions, now: Versions) -> Iterator[str]:
    both = [part for part in now if part in then and [NOT_REPORTED] not in (now[part], then[part])]
    if changed := [part for part in both if then[part] != now[part]]:
        parts = (f"its {part} from {_listed(then[part])} to {_listed(now[part])}" for part in changed)
        yield f"Since the baseline, {name} has changed: {'; '.join(parts)}."
    elif both:
        yield f"Since the baseline, {name} has kept its {', '.join(both)}."
    if unknown := sorted(then.keys() ^ now.keys()):
        yield f"Whether {name} has kept its {', '.join(unknown)} cannot be told: only one of the runs records that."


def _listed(values: list[str]) -> str:
    return " and ".join(values) if len(values) <= 3 else f"{', '.join(values[:3])} and {len(values) - 3} more"
