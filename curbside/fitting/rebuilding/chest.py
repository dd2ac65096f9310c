"""Rebuilding the chest reader that ships with the package."""

from pathlib import Path
from typing import Any

import numpy as np

from curbside.cases.dicom import CHILD_BELOW
from curbside.cases.images import read_images
from curbside.cases.tables import read_table
from curbside.datasets import Dataset, load_dataset
from curbside.fitting.attention_probe import Fitted, fit_attention
from curbside.fitting.extraction import Extractor
from curbside.fitting.options import FitOptions
from curbside.fitting.rebuilding.gist import fit_child, fit_flaws
from curbside.fitting.tasks import tasks_in
from curbside.probing.attention_head import attend
from curbside.probing.card import Population
from curbside.probing.features import ENCODER
from curbside.probing.gist import gist_of
from curbside.probing.probe import Probe
from curbside.stats.ranking import auroc
from curbside.tools.perturbations.pixels import Flaw, PixelChange

_OPTIONS = FitOptions(name="chest", features=[f"patches:{ENCODER}"], repeats=2, admitted=0.995)
# At the default risk, this answers the most questions in cross-validation with at most 7% of findings missed.
_RISK_FACTOR = 1.5
# The share of abnormal films that a "no" on `abnormal` must leave out.
_SENSITIVITY = 0.94
_FEWEST = 10
_FLAWED_FILMS = 130
_FLAWS: list[Flaw] = ["blur", "compression", "rotation"]


def chest_probe(extractor: Extractor, data: Path) -> Probe:
    films = load_dataset(data / "nih-cxr14", "train")
    _follow_radiologists(films, data / "nih-cxr14" / "rsna.csv")
    fitted = fit_attention(extractor, tasks_in(films, extractor.catalog), films, _OPTIONS)
    by_id, probe = {case.id: case.metadata for case in films.cases}, fitted.probe
    about = [by_id[case] for case in fitted.cases]
    child = fit_child(fitted.gists, np.array([row["age"] for row in about]), CHILD_BELOW, fitted.groups)
    probe.add_part("child/", child)
    probe.add_part("flaws/", _flaws(probe, extractor, films))
    probe.card.credit += "; RSNA Pneumonia Detection Challenge, Shih et al. 2019"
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
        f"This reader was fitted on {len(about):,} frontal films from one hospital, with labels mostly mined from "
        "reports, and cannot rule a finding out. It is not for young children, and cannot always tell one from the "
        "pixels. About half of its films were abnormal, so its probabilities run high among people who are well."
    )
    return probe


def _follow_radiologists(films: Dataset, table: Path) -> None:
    """Where RSNA's radiologists classed a film, they outrank its mined labels. A finding that they deny is left out."""
    classes = {Path(row["Image Index"]).stem: row["class"] for row in read_table(table).records()}
    for case in (case for case in films.cases if case.id in classes):
        if classes[case.id] == "Normal":
            case.questions = [question for question in case.questions if question.gold == ["no"]]
            continue
        seen = ["abnormal", "consolidation"] if classes[case.id] == "Lung Opacity" else ["abnormal"]
        for question in (question for question in case.questions if question.id in seen):
            question.gold = ["yes"]


def _flaws(probe: Probe, extractor: Extractor, films: Dataset) -> dict[str, np.ndarray]:
    assert probe.card.attention
    source, attention = probe.card.sources[0].name, probe.card.attention
    heads, gists, outputs = [probe.part(f"head/{n}/") for n in range(attention.members)], [], []
    for seed, case in enumerate(films.only(["abnormal"]).sample(_FLAWED_FILMS).cases):
        (sound,) = read_images(case.images[0])
        views = [sound, *(PixelChange(seed, flaw).apply(sound) for flaw in _FLAWS)]
        tokens = [extractor.features.patches(source, view, attention.framing) for view in views]
        gists.append([gist_of(each) for each in tokens])
        outputs.append([np.mean([attend(head, each, attention.sizes)[0] for head in heads], 0) for each in tokens])
    return fit_flaws(np.array(gists), np.array(outputs))


def _subgroup(fitted: Fitted, members: list[bool]) -> dict[str, Any]:
    """Cross-validated AUROC for each finding that has enough films of both kinds."""
    found: dict[str, Any] = {"films": sum(members)}
    for index, target in enumerate(fitted.probe.card.targets):
        known = np.array(members) & (fitted.labels[:, index] >= 0)
        logits, present = fitted.held_out[index][known], fitted.labels[known, index] == 1
        enough = min(present.sum(), (~present).sum()) >= _FEWEST
        found[target.template or ""] = round(auroc(logits[:, 1] - logits[:, 0], present), 3) if enough else None
    return found
