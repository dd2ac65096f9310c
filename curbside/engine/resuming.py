"""What becomes of the rows that a run's folder already holds. Old answers of a user's agent never pass for new."""

from collections.abc import Sequence

from curbside.engine.arms import Arm
from curbside.engine.run_folder import RunFolder
from curbside.engine.targets.loading import code_of
from curbside.engine.targets.url import is_url
from curbside.engine.targets.versions import reader_version
from curbside.errors import InputError


def resume(folder: RunFolder, arms: Sequence[Arm], retry_failed: bool = False, restart: bool = False) -> list[str]:
    """Leave in an open folder only the records that may stand. Gives what the user must be told of them."""
    names = [
        name for arm in arms if arm.kind == "own" for name in (arm.subject, arm.parser) if name and not is_url(name)
    ]
    code, before = {name: code_of(name) for name in names}, folder.about().get("code", {})
    changed = [name for name, then in before.items() if code.get(name) != then]
    live, records, notes = {arm.name for arm in arms if arm.live}, list(folder.records()), []
    retrying = retry_failed and any(row.failed for record in records for row in record.answers)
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
        folder.forget_failures()
    folder.note(code=code)

    if kept := list(folder.records()):
        notes.append(f"Resumed: {len(kept)} calls were made earlier, and were not repeated. --restart repeats them.")
        rows = [row for record in kept for row in record.answers]
        unseen = {arm.name for arm in arms if arm.live and not before.get(arm.subject)} & {row.arm for row in rows}
        unseen |= {row.arm for row in rows if any(part.startswith("model") for part in row.target_version)}
        if unseen:
            notes.append(f"Whether {', '.join(sorted(unseen))} has changed since then cannot be checked.")
        if live and folder.about().get("versions", {}).get("reply_reader") != reader_version():
            notes.append("Resumed with another version of the reader of replies than the one that the run began with.")
    return notes
