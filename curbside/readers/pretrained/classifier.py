"""Any `transformers` image classifier."""

import json
from functools import cached_property
from typing import Any

import numpy as np

from curbside.cases.pixels import Picture
from curbside.config import Specialist
from curbside.errors import InputError
from curbside.models import Models
from curbside.models.hardware import choose_device, quieten_transformers
from curbside.models.hub import locate
from curbside.readers.pretrained.base import Pretrained


class ClassifierReader(Pretrained):
    def __init__(self, settings: Specialist, models: Models) -> None:
        super().__init__(settings, models, settings.labels)
        self._snapshot = locate(self.source)
        config = json.loads((self._snapshot.folder / "config.json").read_text(encoding="utf-8"))
        own = {label.casefold(): int(index) for index, label in config.get("id2label", {}).items()}
        if missing := [label for label in self.labels if label.casefold() not in own]:
            known = ", ".join(list(config.get("id2label", {}).values())[:30])
            raise InputError(f"Reader {self.name} has no label {missing[0]!r}. Its labels are: {known}.")
        self._indices = [own[label.casefold()] for label in self.labels]
        stated = config.get("problem_type") == "multi_label_classification" or len(own) == 1
        self._multi = stated if settings.multi_label is None else settings.multi_label

    def revision(self) -> str:
        return self._snapshot.revision

    @property
    def exclusive(self) -> bool:
        return not self._multi

    def scores(self, picture: Picture) -> np.ndarray:
        import torch

        processor, model = self._loaded
        with torch.inference_mode():
            pixels = processor(images=picture.image.convert("RGB"), return_tensors="pt")["pixel_values"]
            logits = model(pixel_values=pixels.to(model.device, model.dtype)).logits[0].float().cpu()
        return (logits.sigmoid() if self._multi else logits.softmax(0)).numpy()[self._indices]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoImageProcessor, AutoModelForImageClassification

        quieten_transformers()
        model = AutoModelForImageClassification.from_pretrained(self._snapshot.folder)
        return AutoImageProcessor.from_pretrained(self._snapshot.folder), model.to(
            choose_device(self.models.config.device)
        ).eval()
