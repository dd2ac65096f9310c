"""Rebuilding the chest reader that ships with the package."""

from pathlib import Path
from typing import Any

import numpy as np

from curbside.cases.dicom import CHILD_BELOW
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.datasets import Dataset, load_dataset
from curbside.fitting.attention import AttentionOptions, Fitted, fit_attention
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear import tasks_in
from curbside.probing.attention import combine
from curbside.probing.card import Population
from curbside.probing.features import ENCODER
from curbside.probing.flaws import fit_flaws
from curbside.probing.population import fit_child, gist_of
from curbside.probing.probe import Probe
from curbside.readers.records import auroc
from curbside.tools.perturbations.pixels import Flaw, PixelChange

_SOURCES = [f"patches:{ENCODER}"]
_OPTIONS = AttentionOptions(repeats=3, admitted=0.995)
# At the default risk, this answers the most questions in cross-validation with at most 7% of findings missed.
_RISK_FACTOR = 1.5
# The share of abnormal films that a "no" on `abnormal` must leave out.
_SENSITIVITY = 0.945
_FEWEST = 10
_FLAWED_FILMS = 130
_FLAWS: list[Flaw] = ["blur", "compression", "rotation"]


def chest_probe(extractor: Extractor, data: Path) -> Probe:
    films = load_dataset(data / "nih-cxr14", "train")
    fitted = fit_attention(extractor, tasks_in(films, extractor), _SOURCES, films, "chest", _OPTIONS)
    by_id, probe = {case.id: case.metadata for case in films.cases}, fitted.probe
    about = [by_id[case] for case in fitted.cases]
    child = fit_child(fitted.gists, np.array([row["age"] for row in about]), CHILD_BELOW, fitted.groups)
    probe.arrays |= {f"child/{part}": array for part, array in child.items()}
    probe.arrays |= {f"flaws/{part}": array for part, array in _flaws(probe, extractor, films).items()}
    probe.card.risk_factor, probe.card.sensitivity = _RISK_FACTOR, _SENSITIVITY
    assert probe.card.attention
    probe.card.attention.population = Population(
        modalities=["CR", "DX"], views=["AP", "PA"], regions=["chest"], children=False
    )
    probe.card.metrics["auroc_by_subgroup"] = {
        column: {
            value: _subgroup(fitted, [row[column] == value for row in about])
            for value in sorted({row[column] for row in about})
        }
        for column in ("view", "sex", "age_band", "sample")
    }
    probe.card.limits = (
        f"This reader was fitted on {len(about):,} frontal films from one hospital, with labels mined from reports, "
        "and cannot rule a finding out. It is not for young children, and cannot always tell one from the pixels. "
        "About half of its films were abnormal, so its probabilities run high among people who are well."
    )
    return probe


def _flaws(probe: Probe, extractor: Extractor, films: Dataset) -> dict[str, np.ndarray]:
    attention, gists, outputs = probe.card.attention, [], []
    assert attention

    def read(view: Picture) -> tuple[np.ndarray, np.ndarray]:
        tokens = [extractor.features.patches(s, view, attention.framing, second=n > 0) for n, s in enumerate(_SOURCES)]
        return gist_of(tokens[0]), np.ravel([combine(probe.heads(n), t, attention.sizes)[0] for n, t in enumerate(tokens)])

    for seed, case in enumerate(films.only(["abnormal"]).sample(_FLAWED_FILMS).cases):
        (sound,) = read_images(case.images[0])
        views = [read(sound), *(read(PixelChange(seed, flaw).apply(sound)) for flaw in _FLAWS)]
        gists.append([gist for gist, _ in views])
        outputs.append([output for _, output in views])
    return fit_flaws(np.array(gists), np.array(outputs))


def _subgroup(fitted: Fitted, members: list[bool]) -> dict[str, Any]:
    """Cross-validated AUROC for each finding that has enough films of both kinds."""
    found: dict[str, Any] = {"films": sum(members)}
    for index, target in enumerate(fitted.probe.card.targets):
        logits, present = fitted.held_out[index][members], fitted.labels[members, index] == 1
        enough = min(present.sum(), (~present).sum()) >= _FEWEST
        found[target.template or ""] = round(auroc(logits[:, 1] - logits[:, 0], present), 3) if enough else None
    return found
