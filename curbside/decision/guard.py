"""The guard's arithmetic. It is code, not a prompt, so it holds for every model.

A shift is a number for each option, added to its log-probability. In a multi-answer question each option is
its own yes or no, and the number is added to its log-odds.
"""

import math
from collections.abc import Iterable

from curbside.cases.results import Probabilities

_EPSILON = 1e-12


def _score(probability: float, multi: bool) -> float:
    return math.log(max(probability, _EPSILON)) - (math.log(max(1 - probability, _EPSILON)) if multi else 0)


def shift_between(before: Probabilities, after: Probabilities, multi: bool) -> Probabilities:
    return {option: _score(after[option], multi) - _score(before[option], multi) for option in before}


def total(shifts: Iterable[Probabilities]) -> Probabilities:
    summed: Probabilities = {}
    for shift in shifts:
        for option, amount in shift.items():
            summed[option] = summed.get(option, 0) + amount
    return summed


def apply(read: Probabilities, shift: Probabilities, multi: bool, cap: float = math.inf) -> Probabilities:
    """The read after a shift that is scaled to move no pair of options by more than `cap` in log-odds."""
    amounts = {option: shift.get(option, 0.0) for option in read}
    if not any(amounts.values()):
        return dict(read)
    if multi:
        moved = {option: _score(read[option], True) + max(-cap, min(cap, amounts[option])) for option in read}
        return {option: 0.5 + 0.5 * math.tanh(score / 2) for option, score in moved.items()}
    spread = max(amounts.values()) - min(amounts.values())
    scale = min(1.0, cap / spread) if spread else 0.0
    return normalise({option: _score(read[option], False) + scale * amounts[option] for option in read})


def normalise(scores: Probabilities) -> Probabilities:
    top = max(scores.values())
    weights = {option: math.exp(score - top) for option, score in scores.items()}
    whole = math.fsum(weights.values())
    return {option: weight / whole for option, weight in weights.items()}
