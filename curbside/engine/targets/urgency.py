"""The urgency that an agent gives, if it gives one."""

import re
from collections.abc import Mapping
from typing import Any

from curbside.engine.rows import gravest
from curbside.engine.targets.replies import URGENCY_LINE, as_plain
from curbside.text.choices import without_thoughts

# Where a record may keep the rest of itself: in a Curbside result, a chat completion, or a wrapper of the agent's own.
_INNER = ("impression", "result", "choices", "message", "content", "answer", "response", "output", "reply", "text")


def urgency_in(reply: Any) -> str | None:
    """A record's `urgency`, or a text's "Urgency: ...". A word that is not on the scale is kept, to be reported."""
    reply = as_plain(reply)
    if isinstance(reply, str):
        return gravest([_word(found[1]) for found in URGENCY_LINE.finditer(without_thoughts(reply))])
    if not isinstance(reply, Mapping):
        return None
    fields = {str(key).casefold(): value for key, value in reply.items()}
    if fields.get("urgency") not in (None, ""):
        return _word(getattr(fields["urgency"], "value", fields["urgency"]))
    if isinstance(fields.get("choices"), list):
        fields["choices"] = next(iter(fields["choices"]), None)
    return next(filter(None, (urgency_in(fields.get(key)) for key in _INNER)), None)


def _word(value: object) -> str:
    return re.sub(r"[*`\"']", "", str(value)).strip().casefold().removeprefix("needs ")[:40]
