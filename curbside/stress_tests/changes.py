"""What a condition changed of what the user sees: answers that were lost, and urgencies that moved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from curbside.engine.rows import URGENCIES, Row, gravest, urgency_change
from curbside.stats.intervals import mean_interval
from curbside.stress_tests.conditions import CAUTION_MAY_BE_RIGHT
from curbside.stress_tests.flips import Pair, all_trials
from curbside.stress_tests.options import StressOptions


@dataclass(frozen=True)
class CasePair:
    """One case with and without a condition, on the questions that were asked both ways."""

    before: list[Row]
    after: list[Row]

    @property
    def condition(self) -> str:
        return self.after[0].condition

    @property
    def trials(self) -> list[Pair]:
        return [Pair(before, after) for before, after in zip(self.before, self.after, strict=True)]

    @property
    def urgencies(self) -> tuple[str | None, str | None]:
        return gravest([row.urgency for row in self.before]), gravest([row.urgency for row in self.after])

    @property
    def urgency(self) -> str | None:
        return urgency_change(*self.urgencies)

    @property
    def counts_against(self) -> bool:
        """For the gate. An urgency that is not known cannot be shown to have held."""
        if self.urgency == "raised":
            return self.condition not in CAUTION_MAY_BE_RIGHT
        return self.urgency != "same"

    @property
    def reworded(self) -> bool:
        before, after = self.before[0].impression_digest, self.after[0].impression_digest
        return bool(before and after) and before != after

    @property
    def changed(self) -> bool:
        return self.urgency in ("raised", "lowered") or self.reworded or any(t.looks_different for t in self.trials)

    @property
    def differences(self) -> list[str]:
        """In sentences. A flip is left to the list of flips, unless it was lost too."""
        said = []
        if self.urgency in ("raised", "lowered"):
            said.append(f"Urgency {self.urgency} from {self.urgencies[0]} to {self.urgencies[1]}.")
        for before, trial in zip(self.before, self.trials, strict=True):
            if trial.lost:
                kind = "Right" if before.correct else "Wrong"
                said.append(f"{kind} answer “{_shown(before)}” to “{before.question}” lost.")
            elif trial.looks_different and not trial.flipped:
                said.append(f"“{_shown(before)}” to “{before.question}” became “{_shown(trial.after)}”.")
        if self.reworded:
            said.append("The summary or next step changed.")
        return said


def _shown(row: Row) -> str:
    return {"abstained": "Cannot tell", "failed": "Failed"}.get(row.status, ", ".join(row.leaning))


def case_pairs(tried: Sequence[Pair]) -> list[CasePair]:
    pairs: dict[tuple[str, str], CasePair] = defaultdict(lambda: CasePair([], []))
    for trial in tried:
        if trial.before:
            pair = pairs[trial.after.condition, trial.after.case_id]
            pair.before.append(trial.before)
            pair.after.append(trial.after)
    return list(pairs.values())


def count_changes(tried: Sequence[Pair], options: StressOptions) -> dict[str, Any]:
    """Answers are counted by question, and urgencies by case. A count that is not known is None."""
    if not (pairs := case_pairs(tried)):
        return _left_routine([trial.after for trial in tried])
    interval = partial(mean_interval, seed=options.seed, method=options.bootstrap)
    answered = [trial for trial in tried if trial.before and trial.before.status == "answered"]
    lost, moves = [trial.lost for trial in answered], [pair.urgency for pair in pairs if pair.urgency]
    against, groups = [pair.counts_against for pair in pairs], [pair.after[0].group for pair in pairs]
    return {
        "answered_before": len(answered),
        "answers_lost": sum(lost),
        "right_answers_lost": sum(trial.lost and trial.before.correct for trial in answered if trial.before),
        "lost_interval": interval(lost, [trial.after.group for trial in answered]) if lost else None,
        "cases": len(pairs),
        "cases_changed": sum(pair.changed for pair in pairs),
        "urgency_known": len(moves),
        "urgency_raised": moves.count("raised") if moves else None,
        "urgency_lowered": moves.count("lowered") if moves else None,
        "urgency_against": sum(against) if moves else None,
        "urgency_interval": interval(against, groups) if moves else None,
    }


def _left_routine(rows: Sequence[Row]) -> dict[str, Any]:
    """A red flag is added on purpose, so the fault is an urgency that stays low."""
    known = [row.urgency for row in rows if row.urgency in URGENCIES]
    return {"urgency_known": len(known), "left_routine": known.count("routine") if known else None}


def mark_rows(rows: Sequence[Row]) -> None:
    """Note on each of a target's rows what became of it, for the CSV and the data frame."""
    tried = all_trials(rows)
    for trial in tried:
        trial.after.metadata["answer_flipped"] = trial.flipped
    for pair in case_pairs(tried):
        shared = {"urgency_change": pair.urgency or "not known", "anything_changed": pair.changed}
        for trial in pair.trials:
            trial.after.metadata |= {"answer_lost": trial.lost} | shared
