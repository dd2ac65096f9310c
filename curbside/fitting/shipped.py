"""Rebuilding the probes that ship with the package."""

from collections import Counter
from pathlib import Path

from curbside.agents.image_analysis import KIND_QUESTION, KINDS
from curbside.cases import Case, Question
from curbside.config import PROFILES, Config
from curbside.datasets import Dataset, load_dataset
from curbside.datasets.dataset import stratified
from curbside.datasets.pad_ufes import CANCERS, DIAGNOSES
from curbside.evaluation.planning import Run
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear import cards_table, cross_validated, fit_task, source_names, tasks_in
from curbside.fitting.refining import lean_on, limit_history
from curbside.fitting.tasks import examples_of
from curbside.probing.features import ENCODER
from curbside.probing.probe import Probe
from curbside.reports.document import Document

_SKIN_PHOTOS, _FILMS = 100, 60
_LAYERS = 3
_MOST_FLIPS = 0.06


def rebuild(data: Path, out: Path, config: Config) -> Run:
    """`data` holds the folders `pad-ufes-20`, `vqa-rad` and `nih-cxr14`."""
    extractor, model = Extractor(config), PROFILES["cpu"]["panel"][0]["model"]
    photos, test = (load_dataset(data / "pad-ufes-20", split) for split in ("train", "test"))
    sources, held_out = (
        source_names(["encoder", "vision", "history"], model, False),
        examples_of(test, extractor.catalog),
    )
    counts = Counter(case.metadata["diagnostic"] for case in photos.cases)
    probes, tasks = [], tasks_in(photos, extractor)
    for task in tasks:
        probes.append(fit_task(extractor, task, sources, photos, f"lesion-{task.name}", held_out, _LAYERS))
        probes[-1].card.limits = (
            f"This probe knows six diagnoses, from {len(photos.cases)} smartphone photos of one population in Brazil, "
            f"and cannot rule out cancer. It saw {counts['MEL']} melanomas and {counts['SCC']} squamous cell "
            "carcinomas, is untested on dark skin (Fitzpatrick V and VI), and may have learnt pen marks."
        )

    cancer, diagnosis = probes
    lean_on(
        cancer,
        diagnosis,
        [int(label in [DIAGNOSES[code] for code in CANCERS]) for label in diagnosis.card.target.labels],
    )
    limit_history(cancer, Config().cap, _MOST_FLIPS)
    cancer.card.metrics["cross_validated"] = cross_validated(cancer, tasks[0])

    probes.append(kind_probe(extractor, photos, data))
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
            id=case.images[0].name,
            patient_id=case.patient_id,
            images=case.images,
            questions=[Question(id="kind", text=KIND_QUESTION, options=KINDS, gold=[kind])],
        )
        for case, kind in chosen
    }
    credit = "; ".join(part.credit for part in (train[0], photos, films))
    return Dataset("VQA-RAD, PAD-UFES-20 and NIH ChestX-ray14", "train", [], list(cases.values()), credit)
