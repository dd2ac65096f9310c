"""Deleting the checkpoints of unfinished consults."""

from contextlib import closing
from datetime import datetime

from langgraph.checkpoint.sqlite import SqliteSaver

from curbside.config import Config
from curbside.storage import connect, naming_damage


def drop_checkpoints(config: Config, case_id: str, before: datetime | None) -> int:
    path = config.home / "checkpoints.sqlite"
    with naming_damage(path), closing(connect(path)) as connection:
        saver = SqliteSaver(connection)
        threads = {
            saved.config["configurable"]["thread_id"]
            for only in ([{"case_id": case_id}, {"donor": case_id}] if case_id else [None])
            for saved in list(saver.list(None, filter=only))
            if not before or datetime.fromisoformat(saved.checkpoint["ts"]) < before
        }
        for thread in threads:
            saver.delete_thread(thread)
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(threads)
