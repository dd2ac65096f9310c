"""Sending a trace to LangSmith. Only the `traces upload` command calls this."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from langsmith import Client
from langsmith.utils import LangSmithAuthError, LangSmithConflictError, LangSmithConnectionError, LangSmithError

from curbside.errors import CurbsideError
from curbside.tracing.store import Run

_NOT_THE_AGE = (LangSmithAuthError, LangSmithConnectionError)


def _is_old(run: Run) -> bool:
    started = datetime.fromisoformat(run["start_time"])
    return datetime.now(UTC) - started.replace(tzinfo=started.tzinfo or UTC) > timedelta(hours=24)


def upload(runs: Sequence[Run], url: str, project: str) -> None:
    """Runs that are already there are skipped, so an upload can be repeated."""
    client = Client(api_url=url, auto_batch_tracing=False, omit_traced_runtime_info=True)
    client.session.max_redirects = 0
    for run in runs:
        fields = {
            name: value for name, value in run.items() if name not in ("status", "session_name") and value is not None
        }
        fields |= {name: datetime.fromisoformat(fields[name]) for name in ("start_time", "end_time") if name in fields}
        try:
            client.create_run(project_name=project, **{"inputs": {}, **fields})
        except LangSmithConflictError:
            continue
        except LangSmithError as error:
            if "24 hours" in str(error) or (_is_old(run) and not isinstance(error, _NOT_THE_AGE)):
                raise CurbsideError(
                    f"{url} did not take the trace: LangSmith refuses runs that are over 24 hours old. "
                    "Consult again, or use `traces export`."
                ) from None
            raise CurbsideError(
                f"{url} did not take the trace ({type(error).__name__}). Check it and LANGSMITH_API_KEY."
            ) from None
