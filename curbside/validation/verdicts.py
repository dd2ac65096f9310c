"""Whether a reader passes on one finding, fails, or needs more cases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from curbside.engine.reading import ScoredRead
from curbside.engine.rows import Row
from curbside.metrics import clinical
from curbside.stats.ranking import auroc_interval

Outcome = Literal["passes", "fails", "undecided"]
# The fewest patients with the finding, and without it, on which anything is concluded.
FEWEST = 10
MOST_DECLINED = 0.5
_MOST_FAULTS, _MOST_TIMES = 0.1, 200


@dataclass(frozen=True)
class Verdict:
    """`needed` is about how many more cases like these would settle it."""

    outcome: Outcome
    why: str
    needed: int | None = None


def taken(readings: Sequence[ScoredRead]) -> list[Row]:
    """The rows of the images that the reader took and read."""
    return [reading.row for reading in readings if reading.row.probabilities and not reading.declined]


def declined_share(readings: Sequence[ScoredRead]) -> float:
    return sum(reading.declined for reading in readings) / len(readings)


def patients(rows: Sequence[Row]) -> tuple[int, int]:
    """With the finding, and without it."""
    present, absent = ({row.group for row in rows if row.gold == [label]} for label in ("yes", "no"))
    return len(present), len(absent)


def judge(readings: Sequence[ScoredRead], ranking: dict[str, Any], mark: float) -> Verdict:
    """`ranking` is of the images that the reader took."""
    total, faults = len(readings), [reading.row.reason for reading in readings if reading.row.status == "failed"]
    if len(faults) > _MOST_FAULTS * total:
        return Verdict("undecided", f"{len(faults)} of {total} cases could not be read ({faults[0]})")
    if declined_share(readings) > MOST_DECLINED and total >= 2 * FEWEST:
        reasons = Counter(reading.row.reason for reading in readings if reading.declined)
        commonest = reasons.most_common(1)[0][0]
        return Verdict("fails", f"it declined {reasons.total()} of {total} images, mostly because {commonest}")
    present, absent = patients(taken(readings))
    if (fewer := min(present, absent)) < FEWEST:
        scarce, more = "with" if present < absent else "without", FEWEST - fewer
        why = f"it read {fewer} patients {scarce} the finding, and needs at least {more} more of them"
        return Verdict("undecided", why, round(total * more / fewer) if fewer else None)
    area, (low, high) = ranking["auroc"], ranking["auroc_interval"]
    measured = f"its AUROC is {area:.2f} ({low:.2f} to {high:.2f}) on {len(taken(readings))} cases"
    if low >= mark:
        return Verdict("passes", f"{measured}, and the interval starts at {mark:.2f} or above")
    if high < 0.5 or area < 1 - mark:  # with the labels turned round, it would not fail
        advice = "The labels look reversed: check which class or value means that the finding is present"
        return Verdict("undecided", f"{measured}, which is worse than guessing. {advice}")
    if area <= mark:
        return Verdict("fails", f"{measured}, and the interval must start at {mark:.2f}")
    # The interval narrows about as Newcombe's does, whichever of the two set its width.
    extra = auroc_interval(area, present, absent)[0] - low
    for times in (step / 10 for step in range(11, 10 * _MOST_TIMES)):
        if auroc_interval(area, round(present * times), round(absent * times))[0] - extra / times**0.5 >= mark:
            needed = round(total * (times - 1))
            why = f"{measured}; if that holds, about {needed:,} more cases like these would show a pass"
            return Verdict("undecided", why, needed)
    return Verdict("fails", f"{measured}, which is too near the mark of {mark:.2f} for any sample to show a pass")


def figures(
    readings: Sequence[ScoredRead], specificity: float = 0.9, seed: int = 0, bootstrap: bool = True
) -> dict[str, Any]:
    """A declined image counts as an abstention. It has no part in the AUROC, but one that counts it stands beside."""
    found = clinical.diagnostic([reading.row for reading in readings], specificity, seed, bootstrap)
    found |= {"auroc_with_declined": found["auroc"], "declined": declined_share(readings)}
    found["failed"] = sum(reading.row.status == "failed" for reading in readings)
    return found | clinical.ranking(taken(readings), specificity, seed, bootstrap) if found["declined"] else found
