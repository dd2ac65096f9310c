"""The measures of a diagnostic test. Abstentions are counted separately, and never as right or wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from curbside.engine.rows import Row
from curbside.reports.document import Table
from curbside.stats.intervals import share_interval
from curbside.stats.ranking import auroc, auroc_interval_by_patient, sensitivity_at

# The heading of each figure in a table.
RANKING = {"n": "cases", "present": "present", "auroc": "AUROC", "auroc_interval": "95% interval"}
RATES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}
_CONFUSION = {
    "true_positive": "present: yes",
    "false_negative": "present: no",
    "abstained_present": "present: abstained",
    "false_positive": "absent: yes",
    "true_negative": "absent: no",
    "abstained_absent": "absent: abstained",
}
_RANKING_NOTE = (
    "AUROC is the chance that a case with the finding scores above one without it: 0.5 is guessing, and 1 is perfect. "
    "The last column takes the best threshold on these very cases, and never abstains."
)
_RATES_NOTE = (
    "Abstentions are left out of these four. Sensitivity is the share of answered cases with the finding that were "
    'called so, and specificity the same for those without it. PPV is the share of "yes" answers that were right, '
    'and NPV that of "no" answers; both hold only at this data\'s prevalence.'
)


def truth_of(rows: Sequence[Row]) -> np.ndarray:
    return np.array([row.gold == ["yes"] for row in rows], bool)


def scored(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.probabilities]


def scores_of(rows: Sequence[Row]) -> np.ndarray:
    return np.array([next(p for option, p in row.probabilities.items() if option.casefold() == "yes") for row in rows])


def diagnostic(rows: Sequence[Row], specificity: float = 0.9, seed: int = 0, bootstrap: bool = True) -> dict[str, Any]:
    """Of one yes/no question. A rate that has no case is None."""
    present, answered = truth_of(rows), np.array([row.status == "answered" for row in rows], bool)
    yes = np.array([row.leaning == ["yes"] for row in rows], bool)
    cells = {
        "true_positive": present & answered & yes,
        "false_negative": present & answered & ~yes,
        "abstained_present": present & ~answered,
        "false_positive": ~present & answered & yes,
        "true_negative": ~present & answered & ~yes,
        "abstained_absent": ~present & ~answered,
    }
    counts = {name: int(cell.sum()) for name, cell in cells.items()}
    tp, fn, _, fp, tn, _ = counts.values()
    found: dict[str, Any] = {"n": len(rows), "present": int(present.sum()), "answered": float(answered.mean())}
    found["confusion"] = counts
    shares = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, (right, wrong) in shares.items():
        count = right + wrong
        found[name] = right / count if count else None
        found[f"{name}_interval"] = share_interval(right, count) if count else None
    return found | ranking(scored(rows), specificity, seed, bootstrap)


def ranking(rows: Sequence[Row], specificity: float = 0.9, seed: int = 0, bootstrap: bool = True) -> dict[str, Any]:
    """How well the scores order the cases, whatever the thresholds."""
    present = truth_of(rows)
    if not 0 < present.sum() < len(rows):
        return {"auroc": None, "auroc_interval": None, "sensitivity_at_specificity": None}
    scores = scores_of(rows)
    return {
        "auroc": auroc(scores, present),
        "auroc_interval": auroc_interval_by_patient(scores, present, [row.group for row in rows], seed, bootstrap),
        "sensitivity_at_specificity": sensitivity_at(scores, present, specificity),
    }


def tables(found: dict[tuple[str, str], dict[str, Any]], specificity: float, who: str) -> list[Table]:
    """From `diagnostic` for each reader or arm, and question."""

    def table(title: str, headings: dict[str, str], note: str = "", detail: bool = False) -> Table:
        rows = [[*key, *map((figures | figures["confusion"]).get, headings)] for key, figures in found.items()]
        return Table(title, [who, "finding", *headings.values()], rows, note, detail)

    ranked = RANKING | {"sensitivity_at_specificity": f"sensitivity at specificity {specificity:g}"}
    intervals = {f"{name}_interval": heading for name, heading in RATES.items()}
    return [
        table("Telling present from absent", ranked, _RANKING_NOTE),
        table("The answers that were given", {"answered": "answered"} | RATES, _RATES_NOTE),
        table("Confusion matrix", _CONFUSION),
        table("95% intervals of the answers' measures", intervals, "Wilson's.", detail=True),
    ]
