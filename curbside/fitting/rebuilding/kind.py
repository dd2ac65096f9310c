"""Rebuilding the probe that tells what kind of image it is given."""

import random
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter

from curbside.agents.image_analysis import KIND_QUESTION, KINDS
from curbside.cases import Case, Question
from curbside.cases.images import read_images
from curbside.datasets import Dataset, load_dataset
from curbside.datasets.dataset import stratified
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear_probe import fit_linear
from curbside.fitting.options import FitOptions
from curbside.fitting.rebuilding.fracture import CREDIT, LABELS
from curbside.fitting.tasks import tasks_in
from curbside.probing.features import ENCODER
from curbside.probing.probe import Probe

_SKIN_PHOTOS, _FILMS, _CHILDREN, _LIMBS = 100, 60, 30, 140
_JOINTS = ("hand", "leg", "hip", "shoulder")


def kind_probe(extractor: Extractor, photos: Dataset, data: Path) -> Probe:
    kinds = _kinds(photos, data)
    (task,) = tasks_in(kinds, extractor.catalog)
    # DINOv2 learnt from no text, so VQA-RAD's memorised answers cannot touch its features.
    probe = fit_linear(extractor, task, kinds, FitOptions(name="kind", features=[f"encoder:{ENCODER}"]))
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
