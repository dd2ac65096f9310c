"""torchxrayvision's chest classifiers."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, logit

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.config import Config, Specialist
from curbside.errors import DownloadError, InputError, describe, needing_extra
from curbside.models.cache import Cache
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
    """A score is the odds of the model's output over the odds at its publisher's threshold, so 0.5 is that threshold.

    The library's own scale is steep below the threshold and nearly flat above it, which makes a "no" far easier to
    reach than a "yes".
    """

    limits = "Until it is validated, its figures are distances from its publisher's thresholds, and are not chances."

    def __init__(self, settings: Specialist, config: Config, cache: Cache | None = None) -> None:
        with needing_extra("xrv"):
            import torchxrayvision

        self._xrv, weights = torchxrayvision, settings.source
        published = {name: card for name, card in self._xrv.models.model_urls.items() if "-res" in name}
        if weights not in published:
            raise InputError(f"Reader {settings.model}: there are no such weights. Use one of: {', '.join(published)}.")
        self._card = published[weights]
        self._thresholds = _thresholds(self._card)
        if missing := [label for label in settings.labels if label not in self._thresholds]:
            known = ", ".join(self._thresholds)
            raise InputError(f"Reader {settings.model} has no label {missing[0]!r}. Its labels are: {known}.")
        usual = {label: finding for label, finding in _LABELS.items() if label in self._thresholds}
        super().__init__(settings, config, cache, settings.labels or usual)

    def revision(self) -> str:
        """Scores and local records on the library's own scale do not hold on this one."""
        return f"{metadata.version('torchxrayvision')}, in odds"

    @property
    def file(self) -> Path:
        """The weights are kept outside Hugging Face's cache."""
        return Path(self._xrv.utils.get_cache_dir(), Path(self._card["weights_url"]).name)

    def download(self) -> None:
        if self.file.exists():
            return
        try:
            with redirect_stdout(sys.stderr):  # it prints its progress, and standard output may be JSON
                self._xrv.models.get_weights(self.source)
        except OSError as error:
            raise DownloadError(f"{self.name} could not be downloaded ({describe(error)}).") from None

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        if picture.info.modality not in (None, "CR", "DX") or picture.info.view not in (None, "AP", "PA"):
            raise Declined("it reads only frontal chest radiographs")
        return super().read(picture, queries, specialty)

    def scores(self, picture: Picture) -> np.ndarray:
        import torch

        datasets = self._xrv.datasets
        grey = datasets.normalize(np.asarray(picture.image.convert("L")), 255)[None]
        square = datasets.XRayResizer(512 if "-res512" in self.source else 224)(datasets.XRayCenterCrop()(grey))
        with torch.inference_mode():
            outputs = self._loaded(torch.from_numpy(square)[None].float())[0]
        logits = dict(zip(self._card["labels"], outputs.tolist(), strict=True))
        return expit([logits[label] - logit(self._thresholds[label]) for label in self.labels])

    @cached_property
    def _loaded(self) -> Any:
        self.download()
        model = self._xrv.models.get_model(self.source).eval()
        model.op_threshs = None  # it then gives logits
        # It would take a dark or flat film for one that was scaled wrongly, and say so on standard output.
        self._xrv.utils.warning_log["norm_check"] = True
        return model


def _thresholds(card: dict[str, Any]) -> dict[str, float]:
    """For each label that the weights were trained for and have a threshold for."""
    known = {label: at for label, at in zip(card["labels"], card["op_threshs"], strict=True) if not np.isnan(at)}
    # The ResNet's all lie just above 0.5, and its figures for precision end at sigmoid(1). So they seem to have been
    # taken after a second sigmoid, which is undone here. If that is wrong, it errs towards "yes".
    if min(known.values()) > 0.5:
        return {label: float(logit(at)) for label, at in known.items()}
    return known
