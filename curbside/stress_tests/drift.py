"""Whether a target changed during the run, or since the baseline, as far as that can be seen."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from curbside.engine.rows import Row, grouped
from curbside.engine.targets.versions import NOT_REPORTED, versions_in
from curbside.reports.document import Report
from curbside.stress_tests.gate import GateCheck
from curbside.stress_tests.verdict import verdict

Versions = dict[str, list[str]]


def add_drift(summary: dict[str, Any], document: Report, rows: list[Row]) -> None:
    """A gate fails on the answers of two versions, since its figures would be those of neither."""
    notes: list[str] = []
    warnings: list[str] = []
    unseen = []
    for name, own in grouped(rows, lambda row: row.arm).items():
        target = summary["targets"][name]
        now = target["version"] = versions_in(own)
        for part, values in ((part, values) for part, values in now.items() if len(values) > 1):
            said = f"{name} changed during the run: its {part} was {_listed(values)}"
            if part.startswith("fingerprint"):
                warnings.append(f"{said}. A service may have several at once, so that fails no gate.")
            elif summary["gated"]:
                check = GateCheck(name, f"one {part}", "failed", f"{said}; pass --restart to test one version")
                summary["checks"].append(asdict(check))
                summary["breaches"].append(check.message)
                summary["passed"] = False
                document.verdicts = verdict(summary)
            else:
                warnings.append(f"{said}.")
        if baseline := target.get("baseline"):
            notes += _since(name, baseline["version"], now)
            warnings += baseline["warnings"]
        if not now.keys() - {"code"} or [NOT_REPORTED] in now.values():
            unseen.append(name)
    if unseen and summary["gated"]:
        notes.append(
            f"Whether weights or a server have changed cannot be seen, with no version from {', '.join(unseen)}."
        )
    summary["notes"], summary["warnings"] = summary["notes"] + notes, list(dict.fromkeys(warnings))
    document.notes += notes
    document.warnings += summary["warnings"]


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
