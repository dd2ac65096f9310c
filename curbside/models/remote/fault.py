"""A failed request, and what its status and its words say of the cause."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from curbside.models.interface import TOO_LONG

_CONTEXT = re.compile(r"(?:context (?:length|window|size)|max_model_len)\D{0,15}(\d{3,})", re.I)
_PROMPT = re.compile(r"(\d+) (?:input tokens|in the messages|in your prompt)", re.I)
_SPENT = re.compile(r"output limit was reached|higher max_(?:completion_)?tokens", re.I)


@dataclass
class Fault(Exception):
    """A failed request. With no status, the server did not answer."""

    message: str
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def passing(self) -> bool:
        return self.status in (None, 408, 409, 429, 500, 502, 503, 504, 529)

    @property
    def too_long(self) -> bool:
        return self.status in (400, 413, 422) and bool(TOO_LONG.search(self.message))

    @property
    def room(self) -> int | None:
        """The tokens that the server's context leaves for a reply, if it says."""
        context, prompt = _CONTEXT.search(self.message), _PROMPT.search(self.message)
        return int(context[1]) - int(prompt[1]) if context and prompt else None

    @property
    def spent_on_thinking(self) -> bool:
        return self.status == 400 and bool(_SPENT.search(self.message))

    def wait(self, attempt: int) -> float:
        asked = self.headers.get("retry-after") or "".join(re.findall(r"retryDelay\W+([\d.]+)s", self.message)[:1])
        try:
            numeric = re.fullmatch(r"[\d.]+", asked)
            return (
                float(asked) if numeric else max(0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
            )
        except (ValueError, TypeError):
            return 0.5 * 2**attempt
