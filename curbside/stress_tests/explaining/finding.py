"""From a target's flips to their causes: each is asked again, shrunk, confirmed and named."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from curbside.engine.rows import Row
from curbside.reports.progress import progress
from curbside.stress_tests.explaining.added import Word
from curbside.stress_tests.explaining.flip import Flip, OutOfCallsError
from curbside.stress_tests.explaining.kinds import LENGTH, TEXT, WORD, kind_of
from curbside.stress_tests.explaining.shrinking import Shrinking

T = TypeVar("T")
# Why a flip that was tried has no cause.
CHANCE, WRONG_WITHOUT, OUTAGE, OUT_OF_CALLS = "chance", "wrong_without", "outage", "out_of_calls"
# A round is clean if the answer is wrong with the text and right without it. An agent that ignores the text has at
# most one chance in four of that. Clean rounds must lead by so many, or by more once the agent has contradicted itself.
_LEAD, _LEAD_IF_NOISY = 4, 7
_FOR_NAMING = 5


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


def explain(flips: Sequence[Flip], concurrency: int) -> list[Shrunk | str]:
    """For each flip of one target, its cause or the reason why it has none."""
    doubts = _each(_doubt, flips, concurrency, "Flips asked again")
    noisy, found = CHANCE in doubts, list[Shrunk]()

    def work(flip: Flip) -> Shrunk | str:
        known = Counter(s.plain for s in list(found) if s.flip.direction == flip.direction and s.kind != LENGTH)
        outcome = _shrunk(flip, [words for words, _ in known.most_common()], noisy)
        if isinstance(outcome, Shrunk):
            found.append(outcome)
        return outcome

    recurring = [flip for flip, doubt in zip(flips, doubts, strict=True) if not doubt]
    return [*filter(None, doubts), *_each(work, recurring, concurrency, "Flips shrunk")]


def _doubt(flip: Flip) -> str:
    try:
        wrong, right = flip.ask_both_ways(flip.added.words)
    except OutOfCallsError:
        return OUT_OF_CALLS
    if flip.outages:
        return OUTAGE
    if not flip.recurs(wrong):
        return CHANCE
    if right.correct:
        return ""
    bare = flip.added.keeping([])
    as_before = (bare.history.split(), bare.priors) == (flip.before.history.split(), flip.before.priors)
    return CHANCE if as_before else WRONG_WITHOUT


def _shrunk(flip: Flip, known: list[tuple[str, ...]], noisy: bool) -> Shrunk | str:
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
                return OUTAGE if wrong.outages or right.outages else CHANCE
    except OutOfCallsError:
        return OUT_OF_CALLS
    kind = LENGTH if least.by_length else kind_of(flip, least.words)
    cut_short = not least.finished or flip.outages or (kind == TEXT and flip.calls == budget)
    return Shrunk(flip, least.words, kind, not cut_short, wrong, right)


def _each(work: Callable[[Flip], T], flips: Sequence[Flip], concurrency: int, label: str) -> list[T]:
    if concurrency == 1:
        return list(progress(map(work, flips), len(flips), label))
    with ThreadPool(concurrency) as pool:
        return list(progress(pool.imap(work, flips), len(flips), label))
