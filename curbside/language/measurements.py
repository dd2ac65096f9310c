"""Signs that no one sentence holds: a size that has risen, or a weight that has fallen, between two measurements."""

import re
from collections.abc import Iterator, Sequence

_NUMBER = r"(?<![\d.])(\d{1,3}(?:\.\d+)?)"
# Not one side of "4 x 9 mm", nor a distance such as "2 cm below the ear".
_SIZE = re.compile(
    rf"(?<![x×–-])(?<![x×] )(?<!by ){_NUMBER} ?(mm|cm)\b"
    r"(?! ?(?:x|×|by|from|below|above|away|margins?|deep|thick|tall)\b)",
    re.I,
)
_WEIGHT = re.compile(rf"{_NUMBER} ?(kg|kilo|lb|pound|stone)s?\b", re.I)
_MM = {"mm": 1.0, "cm": 10.0}
_KG = {"kg": 1.0, "kilo": 1.0, "lb": 0.454, "pound": 0.454, "stone": 6.35}
_EARLIER = re.compile(r"\b(?:was|from|usual\w*|previous\w*|used to \w+|baseline)\b[^\d,;]{0,20}$", re.I)
# Less than these may be the error of a ruler or of scales.
_GROWN, _LOST = 1.25, 0.95


def trends(sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The name of each such sign, with the sentence that gives the later measurement."""
    sizes = [size for size in _in_time_order(_SIZE, _MM, sentences) if size[0] < 500]  # more is a height
    if len(sizes) > 1 and sizes[-1][0] >= _GROWN * sizes[0][0] > 0:
        yield "grows", sizes[-1][1]
    weights = [weight for weight in _in_time_order(_WEIGHT, _KG, sentences) if weight[0] > 30]  # less is a change
    if len(weights) > 1 and weights[-1][0] <= _LOST * weights[0][0]:
        yield "weight loss", weights[-1][1]


def _in_time_order(
    pattern: re.Pattern[str], units: dict[str, float], sentences: Sequence[str]
) -> list[tuple[float, str]]:
    """As they were written, except that in "71 kg, was 82 kg" the second came first."""
    earlier: list[tuple[float, str]] = []
    later: list[tuple[float, str]] = []
    for sentence in sentences:
        for match in pattern.finditer(sentence):
            before = sentence[max(0, match.start() - 40) : match.start()]
            measured = float(match[1]) * units[match[2].lower()], sentence
            (earlier if _EARLIER.search(before) else later).append(measured)
    return earlier + later
