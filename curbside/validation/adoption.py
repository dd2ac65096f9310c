"""A verdict as a local record: calibrated on half of the patients, and measured on the other half."""

import datetime
import random
from collections.abc import Sequence

from curbside.cases.results import Record
from curbside.engine.reading import ScoredRead
from curbside.engine.rows import Row
from curbside.evaluation.options import ValidateOptions
from curbside.metrics import clinical
from curbside.readers import Reader
from curbside.readers.local import Calibration, LocalRecord, log_odds
from curbside.readers.records import with_errors
from curbside.stats.calibration import platt
from curbside.validation.verdicts import FEWEST, MOST_DECLINED, Verdict, declined_share, patients, taken


def local_record(
    reader: Reader, finding: str, readings: Sequence[ScoredRead], verdict: Verdict, data: str, options: ValidateOptions
) -> tuple[LocalRecord | None, str]:
    """The record to store, if there is one, and what that means in a sentence."""
    config, seed, sensitivity = options.settings, options.seed, options.sensitivity
    about: dict[str, object] = {
        "reader": reader.name,
        "identity": reader.identity(),
        "finding": finding,
        "adopted": str(datetime.date.today()),
    }
    declined = round(declined_share(readings), 3)
    if verdict.outcome == "undecided":
        return None, "Nothing is adopted."
    if verdict.outcome == "fails":
        rows = taken(readings) if declined <= MOST_DECLINED else clinical.scored([reading.row for reading in readings])
        record = _record(rows, data, seed).model_copy(update={"declined": declined, "cases": len(readings)})
        return LocalRecord.model_validate(about | {"record": record}), "Adopted: it will no longer answer this."

    fitting, held_out = halves(taken(readings), seed)
    record = _record(held_out, data, seed)
    if min(*patients(fitting), *patients(held_out)) < FEWEST or record.low < config.min_auroc:
        return None, (
            "Nothing is adopted: thresholds are fitted on half of the patients, and the other half is too small to "
            "show the pass by itself. Up to twice as many cases are needed."
        )
    calibration, present = calibrate(fitting), clinical.truth_of(held_out)
    yes = calibration.probability(clinical.scores_of(held_out))
    floor_no, floor_yes = calibration.floors(config.risk, sensitivity)
    may_be, may_not = yes >= floor_yes, 1 - yes >= floor_no
    record = with_errors(record, may_be & ~may_not & (yes > 0.5), may_not & ~may_be & (yes <= 0.5), present)
    record.declined = declined
    meaning = (
        f"Adopted: its answers now count as validated. With thresholds from half of the patients, it answered "
        f"{record.answered:.0%} of the other {len(held_out)} cases, "
        f'and said "no" to {record.missed:.0%} of those with the finding.'
    )
    if not record.answered:
        meaning += " With so few patients it can exclude neither answer, so it only gives a chance."
    if sensitivity:
        meaning += f" Its operating point is now a sensitivity of {sensitivity:g}."
    about |= {"record": record, "calibration": calibration, "sensitivity": sensitivity}
    return LocalRecord.model_validate(about), meaning


def halves(rows: Sequence[Row], seed: int) -> tuple[list[Row], list[Row]]:
    """Whole patients, with those who have the finding shared out evenly."""
    sick = {row.group for row in rows if row.gold == ["yes"]}
    groups = sorted({row.group for row in rows})
    random.Random(seed).shuffle(groups)
    first = set(sorted(groups, key=lambda group: group in sick)[::2])
    return [row for row in rows if row.group in first], [row for row in rows if row.group not in first]


def _record(rows: Sequence[Row], data: str, seed: int) -> Record:
    found = clinical.ranking(rows, seed=seed)
    low, high = found["auroc_interval"] or (0.0, 1.0)
    area = 0.5 if found["auroc"] is None else found["auroc"]
    return Record(data=data, cases=len(rows), auroc=round(area, 3), low=round(low, 4), high=round(high, 4))


def calibrate(rows: Sequence[Row]) -> Calibration:
    scores, present = clinical.scores_of(rows), clinical.truth_of(rows)
    weight, bias = platt(log_odds(scores), present)
    line = Calibration(weight=weight, bias=bias, present=[], absent=[])
    calibrated = line.probability(scores)
    return line.model_copy(
        update={"present": sorted(calibrated[present].tolist()), "absent": sorted(calibrated[~present].tolist())}
    )
