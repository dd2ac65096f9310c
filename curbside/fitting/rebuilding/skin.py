"""Rebuilding the skin lesion probes that ship with the package."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from curbside.cases.images import read_image
from curbside.cases.tables import read_table
from curbside.config import Config
from curbside.datasets import Dataset
from curbside.datasets.pad_ufes import CANCERS, DIAGNOSES
from curbside.fitting.extraction import Extractor
from curbside.fitting.gate import fit_gate
from curbside.fitting.linear_probe import cross_validated, fit_linear
from curbside.fitting.options import FitOptions
from curbside.fitting.rebuilding.refining import add_direction, lean_on, limit_history
from curbside.fitting.tasks import tasks_in
from curbside.models import encoders
from curbside.probing.features import Subject
from curbside.probing.probe import Probe
from curbside.readers.records import measure

_SIGLIP, _DINO = "google/siglip2-base-patch16-224", "encoder:facebook/dinov2-base"
_LAYERS, _MOST_FLIPS, _CAUTION = 3, 0.06, 3.0
# The photos hold no rash and no dark skin, so SigLIP's own sense of these model-written phrases is added to what they
# teach.
_MALIGNANT = ["basal cell carcinoma", "squamous cell carcinoma", "melanoma", "skin cancer"]
_BENIGN = [
    "a benign mole", "seborrheic keratosis", "actinic keratosis", "eczema", "psoriasis", "acne", "a skin rash",
    "dermatitis", "a skin infection", "hives",
]  # fmt: skip
# They hold few melanomas too, and a missed one costs most, so melanoma gets phrases of its own.
_MELANOMAS, _MOLES = ["melanoma", "malignant melanoma"], ["a benign mole", "a normal mole", "a benign nevus"]
# In log-odds for each standard deviation among the photos. They were chosen on their folds and on half of an atlas.
_PHRASE_WEIGHT, _MELANOMA_WEIGHT = 0.7, 0.5
# A photo is declined as a rash if it leans further from the lesions toward the rashes than 99% of the photos do.
_RASHES = ["eczema", "psoriasis", "acne", "a skin rash", "dermatitis", "hives", "a widespread rash", "folliculitis"]
_LESIONS = [
    "a single mole", "basal cell carcinoma", "squamous cell carcinoma", "melanoma", "seborrheic keratosis",
    "actinic keratosis", "a single skin lesion",
]  # fmt: skip
_NOT_A_RASH = 0.99
_SENSITIVITY = 0.97


def lesion_probes(extractor: Extractor, photos: Dataset) -> list[Probe]:
    pooled, tasks = f"pooled:{_SIGLIP}", tasks_in(photos, extractor.catalog)
    options = FitOptions(features=[_DINO, pooled, "form"], layers=_LAYERS)
    cancer, diagnosis = probes = [
        fit_linear(extractor, task, photos, replace(options, name=f"lesion-{task.name}"), gate=_DINO) for task in tasks
    ]
    cancers = [DIAGNOSES[code] for code in CANCERS]
    features = extractor.extract(tasks[0].examples, [pooled])[pooled]
    melanoma = _MELANOMA_WEIGHT * _direction(_MELANOMAS, _MOLES, features)
    add_direction(diagnosis, pooled, melanoma, features, [DIAGNOSES["MEL"]])
    lean_on(cancer, diagnosis, [int(label in cancers) for label in diagnosis.card.target.labels])
    direction = _PHRASE_WEIGHT * _direction(_MALIGNANT, _BENIGN, features)
    add_direction(cancer, pooled, direction, features, ["yes"])
    add_direction(diagnosis, pooled, direction, features, cancers)
    limit_history(cancer, Config().cap, _MOST_FLIPS)

    # SigLIP tells another camera or population from these photos far better than DINOv2, whose gate asks only whether
    # a picture is of skin like theirs.
    familiar = fit_gate(features[:, 0], np.array([example.group for example in tasks[0].examples]))
    rash = _mean(_RASHES) - _mean(_LESIONS)
    cancer.card.sensitivity = _SENSITIVITY
    counts = Counter(case.metadata["diagnostic"] for case in photos.cases)
    for probe, task in zip(probes, tasks, strict=True):
        probe.add_part("familiar/", familiar)
        probe.arrays |= {"rash/direction": rash, "rash/limit": np.quantile(features[:, 0] @ rash, [_NOT_A_RASH])}
        probe.card.familiar = pooled
        probe.card.metrics["cross_validated"], probe.card.caution = cross_validated(probe, task), _CAUTION
        probe.card.limits = (
            f"This probe knows six diagnoses, from {len(photos.cases)} smartphone photos of one population in Brazil, "
            f"and cannot rule out cancer. It saw {counts['MEL']} melanomas, {counts['SCC']} squamous cell carcinomas "
            "and almost no dark skin, and may have learnt pen marks."
        )
    return probes


def atlas_photos(folder: Path, reported: bool = True) -> list[tuple[Path, str, bool]]:
    """Each photo of one half of the Fitzpatrick17k sample, its skin, and whether it is a cancer.

    The files are named by hashes, whose last digit deals them into halves. Choices were made on the even half.
    """
    return [
        (folder / row["image"], "dark" if int(row["fitzpatrick_scale"]) > 3 else "light", row["cancer"] == "1")
        for row in read_table(folder / "labels.csv").records()
        if int(Path(row["image"]).stem[-1], 16) % 2 == reported
    ]


def on_the_atlas(extractor: Extractor, probe: Probe, folder: Path) -> dict[str, dict[str, object]]:
    """The cancer probe's AUROC on photos from another source, before its gate. Nothing is fitted on them."""
    found, photos = {}, atlas_photos(folder)
    for skin in ("light", "dark"):
        own = [(Subject(read_image(path)), cancer) for path, tone, cancer in photos if tone == skin]
        drawn = [{name: extractor.features.of(name, subject) for name in probe.sources(True)} for subject, _ in own]
        scores = np.array([probe.probabilities(probe.logits(features, True))[1:] for features in drawn])
        record = measure(
            scores, np.array([[cancer] for _, cancer in own]), f"Fitzpatrick17k (Groh et al. 2021), {skin} skin"
        )
        found[skin] = record.model_dump(exclude_none=True)
    return found


def _direction(towards: list[str], away: list[str], features: np.ndarray) -> np.ndarray:
    """Scaled so that the photos have a standard deviation of 1 along it."""
    direction = _mean(towards) - _mean(away)
    return direction / (features[:, 0] @ direction).std()


def _mean(conditions: list[str]) -> np.ndarray:
    phrases = [frame.format(name) for name in conditions for frame in ("a photo of {}", "{} on the skin")]
    return encoders.embed_phrases(_SIGLIP, phrases).mean(0)
