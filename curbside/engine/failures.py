"""What went wrong in a run: replies that were no answer, outages, and models that were dead."""

from collections import Counter
from collections.abc import Sequence

from curbside.engine.rows import URGENCIES, Row, grouped

# In `Row.outages`, the name under which the arm itself stands, as against a model that it uses.
ITSELF = "it"


def failures(rows: Sequence[Row]) -> dict[str, int]:
    """Failures by kind."""
    return dict(Counter("errored" if row.outages else str(row.failure) for row in rows if row.failed))


def dead_models(rows: Sequence[Row]) -> dict[str, str]:
    """A sentence on each of an arm's models that had an outage, or that was seldom of use."""
    found = {}
    for name, count in Counter(name for row in rows for name in row.unheard).items():
        if count > len(rows) / 2:
            found[name] = f"{name} gave no usable reply for {count} of {len(rows)} answers"
    for name, count in Counter(name for row in rows for name in row.outages if name != ITSELF).items():
        found[name] = f"{name} was down for {count} of {len(rows)} answers"
    return found


def failure_warnings(rows: Sequence[Row]) -> list[str]:
    warnings = []
    for arm, own in grouped(rows, lambda row: row.arm).items():
        if failed := [row for row in own if row.status == "failed"]:
            kinds = ", ".join(f"{count} {kind}" for kind, count in failures(failed).items())
            warnings.append(
                f"{arm}: {len(failed)} failed and count as wrong ({kinds}). "
                f"The first, {failed[0].case_id}: {failed[0].reason}"
            )
        if odd := [row.urgency for row in own if row.urgency and row.urgency not in URGENCIES]:
            warnings.append(
                f"{arm}: the urgency of {len(odd)} answers, such as “{odd[0]}”, counts as not known. Give one of: "
                f"{', '.join(URGENCIES)}."
            )
        causes = {name: cause for row in own for name, cause in (row.unheard | row.outages).items()}
        warnings += [
            f"{arm}: {sentence}. The last cause: {causes[name]}" for name, sentence in dead_models(own).items()
        ]
    if any(row.outages for row in rows):
        warnings.append("Once the cause is put right, --retry-failed runs the cases with an outage again.")
    return warnings
