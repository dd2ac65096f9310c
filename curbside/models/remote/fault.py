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
_TOO_MUCH_TO_WRITE = re.compile(
    r"max.?(?:completion|output)?.?tokens.{0,60}(?:too large|less than|range|maximum allowed)|range of max_tokens", re.I
)
_DELAY = re.compile(r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )((?:\d[\d.]* ?[hms]s?)+)", re.I)
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
# What no later call will mend. Some servers say so in words, under a status that is otherwise worth another try.
_LASTING_WORDS = {
    r"insufficient_quota|quota exceeded.*\blimit: 0\b": "The account has no credit or quota for it",
    r"FAILED_PRECONDITION": "The account or its region may not use it",
    r"image input is not supported|not a multimodal model|not support (?:image|vision)": "The model takes no images",
}
_LASTING_STATUSES = {
    (301, 302, 303, 307, 308): "A redirect is never followed, so name the server by its final address",
    (400, 405, 422): "It does not accept the request",
    (401, 403): "It is not authorised",
    (402,): "The account has no credit",
    (404, 410): "The model was not found, and may be retired",
}


@dataclass
class Fault(Exception):
    """A failed request. With no status, the server did not answer."""

    message: str
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def passing(self) -> bool:
        return self.status in (None, 408, 409, 429, 500, 502, 503, 504, 529) and not self.lasting

    @property
    def lasting(self) -> str | None:
        """Why later calls would fail too, if they would."""
        if self.too_long or self.spent_on_thinking:  # these are of one prompt
            return None
        causes = [cause for words, cause in _LASTING_WORDS.items() if re.search(words, self.message, re.I)]
        causes += [cause for statuses, cause in _LASTING_STATUSES.items() if self.status in statuses]
        return causes[0] if causes else None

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

    def longest_reply(self, asked: int) -> int | None:
        """If the model cannot write as many tokens as were `asked` for: the limit that it names, or else half."""
        if self.status not in (400, 422) or not _TOO_MUCH_TO_WRITE.search(self.message):
            return None
        named = map(int, re.findall(r"\b\d{4,}\b", self.message))
        return max((limit for limit in named if limit < asked), default=asked // 2)

    def wait(self, attempt: int) -> float:
        """The seconds that the server asks for, in its header or its words. Without either, they double each time."""
        header, said = self.headers.get("retry-after", ""), _DELAY.search(self.message)
        try:
            if said and not header:
                parts = re.findall(r"([\d.]+) ?(ms|[hms])", said[1].lower())
                return sum(float(number) * _SECONDS[unit] for number, unit in parts)
            if re.fullmatch(r"[\d.]+", header):
                return float(header)
            return max(0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
        except (ValueError, TypeError):
            return 0.5 * 2**attempt
