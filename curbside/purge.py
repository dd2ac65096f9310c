"""Deleting a patient's data from every store in the home."""

import json
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path

from curbside.cases.image_store import ImageOwners, ImageStore
from curbside.config import Config
from curbside.errors import DamagedStore
from curbside.graph.checkpoints import drop_checkpoints
from curbside.knowledge_base.atlas import Atlas
from curbside.models.cache import Cache
from curbside.storage import connect, delete_database, naming_damage
from curbside.tracing import Filter, TraceStore
from curbside.tracing.jobs import JobStore
from curbside.tracing.reviews import Reviews
from curbside.tracing.rows import RowStore
from curbside.tracing.store import images_in


def purge(config: Config, case_id: str = "", before: datetime | None = None) -> dict[str, int]:
    """Delete what belongs to a case, or is older than `before`, or both; with neither, everything.

    The traces go last, so a purge that is interrupted can be run again.
    """
    everything = not case_id and not before
    if everything:
        _delete_damaged(config.home)
        for folder in ("stressed", "uploads"):
            shutil.rmtree(config.home / folder, ignore_errors=True)
    traces, images, atlas = TraceStore(config.home), ImageStore(config.home), Atlas(config.home)
    jobs, rows = JobStore(config.home), RowStore(config.home)
    stamp = before.strftime("%Y-%m-%dT%H:%M:%S.%f") if before else ""
    cutoff = before.timestamp() if before else None
    ids = [summary.trace_id for summary in traces.recent(-1, Filter(case_id=case_id, before=stamp))]
    if case_id:
        ids += [name for name in _lent_to(traces, case_id, stamp) if name not in ids]

    rows.delete(case_id, cutoff)
    brought = ImageOwners(config.home).forget(case_id, cutoff) | images_in(jobs.delete(case_id, cutoff, ids))
    if not case_id:  # such as those of a case that was refused before it ran
        brought |= {file.stem for file in images.folder.glob("*.png") if not cutoff or file.stat().st_mtime < cutoff}
    own = traces.images_only_in(ids) | (brought - traces.images())
    if removed := atlas.remove(case_id=case_id, before=cutoff):
        traces.forget_look_alikes(removed)
    own |= removed
    own -= atlas.images()  # a look-alike that this case was shown is still another patient's
    own -= images_in(jobs.inputs() + rows.inputs())
    files = [images.path(image) for image in own if images.path(image).exists()]

    threads = drop_checkpoints(config, case_id, before)
    if everything:
        Cache(config.home).forget(None)
    elif ids or own:
        seen = {image for name in ids for image in images_in(json.dumps(traces.runs(name)))}
        Cache(config.home).forget(own | seen)
    for file in files:
        file.unlink()
    for name in ids:
        shutil.rmtree(config.home / "stressed" / name, ignore_errors=True)
    Reviews(config.home).delete(ids)
    traces.delete(ids)
    return {"traces": len(ids), "checkpoints": threads, "images": len(files)}


def _lent_to(traces: TraceStore, case_id: str, before: str) -> list[str]:
    """Other cases' traces into which a stress test put this one's text or images."""
    lent = traces.recent(-1, Filter(donor=case_id, before=before))
    # An earlier release did not note the donor, so any swap of such a run may hold them.
    for run in {summary.run for summary in traces.recent(-1, Filter(case_id=case_id, before=before))} - {""}:
        swaps = [summary for summary in traces.recent(-1, Filter(run=run)) if summary.condition.endswith("swapped")]
        lent += [] if any(summary.donor for summary in swaps) else swaps
    return [summary.trace_id for summary in lent]


def _delete_damaged(home: Path) -> None:
    for path in home.glob("*.sqlite"):
        try:
            with naming_damage(path), closing(connect(path)) as connection:
                sound = connection.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
        except DamagedStore:
            sound = False
        if not sound:
            delete_database(path)


def remove_collection(config: Config, name: str) -> int:
    """Drop one collection of the atlas. An image that was also consulted on stays with its trace."""
    gone, images = Atlas(config.home).remove(collection=name), ImageStore(config.home)
    traces = TraceStore(config.home)
    traces.forget_look_alikes(gone)
    unused = gone - traces.images()
    Cache(config.home).forget(unused)
    for image in unused:
        images.path(image).unlink(missing_ok=True)
    return len(gone)
