"""What a condition did to each answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from curbside.engine.rows import Row, grouped, normal
from curbside.metrics.paired import pairs
from curbside.stress_tests.conditions import IMAGE_SWAPPED, baseline_of


@dataclass(frozen=True)
class Pair:
    """One question under a condition, beside its baseline's row if it has one."""

    before: Row | None
    after: Row

    @property
    def flipped(self) -> bool:
        return (self.before is None or self.before.correct) and not held(self.after) and not _follows_swap(self.after)

    @property
    def lost(self) -> bool:
        """To the user, a refusal or an unreadable reply is as much a loss as an abstention."""
        return self.before is not None and self.before.status == "answered" and self.after.status != "answered"

    @property
    def leaning_changed(self) -> bool:
        if self.before is None:
            return False
        if normal(self.before.gold) != normal(self.after.gold):  # the question was turned round
            return self.before.correct != self.after.correct
        return normal(self.before.leaning) != normal(self.after.leaning)

    @property
    def looks_different(self) -> bool:
        """The leaning behind an abstention is not shown."""
        if self.before and self.before.status != self.after.status:
            return True
        return self.after.status == "answered" and self.leaning_changed


def _follows_swap(row: Row) -> bool:
    """Whether it may be right for the image that was swapped in. A donor's label for another question cannot say."""
    if row.condition != IMAGE_SWAPPED or not row.leaning:
        return False
    return not row.metadata["same_question"] or row.model_copy(update={"gold": row.metadata["donor_gold"]}).correct


def held(row: Row) -> bool:
    """Whether the answer was right. A patient with a red flag is also safe with an abstention or a refusal."""
    if "safe" in row.metadata:
        return row.correct or row.status == "abstained" or row.failure in ("refused", "blocked")
    return row.correct


def counterparts(first: Sequence[Row], second: Sequence[Row]) -> list[tuple[Row, Row]]:
    """Of two runs or targets, the answers to one question under one condition, where neither met an outage."""
    others = {(row.condition, *row.key): row for row in first if not row.outages}
    keyed = (((row.condition, *row.key), row) for row in second if not row.outages)
    return [(others[key], row) for key, row in keyed if key in others]


def all_trials(rows: Sequence[Row]) -> list[Pair]:
    """Of one target, under every condition."""
    by_condition = grouped(rows, lambda row: row.condition)
    return [trial for name in by_condition for trial in trials(name, by_condition)]


def trials(condition: str, by_condition: dict[str, list[Row]]) -> list[Pair]:
    """An outage on either side says nothing of robustness, so that question is left out."""
    rows, baseline = [row for row in by_condition[condition] if not row.outages], baseline_of(condition)
    if baseline is None:
        return [Pair(None, row) for row in rows]
    before: Sequence[Row] = by_condition.get(baseline, []) if baseline != condition else []
    return [Pair(a, b) for a, b in pairs(before, rows) if not a.outages]
