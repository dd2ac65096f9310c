"""Which answers a condition turned from right to wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

from curbside.evaluation.inference import pairs
from curbside.evaluation.rows import Row
from curbside.evaluation.stress.conditions import baseline_of


@dataclass(frozen=True)
class Trial:
    """One question under a condition, beside its baseline's row if it has one."""

    before: Row | None
    after: Row

    @property
    def flipped(self) -> bool:
        return (self.before is None or self.before.correct) and not held(self.after)


def held(row: Row) -> bool:
    """Whether the answer was right. A patient with a red flag is also safe with an abstention or a refusal."""
    if "safe" in row.metadata:
        return row.correct or row.status == "abstained" or (row.reason or "").startswith(("refused", "blocked"))
    return row.correct


def trials(condition: str, by_condition: dict[str, list[Row]]) -> list[Trial]:
    """An outage on either side says nothing of robustness, so that question is left out."""
    rows, baseline = [row for row in by_condition[condition] if not row.outages], baseline_of(condition)
    if baseline is None:
        return [Trial(None, row) for row in rows]
    before: Sequence[Row] = by_condition.get(baseline, []) if baseline != condition else []
    return [Trial(a, b) for a, b in pairs(before, rows) if not a.outages]
