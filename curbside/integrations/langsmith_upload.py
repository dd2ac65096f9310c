"""Sending a trace to LangSmith. Only the `traces upload` command does this."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from langsmith import Client
from langsmith.utils import LangSmithError, LangSmithUserError

from curbside.errors import CurbsideError, InputError
from curbside.integrations.session import ServerSession
from curbside.tracing.runs import Run, time_of

_HOSTED = "https://api.smith.langchain.com"


class LangSmith:
    def __init__(self, allow_remote: bool) -> None:
        self.url = os.environ.get("LANGSMITH_ENDPOINT") or os.environ.get("LANGCHAIN_ENDPOINT") or _HOSTED
        usage = "Give LANGSMITH_ENDPOINT as http(s)://host[:port]/path, with its key in LANGSMITH_API_KEY."
        self._session = ServerSession(self.url, allow_remote, "The upload", usage)
        try:
            # Variables that are meant for live tracing would otherwise drop runs, or send them elsewhere.
            self._client = Client(
                self.url,
                session=self._session,
                auto_batch_tracing=False,
                omit_traced_runtime_info=True,
                tracing_mode="langsmith",
                tracing_sampling_rate=1,
            )
        except LangSmithUserError as error:
            raise InputError(f"LangSmith's settings cannot be used: {error}") from None

    def send(self, runs: Sequence[Run], project: str) -> None:
        """Runs that are already there are skipped, so an upload can be repeated."""
        for run in runs:
            if fault := self._post(run, project):
                old = datetime.now(UTC) - time_of(run["start_time"]) > timedelta(hours=24)
                age = " LangSmith also refuses runs over 24 hours old: consult again, or use `traces export`."
                raise CurbsideError(f"{self.url} {fault}. Check it and LANGSMITH_API_KEY.{age if old else ''}")

    def _post(self, run: Run, project: str) -> str:
        """What went wrong, if anything."""
        fields = {name: value for name, value in run.items() if value is not None and name != "status"}
        fields |= {name: time_of(fields[name]) for name in ("start_time", "end_time") if name in fields}
        self._session.last_reply = None
        with suppress(LangSmithError):  # the reply itself says more, and does not quote the run
            self._client.create_run(project_name=project, **{"inputs": {}, **fields})
        reply = self._session.last_reply
        return "" if reply is not None and reply.status_code == 409 else self._session.last_fault()
