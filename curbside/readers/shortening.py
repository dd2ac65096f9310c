"""Cutting a reasoner's material to fit its context."""

import json
from collections.abc import Iterator
from typing import Any

_SHORTEST = 400
# What the reasoner is to answer is never cut.
_WHOLE = ("questions", "options", "form")


def shortened(material: Any) -> Any | None:
    """A copy with its longest text or list cut to its later half, or None if nothing is left to cut."""
    copy = json.loads(json.dumps(material))
    places = list(_places(copy))
    if not places:
        return None
    parent, key = max(places, key=lambda place: len(json.dumps(place[0][place[1]])))
    parent[key] = parent[key][len(parent[key]) // 2 :]
    return copy


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container and key that holds something long enough to halve."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        can_be_halved = isinstance(child, str) or (isinstance(child, list) and len(child) > 1 and key not in _WHOLE)
        if can_be_halved and len(json.dumps(child)) > _SHORTEST:
            yield value, key
        yield from _places(child)
