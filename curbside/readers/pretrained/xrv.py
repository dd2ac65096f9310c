"""torchxrayvision's chest classifiers."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cached_property
from importlib import metadata, util
from typing import Any

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.config import Specialist
from curbside.errors import InputError, ModelError
from curbside.models import Models
from curbside.readers.base import Declined
from curbside.readers.pretrained.base import Pretrained
from curbside.specialties import Specialty

_LABELS = {
    "Atelectasis": "atelectasis",
    "Cardiomegaly": "cardiomegaly",
    "Consolidation": "consolidation",
    "Edema": "oedema",
    "Effusion": "effusion",
    "Mass": "nodules",
    "Nodule": "nodules",
    "Pneumonia": "consolidation",
    "Pneumothorax": "pneumothorax",
}


class XRayVision(Pretrained):
    """Its scores are scaled so that 0.5 is its publisher's operating point. They are not probabilities."""

    def __init__(self, settings: Specialist, models: Models) -> None:
        if not util.find_spec("torchxrayvision"):
            raise InputError(
                f"Reader {settings.model} needs torchxrayvision. Install it with: pip install 'curbside[xrv]'"
            )
        super().__init__(settings, models, settings.labels or _LABELS)

    def revision(self) -> str:
        return metadata.version("torchxrayvision")

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        if picture.info.modality not in (None, "CR", "DX") or picture.info.view not in (None, "AP", "PA"):
            raise Declined("it reads only frontal chest radiographs")
        return super().read(picture, queries, specialty)

    def scores(self, picture: Picture) -> np.ndarray:
        import torch
        import torchxrayvision as xrv

        model = self._loaded
        if missing := [label for label in self.labels if label not in model.pathologies]:
            raise ModelError(f"these weights were not trained for {missing[0]}; set labels to some of theirs")
        grey = xrv.datasets.normalize(np.asarray(picture.image.convert("L")), 255)[None]
        square = xrv.datasets.XRayResizer(512 if self.source.startswith("resnet") else 224)(
            xrv.datasets.XRayCenterCrop()(grey)
        )
        with torch.inference_mode():
            scores = model(torch.from_numpy(square)[None].float())[0].numpy()
        return scores[[model.pathologies.index(label) for label in self.labels]]

    @cached_property
    def _loaded(self) -> Any:
        import torchxrayvision as xrv

        with redirect_stdout(sys.stderr):  # it prints its download, and standard output may be JSON
            return xrv.models.get_model(self.source).eval()
