"""Rebuilding the probes that ship with the package."""

import random
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter

from curbside.agents.image_analysis import KIND_QUESTION, KINDS
from curbside.cases import Case, Question
from curbside.cases.images import read_images
from curbside.checking.model import SHIPPED
from curbside.config import Config
from curbside.datasets import Dataset, load_dataset
from curbside.datasets.dataset import stratified
from curbside.engine.planning import Run
from curbside.errors import InputError
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear import cards_table, fit_task, tasks_in
from curbside.fitting.rebuilding.check import rebuild_check
from curbside.fitting.rebuilding.chest import chest_probe
from curbside.fitting.rebuilding.fracture import CREDIT, LABELS, fracture_probe
from curbside.fitting.rebuilding.skin import lesion_probes, on_the_atlas
from curbside.probing.features import ENCODER
from curbside.probing.probe import Probe
from curbside.probing.store import SHIPPED as PROBES
from curbside.reports.document import Report

_SKIN_PHOTOS, _FILMS, _CHILDREN, _LIMBS = 100, 60, 30, 140
_JOINTS = ("hand", "leg", "hip", "shoulder")
_PARTS = ("lesion", "kind", "chest", "fracture", "check")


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
    if "check" in wanted:  # it is no probe, and every file of its kind beside them would be taken for one
        folder = SHIPPED.parent if out.resolve() == PROBES.resolve() else out / "check"
        notes.append(f"Saved {rebuild_check(data, folder, config)}")
    cards = [probe.card for probe in probes]
    return Run(
        {"probes": [card.model_dump() for card in cards]},
        Report("Shipped probes", notes, tables=[cards_table(cards)]),
    )


def kind_probe(extractor: Extractor, photos: Dataset, data: Path) -> Probe:
    kinds = _kinds(photos, data)
    (task,) = tasks_in(kinds, extractor)
    # DINOv2 learnt from no text, so VQA-RAD's memorised answers cannot touch its features.
    probe = fit_task(extractor, task, [f"encoder:{ENCODER}"], kinds, "kind", [])
    probe.card.limits = "It knows photos of skin, films of limbs and scans of the chest, head and abdomen, and no more."
    return probe


def _kinds(photos: Dataset, data: Path) -> Dataset:
    """Each image once, so that folds are split by image. One that has any question in a test split is left out."""
    train, test = (
        [load_dataset(data / "vqa-rad", split, open_ended=opened) for opened in (False, True)]
        for split in ("train", "test")
    )
    tested = {case.images[0] for part in test for case in part.cases}
    films = load_dataset(data / "nih-cxr14", "train")
    limbs = load_dataset(data / "fracatlas" / "dataset.csv", "train", labels=LABELS).cases
    skin = stratified(photos.cases, _SKIN_PHOTOS, lambda case: case.metadata["diagnostic"])
    chosen = [
        *((case, "skin") for case in skin),
        # Hips and shoulders are few, and the most like a trunk, so each part has an equal share.
        *(
            (case, "limb")
            for joint in _JOINTS
            for case in stratified([c for c in limbs if c.metadata[joint] == "1"], _LIMBS // 4, lambda case: None)
        ),
        *((case, "chest") for case in stratified(films.cases, _FILMS, lambda case: case.metadata["view"])),
        # The limb films include children, so a small body must not be taken for a limb.
        *((case, "chest") for case in sorted(films.cases, key=lambda case: case.metadata["age"])[:_CHILDREN]),
        *((case, case.metadata["region"]) for part in train for case in part.cases if case.images[0] not in tested),
    ]
    images = {Path(str(case.images[0])).name: (case.images[0], case.patient_id, kind) for case, kind in chosen}
    poor = {f"poor-{n}": (_poor_photo(case, n), case.patient_id, "skin") for n, case in enumerate(skin)}
    cases = [
        Case(
            id=name,
            patient_id=patient,
            images=[image],
            questions=[Question(id="kind", text=KIND_QUESTION, options=KINDS, gold=[kind])],
        )
        for name, (image, patient, kind) in (images | poor).items()
    ]
    credit = "; ".join([train[0].credit, photos.credit, films.credit, CREDIT])
    return Dataset("VQA-RAD, PAD-UFES-20, NIH ChestX-ray14 and FracAtlas", "train", [], cases, credit)


def _poor_photo(case: Case, seed: int) -> Image.Image:
    """By turns blurred, dark, of plain skin, and from afar."""
    photo, draw = read_images(case.images[0])[0].image, random.Random(seed).uniform
    if seed % 4 == 0:
        return photo.filter(ImageFilter.GaussianBlur(photo.width * draw(0.007, 0.04)))
    if seed % 4 == 1:
        return ImageEnhance.Brightness(photo).enhance(draw(0.12, 0.45))
    corner = round(photo.width * draw(0.08, 0.35))
    plain = photo.crop((0, 0, corner, corner)).resize(photo.size, Image.Resampling.BICUBIC)
    if seed % 4 == 3:
        side = round(photo.width * draw(0.1, 0.35))
        fading = Image.radial_gradient("L").resize((side, side)).point(lambda far: 3 * (170 - far))
        at = [round(draw(0.2, 0.8) * (length - side)) for length in photo.size]
        plain.paste(photo.resize((side, side)), (at[0], at[1]), fading)
    return plain
