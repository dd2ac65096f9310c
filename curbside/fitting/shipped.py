"""Rebuilding the probes that ship with the package."""

from collections.abc import Sequence
from pathlib import Path

from curbside.agents.image_analysis import KIND_QUESTION, KINDS
from curbside.cases import Case, Question
from curbside.config import Config
from curbside.datasets import Dataset, load_dataset
from curbside.datasets.dataset import stratified
from curbside.errors import InputError
from curbside.evaluation.planning import Run
from curbside.fitting.chest import chest_probe
from curbside.fitting.extraction import Extractor
from curbside.fitting.fracture import fracture_probe
from curbside.fitting.linear import cards_table, fit_task, tasks_in
from curbside.fitting.skin import lesion_probes, on_the_atlas
from curbside.probing.features import ENCODER
from curbside.probing.probe import Probe
from curbside.reports.document import Document

_SKIN_PHOTOS, _FILMS = 100, 60
_PARTS = ("lesion", "kind", "chest", "fracture")


def rebuild(data: Path, out: Path, config: Config, only: Sequence[str] = ()) -> Run:
    """`data` holds the folders `pad-ufes-20`, `vqa-rad`, `nih-cxr14` and `fracatlas`.

    Features and heads are cached, so it resumes.
    """
    if unknown := set(only) - set(_PARTS):
        raise InputError(f"--only {min(unknown)}: use some of {', '.join(_PARTS)}.")
    extractor, wanted, probes = Extractor(config), only or _PARTS, []
    if "lesion" in wanted:
        probes += lesion_probes(extractor, load_dataset(data / "pad-ufes-20", "train"))
        if (data / "fitzpatrick17k-sample").is_dir():
            probes[0].card.metrics["atlas"] = on_the_atlas(extractor, probes[0], data / "fitzpatrick17k-sample")
    if "kind" in wanted:
        probes.append(kind_probe(extractor, load_dataset(data / "pad-ufes-20", "train"), data))
    if "chest" in wanted:
        probes.append(chest_probe(extractor, data))
    if "fracture" in wanted:
        probes.append(fracture_probe(config, data / "fracatlas"))
    notes = [f"Saved {probe.save(out)}" for probe in probes]
    cards = [probe.card for probe in probes]
    return Run(
        {"probes": [card.model_dump() for card in cards]},
        Document("Shipped probes", notes, tables=[cards_table(cards)]),
    )


def kind_probe(extractor: Extractor, photos: Dataset, data: Path) -> Probe:
    kinds = _kinds(photos, data)
    (task,) = tasks_in(kinds, extractor)
    # DINOv2 learnt from no text, so VQA-RAD's memorised answers cannot touch its features.
    probe = fit_task(extractor, task, [f"encoder:{ENCODER}"], kinds, "kind", [])
    probe.card.limits = "It knows close-ups of skin lesions and scans of the chest, head and abdomen, and nothing else."
    return probe


def _kinds(photos: Dataset, data: Path) -> Dataset:
    """Each image once, so that folds are split by image. One that has any question in a test split is left out."""
    train, test = (
        [load_dataset(data / "vqa-rad", split, open_ended=opened) for opened in (False, True)]
        for split in ("train", "test")
    )
    tested = {case.images[0] for part in test for case in part.cases}
    films = load_dataset(data / "nih-cxr14", "train")
    chosen = [
        *((case, "skin") for case in stratified(photos.cases, _SKIN_PHOTOS, lambda case: case.metadata["diagnostic"])),
        *((case, "chest") for case in stratified(films.cases, _FILMS, lambda case: case.metadata["view"])),
        *((case, case.metadata["region"]) for part in train for case in part.cases if case.images[0] not in tested),
    ]
    cases = {
        case.images[0]: Case(
            id=Path(str(case.images[0])).name,
            patient_id=case.patient_id,
            images=case.images,
            questions=[Question(id="kind", text=KIND_QUESTION, options=KINDS, gold=[kind])],
        )
        for case, kind in chosen
    }
    credit = "; ".join(part.credit for part in (train[0], photos, films))
    return Dataset("VQA-RAD, PAD-UFES-20 and NIH ChestX-ray14", "train", [], list(cases.values()), credit)
