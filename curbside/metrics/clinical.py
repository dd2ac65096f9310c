"""The measures of a diagnostic test. Abstentions are counted apart, and never as right or wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from curbside.engine.rows import Row
from curbside.readers.records import auroc, interval
from curbside.reports.document import Table

_DRAWS = 1000
RATES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}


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
        span = binomtest(right, right + wrong).proportion_ci(method="wilson") if right + wrong else None
        found |= {
            name: right / (right + wrong) if span else None,
            f"{name}_interval": span and (float(span.low), float(span.high)),
        }
    return found | ranking(scored(rows), specificity, seed, bootstrap)


def ranking(rows: Sequence[Row], specificity: float = 0.9, seed: int = 0, bootstrap: bool = True) -> dict[str, Any]:
    """How well the scores order the cases, whatever the thresholds."""
    present = truth_of(rows)
    if not 0 < present.sum() < len(rows):
        return {"auroc": None, "auroc_interval": None, "sensitivity_at_specificity": None}
    scores = scores_of(rows)
    false_alarms, caught, _ = roc_curve(present, scores, drop_intermediate=False)
    return {
        "auroc": auroc(scores, present),
        "auroc_interval": _widest(scores, present, [row.group for row in rows], seed, bootstrap),
        "sensitivity_at_specificity": float(caught[false_alarms <= 1 - specificity + 1e-9].max()),
    }


def _widest(
    scores: np.ndarray, present: np.ndarray, groups: Sequence[str], seed: int, bootstrap: bool
) -> tuple[float, float]:
    """Newcombe's interval, with a patient's repeated cases counted once, widened by a bootstrap of whole patients."""
    index = np.unique(groups, return_inverse=True)[1]
    low, high = interval(auroc(scores, present), len(set(index[present])), len(set(index[~present])))
    if not bootstrap or index.max() + 1 == len(index):
        return low, high
    generator, areas = np.random.default_rng(seed), []
    for _ in range(_DRAWS):
        times = np.bincount(generator.integers(index.max() + 1, size=index.max() + 1), minlength=index.max() + 1)[index]
        if 0 < times[present].sum() < times.sum():
            areas.append(auroc(np.repeat(scores, times), np.repeat(present, times)))
    return min(low, float(np.percentile(areas, 2.5))), max(high, float(np.percentile(areas, 97.5)))


def tables(found: dict[tuple[str, str], dict[str, Any]], specificity: float, who: str) -> list[Table]:
    """From `diagnostic` for each reader or arm, and question."""
    rates = [[*key, s["answered"], *(s[name] for name in RATES)] for key, s in found.items()]
    spans = [[*key, *(s[f"{name}_interval"] for name in RATES)] for key, s in found.items()]
    order = [
        [*key, s["n"], s["present"], s["auroc"], s["auroc_interval"], s["sensitivity_at_specificity"]]
        for key, s in found.items()
    ]
    matrix = ["present: yes", "present: no", "present: abstained", "absent: yes", "absent: no", "absent: abstained"]
    return [
        Table(
            "Telling present from absent",
            [
                who,
                "finding",
                "cases",
                "present",
                "AUROC",
                "95% interval",
                f"sensitivity at specificity {specificity:g}",
            ],
            order,
            "AUROC is the chance that a case with the finding scores above one without it: 0.5 is guessing, and 1 "
            "is perfect. "
            "The last column takes the best threshold on these very cases, and never abstains.",
        ),
        Table(
            "The answers that were given",
            [who, "finding", "answered", *RATES.values()],
            rates,
            "Abstentions are left out of these four. Sensitivity is the share of answered cases with the finding "
            "that were "
            'called so, and specificity the same for those without it. PPV is the share of "yes" answers '
            "that were right, "
            'and NPV that of "no" answers; both hold only at this data\'s prevalence.',
        ),
        Table(
            "Confusion matrix",
            [who, "finding", *matrix],
            [[*key, *s["confusion"].values()] for key, s in found.items()],
        ),
        Table(
            "95% intervals of the answers' measures", [who, "finding", *RATES.values()], spans, "Wilson's.", detail=True
        ),
    ]
