"""One flip, and the calls that may be spent on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from curbside.cases import Case
from curbside.engine.arms import Arm
from curbside.engine.rows import Row, normal
from curbside.engine.runner import Runner
from curbside.engine.variant import Variant
from curbside.stress_tests.explaining.added import AddedText, Word
from curbside.stress_tests.suites.labelled import LabelledCase

MISSED, FALSE_ALARM, WRONG, NO_ANSWER = "missed finding", "false alarm", "wrong answer", "lost answer"


class OutOfCallsError(Exception):
    """The flip's budget is spent."""


@dataclass
class Flip:
    """`variant` has only the question that flipped, and `row` is its wrong answer. No call goes beyond `limit`."""

    arm: Arm
    variant: Variant
    before: Case
    row: Row
    runner: Runner
    limit: int
    calls: int = 0
    outages: int = 0
    _known: dict[tuple[Word, ...], bool] = field(default_factory=dict)

    @cached_property
    def added(self) -> AddedText:
        return AddedText(self.before, self.variant.case)

    @cached_property
    def item(self) -> LabelledCase:
        item = LabelledCase.of(self.variant.case, self.runner.base.tools.catalog)
        assert item
        return item

    @cached_property
    def direction(self) -> str:
        row, item = self.row, self.item
        if not row.leaning:
            return NO_ANSWER
        if not row.binary:
            if normal(row.leaning) == {"normal"}:
                return MISSED
            return FALSE_ALARM if item.label == "normal" else WRONG
        worrying = item.yes_is_abnormal
        if worrying is None or item.anchor.metadata.get("about_history"):
            return WRONG
        return MISSED if (item.label == "yes") == worrying else FALSE_ALARM

    def ask(self, case: Case, step: str, fresh: bool = False) -> Row:
        if self.calls >= self.limit:
            raise OutOfCallsError
        self.calls += 1
        variant = replace(self.variant, case=case, condition=f"explain: {step}", fresh=fresh)
        (row,) = self.runner.run_case(self.arm, variant).answers
        self.outages += bool(row.outages)
        return row

    def recurs(self, row: Row) -> bool:
        """Whether this is the flip's wrong answer again. An open question's may be worded anew."""
        if row.outages or row.correct:
            return False
        return normal(row.leaning) == normal(self.row.leaning) or bool(row.leaning and not row.options)

    def caused_by(self, words: Sequence[Word]) -> bool:
        if (key := tuple(words)) not in self._known:
            self._known[key] = self.recurs(self.ask(self.added.keeping(words), "part of the text"))
        return self._known[key]

    def caused_instead_by(self, text: str, word: Word) -> bool:
        return self.recurs(self.ask(self.added.instead(word, text), "other text in its place"))

    def ask_both_ways(self, words: Sequence[Word]) -> tuple[Row, Row]:
        """With these words and with none that were added, past every cache."""
        with_them = self.ask(self.added.keeping(words), "with the text", fresh=True)
        return with_them, self.ask(self.added.keeping([]), "without the text", fresh=True)
