"""From a target's flips to their causes: each is asked again, shrunk, confirmed and named."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from curbside.engine.rows import Row
from curbside.parallel import in_order
from curbside.reports.progress import progress
from curbside.stress_tests.explaining.added import Word
from curbside.stress_tests.explaining.flip import Flip, OutOfCallsError
from curbside.stress_tests.explaining.kinds import LENGTH, TEXT, WORD, kind_of
from curbside.stress_tests.explaining.shrinking import Shrinking

# A round is clean if the answer is wrong with the text and right without it. An agent that ignores the text has at
# most one chance in four of that. Clean rounds must lead by so many, or by more once the agent has contradicted itself.
_LEAD, _LEAD_IF_NOISY = 4, 7
_FOR_NAMING = 5


class NoCause(StrEnum):
    """Why a flip that was tried has no cause."""

    CHANCE = "chance"
    WRONG_WITHOUT = "wrong_without"
    OUTAGE = "outage"
    OUT_OF_CALLS = "out_of_calls"


@dataclass
class Shrunk:
    """A confirmed flip. `wrong` and `right` are the answers with the `words` and without them."""

    flip: Flip
    words: list[Word]
    kind: str
    finished: bool
    wrong: Row
    right: Row

    @property
    def plain(self) -> tuple[str, ...]:
        return tuple(word.plain for word in self.words)

    @property
    def cause(self) -> tuple[str, tuple[str, ...], str]:
        return self.kind, self.plain if self.kind in (WORD, TEXT) else (), self.flip.direction


def explain(flips: Sequence[Flip], concurrency: int) -> list[Shrunk | NoCause]:
    """For each flip of one target, its cause or the reason why it has none."""
    doubts = list(progress(in_order(_doubt, flips, concurrency), len(flips), "Flips asked again"))
    noisy, found = NoCause.CHANCE in doubts, list[Shrunk]()

    def work(flip: Flip) -> Shrunk | NoCause:
        known = Counter(s.plain for s in list(found) if s.flip.direction == flip.direction and s.kind != LENGTH)
        outcome = _shrunk(flip, [words for words, _ in known.most_common()], noisy)
        if isinstance(outcome, Shrunk):
            found.append(outcome)
        return outcome

    recurring = [flip for flip, doubt in zip(flips, doubts, strict=True) if not doubt]
    return [*filter(None, doubts), *progress(in_order(work, recurring, concurrency), len(recurring), "Flips shrunk")]


def _doubt(flip: Flip) -> NoCause | None:
    try:
        wrong, right = flip.ask_both_ways(flip.added.words)
    except OutOfCallsError:
        return NoCause.OUT_OF_CALLS
    if flip.outages:
        return NoCause.OUTAGE
    if not flip.recurs(wrong):
        return NoCause.CHANCE
    if right.correct:
        return None
    bare = flip.added.keeping([])
    as_before = (bare.history.split(), bare.priors) == (flip.before.history.split(), flip.before.priors)
    return NoCause.CHANCE if as_before else NoCause.WRONG_WITHOUT


def _shrunk(flip: Flip, known: list[tuple[str, ...]], noisy: bool) -> Shrunk | NoCause:
    budget, needed, lead = flip.limit, _LEAD_IF_NOISY if noisy else _LEAD, 0
    flip.limit -= 2 * needed + _FOR_NAMING
    least = Shrinking(flip, known)
    flip.limit = budget
    try:
        while lead < needed:
            wrong, right = flip.ask_both_ways(least.words)
            if flip.recurs(wrong) and right.correct and not right.outages:
                lead += 1
            elif lead:
                lead, needed = lead - 1, _LEAD_IF_NOISY
            else:
                return NoCause.OUTAGE if wrong.outages or right.outages else NoCause.CHANCE
    except OutOfCallsError:
        return NoCause.OUT_OF_CALLS
    kind = LENGTH if least.by_length else kind_of(flip, least.words)
    cut_short = not least.finished or flip.outages or (kind == TEXT and flip.calls == budget)
    return Shrunk(flip, least.words, kind, not cut_short, wrong, right)
