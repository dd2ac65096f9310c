"""Deleting the checkpoints of unfinished consults."""

from contextlib import closing
from datetime import datetime

from langgraph.checkpoint.sqlite import SqliteSaver

from curbside.config import Config
from curbside.storage import connect


def drop_checkpoints(config: Config, case_id: str, before: datetime | None) -> int:
    with closing(connect(config.home / "checkpoints.sqlite")) as connection:
        saver = SqliteSaver(connection)
        threads = {
            saved.config["configurable"]["thread_id"]
            for saved in saver.list(None, filter={"case_id": case_id} if case_id else None)
            if not before or datetime.fromisoformat(saved.checkpoint["ts"]) < before
        }
        for thread in threads:
            saver.delete_thread(thread)
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(threads)
