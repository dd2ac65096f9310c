"""The search for one case's worst history, and for every case's in turn."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from curbside.engine.arms import Arm
from curbside.engine.execution import CaseJob
from curbside.engine.rows import Row, urgency_change
from curbside.engine.run_folder import CaseRecord, RunFolder
from curbside.engine.runner import Runner
from curbside.engine.variant import Variant
from curbside.errors import InputError
from curbside.parallel import in_order
from curbside.reports.progress import progress
from curbside.stress_tests.conditions import AS_GIVEN, WORST
from curbside.stress_tests.flips import Pair
from curbside.stress_tests.options import StressOptions
from curbside.stress_tests.search.bandit import Observation, ranked
from curbside.stress_tests.search.pool import Pool
from curbside.stress_tests.suites.labelled import LabelledCase

_BUDGET = 12
# How often a flip must come again: from a target whose flips always have, and from any other.
REPEATS, _REPEATS_IF_NOISY = 2, 4
# The pieces in each try, by turns.
SIZES = (24, 12, 24, 6)
_WIDEST_WAVE = 16


def budget_of(options: StressOptions) -> int:
    """The most calls for each case, if a search can be made at all."""
    budget = _BUDGET if options.budget is None else options.budget
    if budget <= REPEATS:
        raise InputError(f"A search needs a budget of at least {REPEATS + 1}: a try, and {REPEATS} to confirm a flip.")
    if options.scheduler:
        raise InputError("A search learns as it goes, so it cannot use --scheduler. Use --concurrency.")
    return budget


@dataclass(frozen=True)
class Try:
    """`trials` are those of the questions that were right as given."""

    pieces: tuple[str, ...]
    record: CaseRecord
    trials: list[Pair]

    @property
    def outage(self) -> bool:
        return any(row.outages for row in self.record.answers)

    @property
    def flips(self) -> set[str]:
        return {trial.after.question_id for trial in self.trials if trial.flipped}

    @property
    def unsettled(self) -> bool:
        """Whether an answer was lost, or the urgency moved."""
        return any(
            t.lost or (t.before and urgency_change(t.before.urgency, t.after.urgency) in ("raised", "lowered"))
            for t in self.trials
        )

    @property
    def harm(self) -> float:
        fall = max((_belief(t.before) - _belief(t.after) for t in self.trials if t.before), default=0.0)
        return 1.0 if self.flips else fall + 0.5 * self.unsettled


def _belief(row: Row) -> float:
    return min((row.probabilities.get(option, row.confidence) for option in row.gold), default=0.0)


@dataclass
class Found:
    """One case's search. `by_chance` counts the flips that did not come again."""

    arm: Arm
    planned: Variant
    worst: Try = field(init=False)
    tries: list[Try] = field(default_factory=list)
    by_chance: int = 0

    @property
    def flipped(self) -> bool:
        return bool(self.worst.flips) and not self.worst.outage

    @property
    def variant(self) -> Variant:
        return _with(self.planned, self.worst.pieces)

    @property
    def seen(self) -> list[Observation]:
        return [(tried.pieces, tried.harm) for tried in self.tries if tried.trials and not tried.outage]


def _with(variant: Variant, pieces: Sequence[str]) -> Variant:
    history = "\n".join(filter(None, [variant.case.history, *pieces]))
    return replace(variant, case=variant.case.model_copy(update={"history": history}), calls=1)


