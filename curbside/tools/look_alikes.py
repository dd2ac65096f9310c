"""Adding labelled cases to the atlas, and finding a case's look-alikes in it."""

from collections.abc import Collection, Sequence

import numpy as np

from curbside.cases import Case
from curbside.cases.images import read_images
from curbside.cases.likeness import perceptual_hash
from curbside.cases.pixels import Picture
from curbside.cases.results import LookAlike
from curbside.knowledge_base.atlas import Atlas
from curbside.probing.features import ENCODER, Subject
from curbside.storage import digest
from curbside.text.questions.queries import queries_of, specialty_of
from curbside.tools.toolkit import Toolkit

_SOURCE = f"encoder:{ENCODER}"


def add_case(tools: Toolkit, atlas: Atlas, case: Case, collection: str) -> int:
    """The number of its images that were added. A case with no label adds none."""
    specialty, labels = specialty_of(case, tools.catalog), _labels(tools, case)
    pictures = [p for image in case.images for p in read_images(image) if not p.info.unusable] if labels else []
    for picture in pictures:
        image, vector, look = tools.images.add(picture).id, _vector(tools, picture), perceptual_hash(picture.image)
        atlas.add(image, case.id, case.patient_id, collection, specialty.name, labels, _encoder(tools), vector, look)
    return len(pictures)


def look_alikes(tools: Toolkit, images: Sequence[str], specialty: str, excluded: Collection[str]) -> list[LookAlike]:
    vectors = np.array([_vector(tools, tools.images.get(image)) for image in images])
    return Atlas(tools.config.home).nearest(
        vectors, _encoder(tools), specialty, tools.config.look_alikes, {*excluded, *images}
    )


def _vector(tools: Toolkit, picture: Picture) -> np.ndarray:
    return tools.features.gist(_SOURCE, Subject(picture))


def _encoder(tools: Toolkit) -> str:
    return digest(tools.features.identity(_SOURCE))[:16]


def _labels(tools: Toolkit, case: Case) -> list[str]:
    """What is present, or if nothing is, what is absent."""
    specialty, present, absent = specialty_of(case, tools.catalog), [], []
    for question, query in zip(case.questions, queries_of(case, tools.catalog), strict=False):
        template, gold = specialty.questions.get(query.template or ""), ", ".join(question.gold)
        if template and template.finding and gold == "no":
            absent.append(f"no {template.finding}")
        elif template and gold and (template.finding or not query.yes_no):
            present.append(template.finding or gold)
        elif gold:
            present.append(f"{query.text} {gold}")
    return present or absent[:3]
