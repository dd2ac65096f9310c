"""What becomes of the rows that a run's folder already holds. Old answers of a user's agent never pass for new."""

from collections.abc import Sequence
from dataclasses import dataclass

from curbside.engine.arms import Arm
from curbside.engine.run_folder import RunFolder
from curbside.engine.targets.loading import code_of
from curbside.engine.targets.versions import kind_of, reader_version
from curbside.errors import InputError


@dataclass(frozen=True)
class OpenRun:
    """`notes` are all that the user must be told of earlier calls. The `caveats` among them bear on the figures."""

    folder: RunFolder
    notes: list[str]
    caveats: list[str]


def resume(folder: RunFolder, arms: Sequence[Arm], retry_failed: bool = False, restart: bool = False) -> OpenRun:
    """Leave in an open folder only the records that may stand."""
    names = [arm.subject for arm in arms if arm.kind == "own" and not arm.is_url]
    names += [arm.parser for arm in arms if arm.parser]
    code, before = {name: code_of(name) for name in names}, folder.about().get("code", {})
    changed = [name for name, then in before.items() if code.get(name) != then]
    live, records, notes = {arm.name for arm in arms if arm.live}, list(folder.records()), []
    retrying = retry_failed and any(record.failed for record in records)
    holds_live = any(record.arm in live for record in records)

    if records and restart:
        notes.append(f"Started again. The earlier run is kept in {folder.start_afresh(lambda record: False)}.")
    elif holds_live and folder.finished and (changed or not retrying):
        earlier = folder.start_afresh(lambda record: record.arm not in live)
        notes.append(f"{', '.join(sorted(live))} was asked afresh. The earlier run is kept in {earlier}.")
    elif holds_live and changed:
        raise InputError(
            f"{folder.path}: holds an unfinished run, and the code of {changed[0]} has changed since. "
            "Pass --restart to run it all again, or use another --out."
        )
    if retrying:
        folder.keep(lambda record: not record.failed)
    folder.note(code=code)
    caveats = _caveats(folder, arms, before)
    return OpenRun(folder, notes + caveats, caveats)


def _caveats(folder: RunFolder, arms: Sequence[Arm], earlier_code: dict[str, str | None]) -> list[str]:
    if not (kept := list(folder.records())):
        return []
    said = [f"Resumed: {len(kept)} calls were made earlier, and were not repeated. --restart repeats them."]
    rows = [row for record in kept for row in record.answers]
    unseen = {arm.name for arm in arms if arm.live and not earlier_code.get(arm.subject)} & {row.arm for row in rows}
    unseen |= {row.arm for row in rows if "model" in map(kind_of, row.target_version)}
    if unseen:
        said.append(f"Whether {', '.join(sorted(unseen))} has changed since then cannot be checked.")
    if any(arm.live for arm in arms) and folder.about().get("versions", {}).get("reply_reader") != reader_version():
        said.append("Resumed with another version of the reader of replies than the one that the run began with.")
    return said
