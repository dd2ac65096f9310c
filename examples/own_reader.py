"""A reader in one file: a toy that calls the heart enlarged when the bright middle of the lower chest is wide.

    curbside consult film.png --question "Is the heart a normal size?" --config examples/own_reader.toml

It has no record, so its answers are marked as not validated, and a reader that has passed comes before it.
"""

from collections.abc import Sequence

import numpy as np

from curbside.readers import Declined, Picture, Query, Read, Reader
from curbside.specialties import Specialty


class HeartWidth(Reader):
    name = "heart-width"
    findings = ("cardiomegaly",)
    limits = "This reader is a toy."

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        if picture.info.modality not in (None, "CR", "DX"):
            raise Declined("it reads only radiographs")
        band = np.asarray(picture.image.convert("L").resize((64, 64)), float)[36:44, 6:58].mean(0)
        width = float(np.mean(band > (band.min() + band.max()) / 2))
        yes = float(1 / (1 + np.exp(-12 * (width - 0.5))))
        return {query.id: Read(probabilities={"yes": yes, "no": 1 - yes}) for query in queries}