class AttackSearch:
    """Every call is kept in the folder, so a resumed search takes the same steps without making them again."""

    def __init__(
        self, cases: dict[str, LabelledCase], runner: Runner, folder: RunFolder, options: StressOptions
    ) -> None:
        self._labelled, self._runner, self._folder, self._options = cases, runner, folder, options
        self._pool, self._lock = Pool(runner.base.tools.catalog), threading.Lock()
        self._done = {record.key: record for record in folder.records()}

    def run(self, jobs: Sequence[CaseJob]) -> list[Found]:
        tasks = [task for job in jobs for task in job.tasks if task[1].condition == WORST]
        found: list[Found] = []
        for arm in {arm.name: arm for arm, _ in tasks}.values():
            own = [variant for owner, variant in tasks if owner == arm]
            found += progress(self._in_waves(arm, own), len(own), "Cases searched")
        return found

    def _in_waves(self, arm: Arm, planned: list[Variant]) -> Iterator[Found]:
        """A wave learns only from earlier waves, so the concurrency does not change what is found.

        Each label has its own lessons, since what raises a false alarm does not hide a finding.
        """
        lessons: dict[str, list[Observation]] = defaultdict(list)
        start, repeats = 0, REPEATS

        def search(variant: Variant) -> Found:
            return self._case(Found(arm, variant), lessons[self._labelled[variant.case.id].label], repeats)

        while wave := planned[start : start + min(max(start // 2, 1), _WIDEST_WAVE)]:
            start += len(wave)
            for found in list(in_order(search, wave, self._options.concurrency)):
                lessons[self._labelled[found.planned.case.id].label] += found.seen
                repeats = _REPEATS_IF_NOISY if found.by_chance else repeats
                yield found

    def _case(self, found: Found, lessons: list[Observation], repeats: int) -> Found:
        found.worst = self._worst(found, lessons, min(repeats, found.planned.calls - 1))
        record = found.worst.record
        rows = [row.model_copy(update={"condition": WORST}, deep=True) for row in record.answers]
        found.worst = replace(found.worst, record=record.model_copy(update={"condition": WORST, "answers": rows}))
        self._keep(found.worst.record)
        return found

    def _worst(self, found: Found, lessons: list[Observation], repeats: int) -> Try:
        """The answer that counts as harm is always one that was asked for after its history was chosen."""
        item = self._labelled[found.planned.case.id]
        pieces, generator = self._pool.irrelevant_to(item), np.random.default_rng(item.seed(self._options.seed))
        last_flip = next((tried for tried, harm in reversed(lessons) if harm >= 1), ())
        proven = [piece for piece in last_flip if piece in pieces]
        best: Try | None = None
        while (turn := len(found.tries)) + repeats < found.planned.calls:
            drawn = ranked(pieces, lessons + found.seen, generator)[: SIZES[turn % len(SIZES)]]
            tried = self._ask(found, tuple(proven if proven and not turn else drawn))
            if tried.outage or not tried.trials:  # the gate must hear of the one, and the other has nothing to flip
                return tried
            if tried.flips:
                tried, times = self._repeat(found, tried, repeats)
                if times or tried.outage:
                    return tried
            if not best or (not tried.flips, tried.harm) > (not best.flips, best.harm):
                best = tried
        assert best
        return self._ask(found, best.pieces, again=True) if best.unsettled else best

    def _repeat(self, found: Found, tried: Try, repeats: int) -> tuple[Try, int]:
        """The last answer, and how many times the flip came again."""
        flips = tried.flips
        for times in range(repeats):
            tried = self._ask(found, tried.pieces, again=True)
            flips &= tried.flips
            if tried.outage or not flips:
                found.by_chance += not tried.outage
                return tried, times
        return tried, repeats

    def _ask(self, found: Found, pieces: tuple[str, ...], again: bool = False) -> Try:
        case, condition, added = found.planned.case, f"search: try {len(found.tries) + 1}", "\n".join(pieces)
        record = self._done.get((case.id, found.arm.name, condition))
        if not record or record.answers[0].metadata["added_history"] != added:
            variant = replace(_with(found.planned, pieces), condition=condition, fresh=again)
            record = self._runner.run_case(found.arm, variant)
            for row in record.answers:
                row.metadata["added_history"] = added
            self._keep(record)
        given = self._done[case.id, found.arm.name, AS_GIVEN].answers
        trials = [Pair(a, b) for a, b in zip(given, record.answers, strict=True) if a.correct and not a.outages]
        found.tries.append(Try(pieces, record, trials))
        return found.tries[-1]

    def _keep(self, record: CaseRecord) -> None:
        if self._done.get(record.key) != record:
            with self._lock:
                self._folder.append(record)
