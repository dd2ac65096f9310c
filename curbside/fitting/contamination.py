"""Whether a model has seen the fitting data in its own training."""

from statistics import fmean
from typing import Any

from curbside.datasets.dataset import stratified
from curbside.fitting.extraction import Extractor
from curbside.fitting.tasks import Example
from curbside.stats.comparisons import fisher_test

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
    before, after, p = fmean(seen), fmean(unseen), fisher_test(seen, unseen)
    contaminated = before - after >= _GAP and p < _LEVEL
    return {"model": model, "fitting": before, "held_out": after, "p": p, "contaminated": contaminated}


def warning(found: dict[str, Any]) -> str:
    return (
        f"Contamination: with no probe, {found['model']} scores {found['fitting']:.2f} on the fitting data and "
        f"{found['held_out']:.2f} on held-out data. It seems to have memorised the fitting data, so the "
        "cross-validated figures are too high and this probe is not calibrated."
    )
