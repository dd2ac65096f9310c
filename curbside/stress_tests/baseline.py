"""Comparing a run with an earlier one, question by question."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curbside.engine.arms import Arm
from curbside.engine.planning import Run
from curbside.engine.rows import Row, grouped, normal
from curbside.engine.run_folder import FORMAT_VERSION, RunFolder
from curbside.engine.targets.versions import reader_version, versions_in
from curbside.errors import InputError
from curbside.storage import check_format
from curbside.stress_tests.comparison import by_condition, change_in
from curbside.stress_tests.conditions import NOT_COMPARED
from curbside.stress_tests.flips import counterparts
from curbside.stress_tests.plan import Plan

OVERALL = "all conditions together"
# Half of a 5% chance of a false alarm goes to the whole run, and the other half is shared among its conditions.
ALPHA = 0.025


class Baseline:
    """It is read and checked before the new run starts, which may be in the same folder."""

    def __init__(self, given: Run | Path | str, plan: Plan, seed: int) -> None:
        path = Path((given.folder or "") if isinstance(given, Run) else given)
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
        names = [arm.name for arm in plan.arms]
        if len(names) == len(by_arm) == 1:  # the agent may have another name or address by now
            by_arm = {names[0]: next(iter(by_arm.values()))}
        if missing := [name for name in names if name not in by_arm]:
            raise InputError(f"--baseline {path}: has no target {missing[0]}. It has: {', '.join(by_arm)}.")
        self._rows, self._warnings = by_arm, {arm.name: _reader_warnings(arm, about) for arm in plan.arms}
        planned = {(variant.condition, variant.case.id) for variant in plan.variants}
        if not all(any((row.condition, row.case_id) in planned for row in by_arm[name]) for name in names):
            raise InputError(f"--baseline {path}: shares no case and suite with this run.")

    def compare(self, arm: str, rows: Sequence[Row]) -> dict[str, Any]:
        compared = [row for row in rows if row.condition not in NOT_COMPARED]
        paired = [(old, new) for old, new in counterparts(self._rows[arm], compared) if _alike(old, new)]
        conditions = {name: change_in(own) for name, own in by_condition(paired).items()}
        found = {OVERALL: change_in(paired)} | conditions
        for name, change in found.items():
            change["regressed"] = change["p"] < (ALPHA if name == OVERALL else ALPHA / len(conditions))
        return {
            "unpaired": len(compared) - len(paired),
            "changes": found,
            "version": versions_in(self._rows[arm]),
            "warnings": self._warnings[arm],
        }


def _reader_warnings(arm: Arm, about: dict[str, Any]) -> list[str]:
    """A change in how replies are read can look like a change in the agent."""
    if arm.kind not in ("own", "free-text"):
        return []
    then, now = about.get("versions", {}).get("reply_reader"), reader_version()
    was, own = about["settings"].get("replies_read_by", []), arm.parser or arm.judge
    if arm.kind == "own" and was != ([own] if own else []):
        how = f"were read by {', '.join(was) or 'the rules'}, and this run's by {own or 'the rules'}"
    elif then != now:
        how = f"were read by version {then or '(not recorded)'} of the reader of prose, and this run's by {now}"
    else:
        return []
    return [f"The baseline's replies {how}. A difference may be the reader's, so make the baseline again."]


def _alike(old: Row, new: Row) -> bool:
    return old.question == new.question and normal(old.gold) == normal(new.gold)
