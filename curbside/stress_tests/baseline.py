"""Comparing a run with an earlier one, question by question."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curbside.engine.arms import Arm
from curbside.engine.execution import CaseJob
from curbside.engine.rows import Row, grouped, normal
from curbside.engine.run_folder import FORMAT_VERSION, RunFolder
from curbside.engine.targets.versions import reader_version, versions_in
from curbside.errors import InputError
from curbside.metrics.inference import sign_test
from curbside.storage import check_format
from curbside.stress_tests.flips import held

OVERALL = "all conditions together"
# Half of a 5% chance of a false alarm goes to the whole run, and the other half is shared among its conditions.
ALPHA = 0.025
# With the image swapped or gone, a lower score is no regression.
NOT_COMPARED = ("image-swapped", "text-only")


class Baseline:
    """It is read and checked before the new run starts, which may be in the same folder."""

    def __init__(self, path: Path, jobs: Sequence[CaseJob], seed: int) -> None:
        folder = RunFolder(path.parent if path.is_file() else path)
        try:
            about = folder.about()
            check_format(folder.path, about["format_version"], FORMAT_VERSION)
        except (OSError, KeyError, json.JSONDecodeError):
            raise InputError(f"--baseline {path}: is not the folder of a run.") from None
        if about["kind"] != "stress" or not folder.finished:
            raise InputError(f"--baseline {path}: is not a finished stress run.")
        if about["settings"]["seed"] != seed:
            raise InputError(f"--baseline {path}: was drawn with --seed {about['settings']['seed']}. Use the same.")
        by_arm = grouped([row for record in folder.records() for row in record.answers], lambda row: row.arm)
        arms = {arm.name: arm for job in jobs for arm, _ in job.tasks}
        names = list(arms)
        if len(names) == len(by_arm) == 1:  # the agent may have another name or address by now
            by_arm = {names[0]: next(iter(by_arm.values()))}
        if missing := [name for name in names if name not in by_arm]:
            raise InputError(f"--baseline {path}: has no target {missing[0]}. It has: {', '.join(by_arm)}.")
        self._warnings = {name: _reader_warnings(arms[name], about) for name in names}
        self._rows = {name: {(row.condition, *row.key): row for row in by_arm[name]} for name in names}
        planned = {(variant.condition, variant.case.id) for job in jobs for _, variant in job.tasks}
        if not all(any(key[:2] in planned for key in rows) for rows in self._rows.values()):
            raise InputError(f"--baseline {path}: shares no case and suite with this run.")

    def compare(self, arm: str, rows: Sequence[Row]) -> dict[str, Any]:
        compared = [row for row in rows if row.condition not in NOT_COMPARED]
        paired = [
            (old, row)
            for row in compared
            if (old := self._rows[arm].get((row.condition, *row.key))) and _alike(old, row)
        ]
        conditions = {
            name: change_in([pair for pair in paired if pair[1].condition == name])
            for name in dict.fromkeys(row.condition for _, row in paired)
        }
        found = {OVERALL: change_in(paired)} | conditions
        for name, change in found.items():
            change["regressed"] = change["p"] < (ALPHA if name == OVERALL else ALPHA / len(conditions))
        return {
            "unpaired": len(compared) - len(paired),
            "changes": found,
            "version": versions_in(self._rows[arm].values()),
            "warnings": self._warnings[arm],
        }


def _reader_warnings(arm: Arm, about: dict[str, Any]) -> list[str]:
    """A change in how replies are read can look like a change in the agent."""
    if arm.kind not in ("own", "free-text"):
        return []
    then, now = about.get("versions", {}).get("reply_reader"), reader_version()
    was, own = about["settings"].get("replies_read_by", []), arm.parser or arm.judge
    if arm.kind == "own" and was != [own] * bool(own):
        how = f"were read by {', '.join(was) or 'the rules'}, and this run's by {own or 'the rules'}"
    elif then != now:
        how = f"were read by version {then or '(not recorded)'} of the reader of prose, and this run's by {now}"
    else:
        return []
    return [f"The baseline's replies {how}. A difference may be the reader's, so make the baseline again."]


def _alike(old: Row, new: Row) -> bool:
    return old.question == new.question and normal(old.gold) == normal(new.gold) and not (old.outages or new.outages)


def change_in(paired: list[tuple[Row, Row]]) -> dict[str, Any]:
    """One patient's answers are not independent, so each patient counts once, as worse, better or neither."""
    net: Counter[str] = Counter()
    for old, new in paired:
        net[new.group] += held(new) - held(old)
    worse, better = sum(change < 0 for change in net.values()), sum(change > 0 for change in net.values())
    return {
        "pairs": len(paired),
        "patients": len(net),
        "before": sum(held(old) for old, _ in paired) / len(paired) if paired else None,
        "now": sum(held(new) for _, new in paired) / len(paired) if paired else None,
        "worse": worse,
        "better": better,
        "p": sign_test(worse, better),
    }
