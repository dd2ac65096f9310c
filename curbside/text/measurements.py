"""Warning signs in numbers, which a small model compares badly: vital signs, and a size or weight that has moved."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from curbside.cases.document import Segment
from curbside.text.layout import entries


class _Vital(NamedTuple):
    """A reading from `low` up to `high` is the sign. Only an `adult`'s limits hold for a pulse or a breathing rate."""

    label: str
    low: float
    high: float
    sign: str
    adult: bool = True


_OXYGEN, _PULSE = r"sp?[ao0]2|sat(?:uration)?s?|oxygen(?: levels?)?", r"hr|heart rate|pulse(?! ox)"
_BREATHS, _PRESSURE = r"rr|resp(?:s|irations|iratory rate| rate)?", r"s?bp|blood pressure|systolic"
_VITALS = [
    _Vital(_OXYGEN, 40, 88, "low oxygen", adult=False),
    _Vital(_PRESSURE, 40, 86, "shock"),
    _Vital(_PULSE, 135, 300, "dangerous vital signs"),
    _Vital(_PULSE, 20, 36, "dangerous vital signs"),
    _Vital(_BREATHS, 30, 80, "dangerous vital signs"),
    _Vital(_OXYGEN, 88, 92, "abnormal vital signs", adult=False),
    _Vital(_PULSE, 120, 135, "abnormal vital signs"),
    _Vital(_BREATHS, 25, 30, "abnormal vital signs"),
]
_GAP = r"(?:[ :=|\t()%.]|\b(?:is|was|of|at|only|now|just|about|down|up|dropped|fell|to|it|rate)\b){0,16}"
_READINGS = [
    re.compile(rf"\b(?:{vital.label}){_GAP}(\d{{2,3}})(?![\d–-]| ?(?:l\b|mg|mm(?! ?hg)|cm|h\b|hours?|% ?fio2))", re.I)
    for vital in _VITALS
]
# Not one side of "4 x 9 mm", nor a distance such as "2 cm below the ear".
_AMOUNT = re.compile(
    r"(?<![x×–\d.-])(?<![x×] )(?<!by )(\d{1,3}(?:\.\d+)?) ?(mm|cm|kg|kilo|lb|pound|stone)s?\b"
    r"(?! ?(?:x|×|by|from|below|above|away|margins?|deep|thick|tall)\b)",
    re.I,
)
_MM = {"mm": 1.0, "cm": 10.0}
_KG = {"kg": 1.0, "kilo": 1.0, "lb": 0.454, "pound": 0.454, "stone": 6.35}
_EARLIER = re.compile(r"\b(?:was|from|usual\w*|previous\w*|used to \w+|baseline)\b[^\d,;]{0,20}$", re.I)
_TIME = re.compile(r"\b(?:was|now|today|ago|last|from|usual\w*|previous\w*|baseline|(?:size|weight) in)\b", re.I)
# Less than these may be the error of a ruler or of scales.
_GROWN, _LOST = 1.25, 0.95


def vital_signs(sentence: str, child: bool) -> Iterator[tuple[str, int, int]]:
    """The name and the span of each sign."""
    columns = [(f"{sentence[e.start : e.end]} {e.value}", e.start, e.end) for e in entries(sentence) if e.value]
    for vital, pattern in zip(_VITALS, _READINGS, strict=True):
        readings = [(match, *match.span()) for match in pattern.finditer(sentence)] if not columns else []
        readings += [(match, start, end) for text, start, end in columns if (match := pattern.search(text))]
        for match, start, end in readings:
            if vital.low <= int(match[1]) < vital.high and not (child and vital.adult):
                yield vital.sign, start, end


def trends(segments: Sequence[Segment]) -> Iterator[tuple[str, Segment]]:
    """The name of each sign, with the segment that gives the later measurement."""
    timed = [segment for segment in segments if _TIME.search(segment.text)]
    sizes = [size for size in _in_time_order(_MM, timed) if size[0] < 500]  # more is a height
    if len(sizes) > 1 and sizes[-1][0] >= _GROWN * sizes[0][0] > 0:
        yield "grows", sizes[-1][1]
    weights = [weight for weight in _in_time_order(_KG, timed) if weight[0] > 30]  # less is a change
    if len(weights) > 1 and weights[-1][0] <= _LOST * weights[0][0]:
        yield "weight loss", weights[-1][1]


def _in_time_order(units: dict[str, float], segments: Sequence[Segment]) -> list[tuple[float, Segment]]:
    """As they were written, except that in "71 kg, was 82 kg" the second came first."""
    earlier: list[tuple[float, Segment]] = []
    later: list[tuple[float, Segment]] = []
    for segment in segments:
        for match in _AMOUNT.finditer(segment.text):
            if unit := units.get(match[2].lower()):
                before = segment.text[max(0, match.start() - 40) : match.start()]
                (earlier if _EARLIER.search(before) else later).append((float(match[1]) * unit, segment))
    return earlier + later
