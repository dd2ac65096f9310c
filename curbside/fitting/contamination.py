"""Whether a model has seen the fitting data in its own training."""

from typing import Any

import numpy as np
from scipy.stats import fisher_exact

from curbside.datasets.dataset import stratified
from curbside.fitting.extraction import Extractor
from curbside.fitting.tasks import Example

_SAMPLE = 100
_GAP, _LEVEL = 0.15, 0.01


def check(
    extractor: Extractor, model: str, fitting: list[Example], held_out: list[Example], seed: int
) -> dict[str, Any]:
    """Zero-shot accuracy on a sample of each. A wide gap that chance does not explain means memorised answers."""
    seen, unseen = (
        extractor.zero_shot(model, stratified(examples, _SAMPLE, lambda example: example.gold, seed))
        for examples in (fitting, held_out)
    )
    p = fisher_exact([[sum(right), len(right) - sum(right)] for right in (seen, unseen)], alternative="greater").pvalue
    found: dict[str, Any] = {
        "model": model,
        "fitting": float(np.mean(seen)),
        "held_out": float(np.mean(unseen)),
        "p": float(p),
    }
    return found | {"contaminated": found["fitting"] - found["held_out"] >= _GAP and found["p"] < _LEVEL}


def warning(found: dict[str, Any]) -> str:
    return (
        f"Contamination: with no probe, {found['model']} scores {found['fitting']:.2f} on the fitting data and "
        f"{found['held_out']:.2f} on held-out data. It seems to have memorised the fitting data, so the "
        "cross-validated figures are too high and this probe is not calibrated."
    )
