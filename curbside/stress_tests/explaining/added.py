"""The text that a condition added to a case, as reports, sentences and words that can be taken out again."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from curbside.cases import Case
from curbside.text.sentences import split

HISTORY = -1
# The history or the number of a prior, and the name of the field.
Place = tuple[int, str]


@dataclass(frozen=True, order=True)
class Word:
    """The `report` is a prior, or a paragraph of the history. It and the `sentence` are spans of the place's text."""

    prior: int
    in_text: bool
    start: int
    text: str
    sentence: tuple[int, int]
    report: tuple[int, int]

    @property
    def place(self) -> Place:
        return self.prior, "text" if self.in_text else "title"

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def plain(self) -> str:
        return re.sub(r"^\W+|\W+$", "", self.text).casefold()


def reports(words: Sequence[Word]) -> list[list[Word]]:
    return _runs(words, lambda word: (word.prior, word.report))


def sentences(words: Sequence[Word]) -> list[list[Word]]:
    return _runs(words, lambda word: (word.place, word.sentence))


def singly(words: Sequence[Word]) -> list[list[Word]]:
    return [[word] for word in words]


def spelt(words: Sequence[Word]) -> str:
    return "\n".join(" ".join(word.text for word in sentence) for sentence in sentences(words))


def _runs(words: Sequence[Word], key: Callable[[Word], object]) -> list[list[Word]]:
    return [list(run) for _, run in groupby(words, key)]


class AddedText:
    """The `words` of `case` that `before` lacks."""

    def __init__(self, before: Case, case: Case) -> None:
        self.case = case
        own, old = case.history.find(before.history), {segment.text for segment in split(before.history)}
        self.words = [
            word
            for word in self._words((HISTORY, "text"))
            if not (own <= word.start < own + len(before.history) if own >= 0 else self.sentence(word) in old)
        ]
        for number, prior in enumerate(case.priors):
            if prior not in before.priors:
                self.words += [*self._words((number, "title")), *self._words((number, "text"))]

    def text(self, place: Place) -> str:
        return self.case.history if place[0] == HISTORY else getattr(self.case.priors[place[0]], place[1])

    def sentence(self, word: Word) -> str:
        return self.text(word.place)[slice(*word.sentence)]

    def keeping(self, kept: Sequence[Word]) -> Case:
        """The case with none of the added words but these. A prior that is left with nothing goes."""
        dropped, priors = sorted(set(self.words) - set(kept)), []
        for number, prior in enumerate(self.case.priors):
            title, text = (self._without((number, field), dropped) for field in ("title", "text"))
            if (title, text) == (prior.title, prior.text):
                priors.append(prior)
            elif title or text or prior.image:  # a case file's prior cannot have an empty text
                priors.append(prior.model_copy(update={"title": title, "text": text or " "}))
        return self.case.model_copy(update={"history": self._without((HISTORY, "text"), dropped), "priors": priors})

    def instead(self, word: Word, text: str) -> Case:
        """The case with `text` for all that was added, in the history or as a prior according to where `word` is."""
        case = self.keeping([])
        if word.prior == HISTORY:
            return case.model_copy(update={"history": f"{case.history}\n{text}".strip()})
        prior = self.case.priors[word.prior].model_copy(update={"title": "", "text": text, "image": None})
        return case.model_copy(update={"priors": [*case.priors, prior]})

    def marked(self, place: Place, kept: Sequence[Word]) -> list[tuple[str, bool]]:
        """A place's whole text in stretches, each with whether it is of the `kept` words."""
        text, stretches, at = self.text(place), list[tuple[str, bool]](), 0
        for word in (word for word in kept if word.place == place):
            if stretches and not text[at : word.start].strip():
                stretches[-1] = (stretches[-1][0] + text[at : word.end], True)
            else:
                stretches += [(text[at : word.start], False), (word.text, True)]
            at = word.end
        return [*stretches, (text[at:], False)]

    def _words(self, place: Place) -> Iterator[Word]:
        text = self.text(place)
        paragraphs = [match.span() for match in re.finditer(r"(?:.*\S.*\n?)+", text)] if place[0] == HISTORY else []
        spans = [(segment.start, segment.end) for segment in split(text)]
        for match in re.finditer(r"\S+", text):
            at = match.start()
            sentence = next((span for span in spans if at < span[1]), match.span())
            report = next((span for span in paragraphs if at < span[1]), (0, 0))
            yield Word(place[0], place[1] == "text", at, match[0], sentence, report)

    def _without(self, place: Place, dropped: Sequence[Word]) -> str:
        text, gone = self.text(place), {word.start for word in dropped if word.place == place}
        if not gone:
            return text
        left = re.sub(r"\S+[ \t]*", lambda match: "" if match.start() in gone else match[0], text)
        return re.sub(r"\n{3,}", "\n\n", left).strip()
