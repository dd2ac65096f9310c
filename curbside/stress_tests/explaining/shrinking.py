"""The least of the added text that still causes a flip: reports, then sentences, then words."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from curbside.stress_tests.explaining.added import Word, reports, sentences, singly
from curbside.stress_tests.explaining.flip import Flip, OutOfCallsError
from curbside.stress_tests.explaining.kinds import is_length

_KNOWN_TRIED = 3


class Shrinking:
    """`words` has caused the flip at every moment, so a search that runs out of calls still has a result."""

    def __init__(self, flip: Flip, known: Sequence[Sequence[str]]) -> None:
        self.flip, self.words, self.by_length, self.finished = flip, flip.added.words, False, True
        try:
            self._shrink(known)
        except OutOfCallsError:
            self.finished = False

    def _shrink(self, known: Sequence[Sequence[str]]) -> None:
        # The sentence goes first: "mass" may flip the agent, and yet be innocent in "No mass is seen".
        for sentence, words in islice(self._places_of(known), _KNOWN_TRIED):
            if self._keep(sentence):
                self._keep(words)
                self._cut(singly(self.words))
                return
        self._cut(reports(self.words))
        if is_length(self.flip, self.words):
            self.by_length = True
            self._last_needed([], singly(self.words))
            return
        self._cut(sentences(self.words))
        self._cut(singly(self.words))

    def _places_of(self, known: Sequence[Sequence[str]]) -> Iterator[tuple[list[Word], list[Word]]]:
        """For each known cause, the first sentence that has its words in their order."""
        for cause in known:
            for sentence in sentences(self.words):
                left = iter(sentence)
                words = [word for wanted in cause for word in islice((w for w in left if w.plain == wanted), 1)]
                if len(words) == len(cause):
                    yield sentence, words
                    break

    def _keep(self, words: list[Word]) -> bool:
        caused = words == self.words or self.flip.caused_by(words)
        if caused and len(words) < len(self.words):
            self.words = words
        return caused

    def _cut(self, parts: list[list[Word]]) -> None:
        """Each part that is needed costs one binary search."""
        needed: list[Word] = []
        while parts and not (needed and self._keep(needed)):
            last = self._last_needed(needed, parts)
            needed, parts = parts[last] + needed, parts[:last]

    def _last_needed(self, needed: list[Word], parts: list[list[Word]]) -> int:
        return bisect_left(range(len(parts) - 1), True, key=lambda n: self._keep([*chain(*parts[: n + 1]), *needed]))
